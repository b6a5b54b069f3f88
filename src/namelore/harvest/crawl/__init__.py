"""Collecting raw text from news sites: start pages, feeds and sitemaps in, JSON Lines out."""

import warnings

from namelore.core.errors import needs_extra
from namelore.harvest.crawl.settings import CrawlSettings

with needs_extra("crawl", "Crawling"), warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # From trafilatura's downloader, which is not used.
    from namelore.harvest.crawl.crawler import CrawlReport, crawl

__all__ = ["CrawlReport", "CrawlSettings", "crawl"]
