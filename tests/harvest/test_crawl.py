import asyncio
import datetime
import gzip
import inspect
import ipaddress
import itertools
import json
import os
import random
import re
import signal
import ssl
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from functools import partial
from pathlib import Path

import pytest

from namelore.cli.crawl import crawl as command
from namelore.core.errors import NameloreError
from namelore.harvest.crawl import CrawlSettings, crawl, host

SAMPLES = Path(__file__).parents[3] / "shared/data/web"
WORDS = ["council", "harbour", "voted", "the", "on", "minister", "Tehran", "opened", "a", "bridge", "after"]


def paragraphs(name):
    chance = random.Random(name)
    return [" ".join(chance.choices(WORDS, k=30)).capitalize() + "." for _ in range(3)]


def links(*urls):
    return "<html><body>" + "".join(f'<a href="{url}">more</a> ' for url in urls) + "</body></html>"


def story(name, head="", foot=""):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(name))
    return (
        f"<html><head><title>Story {name}</title>{head}</head><body><nav><a href='/'>Home</a></nav>"
        f"<article>{body}</article><footer>All rights reserved. {foot}</footer></body></html>"
    )


def section(name):
    return f'<meta property="article:section" content="{name}">'


def newsroom(count):
    stories = {f"/{number}": story(number) for number in range(count)}
    return {"/": links(*stories), **stories}


def moved(url):
    return 302, {"Location": url}, ""


