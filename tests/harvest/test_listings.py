import pytest
from scrapy.http import Response

from namelore.harvest.crawl.listings import Hints, read_listing

URL = "http://127.0.0.1/a?x=1&y=2"


def pages(body):
    return read_listing(Response("http://127.0.0.1/", body=body), 10_000).pages


@pytest.mark.parametrize("written", [URL, URL.replace("&", "&amp;"), f"<![CDATA[{URL}]]>"])
def test_a_sitemap_keeps_a_query_however_it_is_escaped(written):
    assert pages(f"<urlset><url><loc>{written}</loc></url></urlset>".encode()) == [(URL, Hints())]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plain_sitemap_may_have_a_byte_order_mark_and_comments(encoding):
    assert pages(f"# Ours\r\n\r\n{URL} \r\n# old\r\n".encode(encoding)) == [(URL, Hints())]


@pytest.mark.parametrize(
    ("written", "date"), [("2021-03-04T10:00Z", "2021-03-04"), ("Thu, 04 Mar 2021", None)]
)
def test_a_date_is_a_day_or_nothing(written, date):
    news = f"<news><publication_date>{written}</publication_date></news>"
    assert pages(f"<urlset><url><loc>/a</loc>{news}</url></urlset>".encode()) == [("/a", Hints(date=date))]