def urlset(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def records(path):
    content = path.read_bytes()
    return [
        json.loads(line)
        for line in (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()
    ]


def saved(path):
    return sorted("/" + record["url"].split("/", 3)[3] for record in records(path))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "news.jsonl"


@pytest.fixture
def run(out, monkeypatch):
    monkeypatch.setattr(host, "_FIRST_BACKOFF", 0)
    return lambda urls, output=out, **settings: crawl(urls, output, CrawlSettings(**{"delay": 0} | settings))


def test_a_record_holds_the_article_and_not_the_page_around_it(serve, run, out):
    head = section("Politics") + '<meta property="article:published_time" content="2021-03-04T10:00:00Z">'
    site = serve({"/": links("/a"), "/a": story("a", head)})
    run(site.url)
    [record] = records(out)
    assert record.pop("id")
    text = "\n".join(paragraphs("a"))
    assert record == {
        "url": f"{site.url}/a",
        "title": "Story a",
        "date": "2021-03-04",
        "category": "Politics",
        "text": text,
    }


@pytest.mark.parametrize("teaser", ["<article>{}</article>", "{}"])
def test_a_page_of_teasers_is_no_article_but_a_story_beside_teasers_is(serve, run, out, teaser):
    teasers = "".join(
        teaser.format(f'<h2><a href="/{n}">Story {n}</a></h2><p>{paragraphs(n)[0]}</p>') for n in range(4)
    )
    pages = newsroom(4) | {"/sport": f"<html><body><main>{teasers}</main></body></html>"}
    pages["/0"] = story(0).replace("<footer>", f"<aside>{teasers}</aside><footer>")
    pages["/1"] = pages["/0"].replace("<p>", "<div><p>One. ", 3).replace("</p>", "</p></div>", 3)
    pages["/2"] = story(2, foot='<a href="/archive">Archive</a>')
    pages["/archive"] = links(*["/3"] * 200)
    run(serve(pages).url + "/sport")
    assert saved(out) == ["/0", "/1", "/2", "/3"]


def test_feeds_and_sitemaps_lead_to_articles_and_no_further(serve, run, out):
    site = serve(
        {f"/{name}": story(name, foot=links("/beyond")) for name in ["rss", "atom", "map", "txt", "beyond"]}
    )
    item = (
        "<title>t</title><link>/rss</link><category>Café</category><pubDate>21 Jul 2018 08:39 GMT</pubDate>"
    )
    rss = f'<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel><item>{item}</item></channel></rss>'
    entry = (
        f'<entry><link rel="edit" href="/edit"/><link href="{site.url}/atom"/><category term="Arts"/></entry>'
    )
    site.pages |= {
        "/": '<html><head><link rel="alternate" type="application/rss+xml" href="/feed"></head></html>',
        "/feed": (200, {"Content-Type": "application/rss+xml"}, rss.encode("latin-1")),
        "/a.xml": f'\n<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>',
        "/robots.txt": f"Sitemap: {site.url}/index.xml",
        "/index.xml": "<sitemapindex><sitemap><loc>/m.xml.gz</loc></sitemap>"
        "<sitemap>/m.txt</sitemap></sitemapindex>",
        "/m.xml.gz": (200, {"Content-Type": "application/gzip"}, gzip.compress(urlset("/map").encode())),
        "/m.txt": f"{site.url}/txt\r\n",
    }
    run([site.url, f"{site.url}/a.xml"])
    assert saved(out) == ["/atom", "/map", "/rss", "/txt"]
    assert {(r["category"], r["date"]) for r in records(out)} == {
        ("Café", "2018-07-21"),
        ("Arts", None),
        (None, None),
    }
    assert len(site.paths) == len(set(site.paths))


def test_filters_choose_articles_and_a_changed_filter_finds_the_rest(serve, run, out):
    kinds = {
        "/n/1": "World news",
        "/n/2": "سياسي > داخلی",
        "/n/3": "Underworld",
        "/blog/4": "World",
        "/n/ad": "World",
    }
    site = serve(
        {"/": links("/world"), "/world": links(*kinds)} | {p: story(p, section(k)) for p, k in kinds.items()}
    )
    report = run(site.url, categories=["WORLD", "سیاسی"], include="/n/", exclude="ad$")
    assert saved(out) == ["/n/1", "/n/2"]
    assert "/n/ad" not in site.paths
    assert report.other_categories == {"Underworld": 1}
    run(site.url)
    assert saved(out) == sorted(kinds)


def test_duplicates_are_dropped_by_address_text_and_canonical_link(serve, run, out):
    canonical, home = '<link rel="canonical" href="/a">', '<link rel="canonical" href="/">'
    pages = {
        "/a": story("a", canonical),
        "/copy": story("a").replace("Story a", "Other"),
        "/old": moved("/a"),
    }
    pages["/print"] = story("a", canonical).replace(
        "</article>", "<p>This page was printed today.</p></article>"
    )
    pages |= {path: story(path, home).replace(f"Story {path}", "News") for path in ["/b", "/c?x=1&y=2"]}
    site = serve({"/": links(*pages, "/a#top", "/a?utm_source=x", "/c?y=2&x=1"), **pages})
    run(site.url)
    assert saved(out) == ["/a", "/b", "/c?x=1&y=2"]
    assert sorted(site.paths) == sorted(["/robots.txt", "/", *pages])


def test_articles_that_share_a_canonical_link_and_a_title_are_all_saved_once(serve, run, out):
    head, notice = '<link rel="canonical" href="/news">', f"<p>{paragraphs('notice')[0]}</p></article>"
    pages = {
        f"/{n}": story(n, head).replace(f"Story {n}", "The Daily").replace("</article>", notice)
        for n in range(4)
    }
    site = serve({"/": links(*pages), **pages})
    run(site.url, max_articles=2)
    run(site.url)
    run(site.url)
    assert saved(out) == sorted(pages)
    assert len({record["id"] for record in records(out)}) == 4


NOTICE = "We are making some changes to this page, and it will be back shortly. Please try again in a while. "


@pytest.mark.parametrize(
    "placeholder",
    [
        "<html><body>Back soon</body></html>",
        f"<html><body><article><p>{NOTICE}</p><p>{NOTICE.upper()}</p></article></body></html>",
        (200, {"Content-Type": "text/plain"}, "Back soon"),
        (200, {"Content-Type": None}, ""),
        (204, {}, ""),
        moved("/consent"),
        story("first"),
    ],
    ids=["brief", "saved", "plain", "empty", "204", "redirect", "shared"],
)
def test_a_page_that_gave_a_placeholder_is_fetched_again(serve, run, out, placeholder):
    site = serve({"/index": "<sitemapindex><sitemap>/map</sitemap><sitemap>/late</sitemap></sitemapindex>"})
    site.pages |= {"/map": urlset("/first", "/a", "/b"), "/first": story("first"), "/consent": links()}
    site.pages |= dict.fromkeys(["/a", "/b", "/late"], placeholder)
    run(f"{site.url}/index")
    site.pages |= {"/a": story("a"), "/b": story("b"), "/c": story("c"), "/late": urlset("/c")}
    run(f"{site.url}/index")
    site.visits.clear()
    assert run(f"{site.url}/index").saved == 0
    assert {"/a", "/b", "/c", "/first"}.isdisjoint(site.paths)
    texts = [record["text"] for record in records(out) if NOTICE.strip() not in record["text"]]
    assert sorted(texts) == sorted("\n".join(paragraphs(name)) for name in ["first", "a", "b", "c"])


def test_a_page_that_never_gives_an_article_is_asked_for_ever_more_seldom(serve, run):
    site, asked = serve({"/map": urlset("/video"), "/video": links()}), []
    for number in range(10):
        site.visits.clear()
        run(f"{site.url}/map")
        asked += [number] * site.paths.count("/video")
    assert asked == [0, 1, 2, 3, 4, 8]


def test_robots_txt_may_redirect_to_an_allowed_host_which_keeps_its_pace(serve, run, out):
    other = serve({"/rules": "User-agent: *\nDisallow: /1", "/1": story("other")})
    site = serve(newsroom(2) | {"/robots.txt": moved(f"{other.url}/rules")})
    with pytest.raises(NameloreError, match=f"--host {other.host}"):
        run(site.url)
    run([site.url, f"{other.url}/1"], delay=0.1, depth=1)
    assert {record["url"] for record in records(out)} == {f"{site.url}/0", f"{other.url}/1"}
    assert min(later.time - earlier.time for earlier, later in itertools.pairwise(other.visits)) >= 0.1


@pytest.mark.parametrize("headers", [{}, {"Content-Length": None}])
def test_a_huge_robots_txt_is_read_up_to_the_size_limit(serve, run, out, caplog, headers):
    rules = "User-agent: *\nDisallow: /0\n".ljust(2_000_000 - len("\nDisallow: /"), "#") + "\nDisallow: /1\n"
    site = serve(newsroom(3) | {"/robots.txt": (200, headers, rules + "#" * 1_000_000)})
    run(site.url)
    assert saved(out) == ["/2"]
    run(site.url, max_size=1)
    assert saved(out) == ["/1", "/2"]
    assert "only its first 2 MB" in caplog.text


def test_a_robots_txt_that_is_packed_unasked_is_not_unpacked_past_the_size_limit(serve, run, out):
    packed = gzip.compress(b"User-agent: *\nDisallow: /0\n" + b"#" * 3_000_000)
    site = serve(newsroom(2) | {"/robots.txt": (200, {"Content-Encoding": "gzip"}, packed)})
    with pytest.raises(NameloreError, match=r"larger than 2 MB \(see --max-size"):
        run(site.url, max_size=1)
    run(site.url, max_size=4)
    assert saved(out) == ["/1"]


def test_robots_txt_binds_links_and_redirects(serve, run, out):
    rules = (
        "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: namelore\nDisallow: /private\nDisallow: /*.php$\n"
    )
    site = serve(
        {"/robots.txt": moved("/rules"), "/rules": rules, "/a": story("a"), "/go": moved("/private/2")}
    )
    site.pages["/"] = links(
        "/a", "/private/1", "/x.php", "/go", f"{site.url}/a/../private/3", "/a/%2E%2E/private/4"
    )
    run(site.url)
    assert site.paths == ["/robots.txt", "/rules", "/", "/a", "/go"]
    assert {visit.headers["User-Agent"] for visit in site.visits} == {"namelore"}
    with pytest.raises(NameloreError, match=r"forbidden by robots\.txt"):
        run(site.url, user_agent="other")


def test_nothing_is_fetched_while_robots_txt_cannot_be_read(serve, run):
    other = serve()
    for answer in [(500, {}, ""), moved(f"{other.url}/robots.txt")]:
        site = serve(newsroom(1) | {"/robots.txt": answer})
        with pytest.raises(NameloreError, match=r"robots\.txt cannot be read"):
            run(site.url)
        assert set(site.paths) == {"/robots.txt"}
    assert not other.visits


@pytest.mark.parametrize(("delay", "robots"), [(0.2, ""), (0.01, "User-agent: *\nCrawl-delay: 0.2")])
def test_requests_are_spaced_out(serve, run, delay, robots):
    site = serve({"/": links("/go"), "/go": moved("/a"), "/a": story("a"), "/robots.txt": robots})
    run(site.url, delay=delay)
    gaps = [later.time - earlier.time for earlier, later in itertools.pairwise(site.visits)]
    assert len(gaps) == 3 and min(gaps) >= 0.2


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_holds_back_the_whole_host(serve, run, out, status):
    site = serve(newsroom(2))

    def busy():
        site.pages["/0"] = story(0)
        return status, {"Retry-After": "1" if status == 429 else formatdate(time.time() + 2, usegmt=True)}, ""

    site.pages["/0"] = busy
    run(site.url)
    refused = site.paths.index("/0")
    assert site.visits[refused + 1].time - site.visits[refused].time >= 1
    assert saved(out) == ["/0", "/1"]


def test_a_long_retry_after_ends_the_run_and_binds_the_next(serve, run):
    site = serve(newsroom(2) | {"/0": (429, {"Retry-After": "3600"}, "")})
    assert run(site.url).waiting == 2
    with pytest.raises(NameloreError, match="Retry-After"):
        run(site.url)
    assert site.paths == ["/robots.txt", "/", "/0"]


def test_other_hosts_are_never_asked_unless_allowed(serve, run, out):
    other = serve({f"/{name}": story(name) for name in ["link", "moved", "listed"]})
    site = serve(
        {"/go": moved(f"{other.url}/moved"), "/map": urlset(f"{other.url}/listed"), "/a": story("a")}
    )
    site.pages["/"] = links(
        "/a", "/go", "/map", "/ftp", f"{other.url}/link", f"http://{site.host}@{other.host}/link"
    )
    site.pages["/ftp"] = moved(f"ftp://{other.host}/")
    assert run(site.url).other_hosts == {other.host: 2}
    with pytest.raises(NameloreError, match=f"--host {other.host}"):
        run(f"{site.url}/go")
    assert not other.visits
    run(site.url, hosts=[other.host])
    assert saved(out) == ["/a", "/link", "/listed", "/moved"]


def test_a_certificate_must_be_trusted(serve, run, out, tmp_path, monkeypatch):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, encoding = tmp_path / "site.pem", serialization.Encoding.PEM
    pem.write_bytes(
        builder.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(encoding)
        + key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    site = serve(newsroom(1), tls)
    with pytest.raises(NameloreError, match=r"certificate is not trusted \(self.signed"):
        run(site.url)
    assert not site.visits
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    run(site.url)
    assert saved(out) == ["/0"]


def test_size_is_capped_however_a_page_is_sent(serve, run, out):
    padding = " " * 30_000
    pages = {
        "/small": (200, {"Content-Encoding": "gzip"}, gzip.compress(story("small").encode())),
        "/told": story("told") + padding,
        "/untold": (200, {"Content-Length": None}, story("untold") + padding),
        "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress((story("packed") + padding).encode())),
        "/map": gzip.compress((urlset("/listed") + padding).encode()),
    }
    report = run(serve({"/": links(*pages), "/listed": story("listed"), **pages}).url, max_size=0.02)
    assert saved(out) == ["/small"]
    assert report.skipped["larger than 0.02 MB (see --max-size)"] == 4


def test_caps_on_count_and_depth(serve, run, out):
    site = serve(newsroom(6))
    assert run(site.url, max_pages=3).waiting == 4
    assert site.paths == ["/robots.txt", "/", "/0", "/1"]
    assert [run(site.url, max_articles=3).saved for _ in range(2)] == [1, 0]
    chain = serve({f"/{n}": story(f"chain {n}", foot=links(f"/{n + 1}")) for n in range(5)})
    run(f"{chain.url}/0", depth=2)
    assert chain.paths == ["/robots.txt", "/0", "/", "/1", "/2"]


def test_broken_pages_cost_only_themselves_and_passing_faults_are_tried_again(serve, run, out):
    release = threading.Event()
    pages = {
        "/down": (500, {}, story("error page")),
        "/cut": (200, {"Content-Length": 99_999}, story("cut")),
        "/slow": lambda: release.wait(30) and story("slow"),
        "/garbled": (200, {"Content-Encoding": "gzip"}, "not gzip"),
        "/gone": (404, {}, story("error page")),
        "/loop": moved("/loop"),
        "/nowhere": moved("http://["),
        "/empty": "",
        "/noise": random.Random(0).randbytes(2000),
        "/picture": (200, {"Content-Type": "image/png"}, b"\x89PNG"),
        "/q?b=1&a=2": moved("/q?a=2&b=1"),
        "/windows": (
            200,
            {"Content-Type": "text/html; charset=windows-1256"},
            story("w").replace("bridge", "تهران").encode("cp1256"),
        ),
    }
    site = serve({"/": links(*pages, "http://[", "mailto:x"), "/q?a=2&b=1": story("q"), **pages})
    run(site.url, timeout=0.5)
    release.set()
    assert saved(out) == ["/q?a=2&b=1", "/windows"]
    assert "تهران" in records(out)[1]["text"]
    site.pages |= {"/down": story("down"), "/cut": story("cut")}
    assert run(site.url).saved == 3


def test_a_later_run_adds_only_what_is_new_or_missing(serve, run, out):
    site = serve(newsroom(3) | {"/index": "<sitemapindex><sitemap>/map</sitemap></sitemapindex>"})
    site.pages["/map"] = urlset("/0", "/1")
    run(f"{site.url}/index")
    site.pages["/map"] = urlset("/0", "/1", "/2")
    run(f"{site.url}/index")
    Path(f"{out}.state").unlink()
    run(f"{site.url}/index")
    assert [site.paths.count(path) for path in saved(out)] == [1, 1, 1]
    out.unlink()
    assert run(f"{site.url}/index").saved == 3


@pytest.mark.parametrize("file", ["news.jsonl", "news.jsonl.gz"])
def test_an_output_torn_at_any_point_is_completed(serve, run, tmp_path, file):
    site, output = serve(newsroom(2)), tmp_path / file
    run(site.url, output)
    whole = output.read_bytes()
    for length in [1, len(whole) // 2 + 30, len(whole) - 2, len(whole) - 1]:
        output.write_bytes(whole[:length])
        run(site.url, output)
        assert output.read_bytes() == whole


def listening_sockets(pid):
    own = {Path(os.path.realpath(link)).name for link in Path(f"/proc/{pid}/fd").iterdir()}
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_killed_crawl_resumes_and_a_running_one_is_locked_and_listens_nowhere(serve, run, out, stop):
    site, reached, release = serve(newsroom(8)), threading.Event(), threading.Event()
    site.pages["/4"] = lambda: reached.set() or (release.wait(60) and story(4))
    arguments = [sys.executable, "-m", "namelore", "crawl", site.url, "-o", out, "--delay", "0"]
    # A test run in the background ignores SIGINT, and its children would inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            assert reached.wait(60)
            assert listening_sockets(os.getpid()) and not listening_sockets(process.pid)
            with pytest.raises(NameloreError, match="another crawl"):
                run(site.url)
            process.send_signal(getattr(signal, stop))
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
            release.set()
    assert len(records(out)) == 4
    run(site.url)
    assert saved(out) == [f"/{number}" for number in range(8)]
    assert [site.paths.count(path) for path in saved(out)] == [1, 1, 1, 1, 2, 1, 1, 1]


@pytest.mark.parametrize("content", [b"my notes", b'{"id":"1","text":"gold"}\n', b'{"id":"1","text":"gold"}'])
def test_a_file_that_is_not_a_crawl_is_left_alone(serve, run, out, content):
    out.write_bytes(content)
    with pytest.raises(NameloreError, match=r"news\.jsonl:1: not a record of an earlier crawl"):
        run(serve().url)
    assert out.read_bytes() == content


def test_mistakes_are_explained(serve, run, tmp_path):
    site = serve({"/a": moved("/b"), "/b": moved("/a")})
    for url, options, cause in [
        (site.host, {}, "starts with https://"),
        ((tmp_path / "page.html").as_uri(), {}, "starts with https://"),
        (f"http://me:secret@{site.host}", {}, "http://…@127"),
        (site.url, {"include": "*/news"}, "not a regular expression"),
        (site.url, {"delay": -1}, "--delay is -1"),
        (site.url, {"output": tmp_path / "news.csv"}, "JSON Lines"),
        (site.url, {"output": tmp_path / "no/news.jsonl"}, "folder exists"),
        (site.url, {}, "HTTP 404"),
        (f"{site.url}/a", {}, "in a circle"),
    ]:
        with pytest.raises(NameloreError, match=cause):
            run(url, **options)


def test_it_runs_inside_an_event_loop_and_writes_to_standard_output(serve, run, capsys):
    async def notebook_cell():
        return run(serve(newsroom(2)).url, "-")

    assert asyncio.run(notebook_cell()).saved == 2
    assert [json.loads(line)["title"] for line in capsys.readouterr().out.splitlines()] == [
        "Story 0",
        "Story 1",
    ]


def test_the_command_has_the_defaults_of_the_settings():
    options = inspect.signature(command).parameters
    shared = {name: value for name, value in vars(CrawlSettings()).items() if name in options and value != ()}
    assert len(shared) == 8 and shared == {name: options[name].default for name in shared}


def on_loopback(path, site):
    """A saved file, with every address in it moved to the test's own site."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    addresses = rb"""(xmlns[:\w]*=["'][^"']*)|(?:https?:|(?<=["']))//[\w.-]+(?::\d+)?"""
    return re.sub(addresses, lambda found: found[1] or site.url.encode(), content)


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the saved pages")
def test_real_pages(serve, run, out):
    site = serve()
    files = ["fa/articleExtractorTest2.html", "en/TheGuardian_2024_02_24.html.gz", "en/cnn_main_site.html"]
    files.append("en/BBC_2026_04_25.html.gz")
    site.pages |= {f"/{n}": on_loopback(SAMPLES / file, site) for n, file in enumerate(files)}
    run([site.url + path for path in site.pages], depth=0)
    persian, english, _ = records(out)
    assert (persian["date"], english["date"], english["category"]) == (
        "2019-07-12",
        "2024-02-24",
        "World news",
    )
    expected = set((SAMPLES / "fa/articleExtractorTest2Expected.txt").read_text().split())
    assert len(expected & set(persian["text"].split())) > 0.8 * len(expected)


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the saved feeds")
@pytest.mark.parametrize(
    ("file", "entry"),
    [
        ("fa/tabnak-test.xml", b"<item>"),
        ("feeds/guardian.rss", b"<item>"),
        ("feeds/encoding.rss", b"<item>"),
        ("feeds/rss-1.rss", b"<item "),
        ("feeds/heise.atom", b"<entry>"),
        ("feeds/feedburner.atom", b"<entry>"),
        ("sitemaps/hebdenbridgetimes-articles-sitemap.xml", b"<url>"),
        ("sitemaps/shinpaideshou-news-sitemap.xml", b"<url>"),
    ],
)
def test_every_entry_of_a_real_listing_is_queued(serve, run, file, entry):
    site = serve()
    site.pages["/list"] = (200, {"Content-Type": "text/xml"}, content := on_loopback(SAMPLES / file, site))
    assert run(f"{site.url}/list", max_pages=1).waiting == content.count(entry)
