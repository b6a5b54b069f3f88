"""The guides' own commands, run by a shell on made-up files."""

import csv
import json
import random
import re
import shutil
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import namelore

PEOPLE = [
    f"{first} {last}"
    for first in ("مریم", "علی", "سارا", "رضا", "نرگس", "حمید")
    for last in ("احمدی", "کریمی", "موسوی", "رستمی", "صادقی")
]
CITIES = ["تبریز", "شیراز", "اصفهان", "مشهد", "اهواز", "رشت", "کرمان", "یزد"]
NEWS = [
    "به گزارش خبرنگار ما PER روز گذشته به LOC سفر کرد .",
    "PER در نشست خبری امروز گفت که بودجه شهر افزایش می‌یابد .",
    "شورای شهر LOC طرح تازه حمل و نقل را تصویب کرد .",
    "این طرح تا پایان سال آینده به بهره‌برداری خواهد رسید .",
]


def records(path):
    return list(map(json.loads, path.read_bytes().splitlines()))


def test_a_drug_list_and_200_sentences(follow, clinic, tmp_path):
    pytest.importorskip("torch")
    notes = clinic(0).notes(400)
    for note in notes:
        note.entities = [entity for entity in note.entities if entity.label == "DRUG"]
    ids = {entity.text: f"D{n}" for n, note in enumerate(notes) for entity in note.entities if n % 2}
    rows = [("name", "id"), ("fever", "X"), *ids.items()]
    (tmp_path / "drugs.tsv").write_text("".join(f"{name}\t{id}\n" for name, id in rows))
    namelore.write_documents(notes[:200], tmp_path / "labelled.jsonl")
    namelore.write_documents(notes[200:300], tmp_path / "test.jsonl")
    (tmp_path / "notes.txt").write_text("".join(f"{note.text}\n" for note in notes[300:]))
    (tmp_path / "short.toml").write_text("[schedule]\nepochs = 6\n")

    follow("drugs.md", {"namelore train": "namelore train --config short.toml"})

    with (tmp_path / "drugs-found.csv").open(encoding="utf-8-sig", newline="") as table:
        found = {(row["entity"], row["ids"]) for row in csv.DictReader(table)}
    wanted = {(entity.text, ids.get(entity.text, "")) for note in notes[300:] for entity in note.entities}
    assert len(found & wanted) >= 0.9 * len(found | wanted)
    assert "<html" in (tmp_path / "report.html").read_text()
    suggested = {record["text"] for record in records(tmp_path / "next.jsonl")}
    assert suggested and suggested <= {note.text for note in notes[300:]}


def persian_sentence(chance):
    """Its words, each with its tag."""
    for word in chance.choice(NEWS).split():
        if names := {"PER": PEOPLE, "LOC": CITIES}.get(word):
            yield from zip(chance.choice(names).split(), (f"B-{word}", f"I-{word}"), strict=False)
        else:
            yield word, "O"


@pytest.fixture
def feed(tmp_path_factory):
    """The address of a feed on loopback, with three political stories and one on sport."""
    site, chance, items = tmp_path_factory.mktemp("site"), random.Random(1), ""
    for number, category in enumerate(["سیاسی", "ورزشی", "سياسي", "سیاسی"]):
        body = "".join(f"<p>{' '.join(word for word, _ in persian_sentence(chance))}</p>" for _ in range(40))
        page = f'<html><meta charset="utf-8"><title>خبر {number}</title><article>{body}</article></html>'
        (site / f"{number}.html").write_text(page, encoding="utf-8")
        items += f"<item><link>{number}.html</link><category>{category}</category></item>"
    rss = f'<?xml version="1.0" encoding="utf-8"?><rss version="2.0"><channel>{items}</channel></rss>'
    (site / "rss.xml").write_text(rss, encoding="utf-8")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/rss.xml"
        server.shutdown()


def test_persian_news_from_crawl_to_tagger(follow, feed, tmp_path):
    pytest.importorskip("scrapy")
    chance = random.Random(0)
    for name, count in (("train.conll", 150), ("test.conll", 30)):
        sentences = (
            "".join(f"{word}\t{tag}\n" for word, tag in persian_sentence(chance)) for _ in range(count)
        )
        (tmp_path / name).write_text("\n".join(sentences), encoding="utf-8")

    follow("persian-news.md", {"https://news.example/rss": f"{feed} --delay 0"})

    articles = records(tmp_path / "tagged.jsonl")
    assert sorted(article["url"][-6:] for article in articles) == ["0.html", "2.html", "3.html"]
    labels = dict.fromkeys(PEOPLE, "PER") | dict.fromkeys(CITIES, "LOC")
    for article in articles:
        found = {(entity["text"], entity["label"]) for entity in article["entities"]}
        assert found == {(name, label) for name, label in labels.items() if name in article["text"]}
        assert any(entity["listed"] for entity in article["entities"])


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_a_catalogue_that_changes_daily(follow, tmp_path):
    pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    guide, output = follow("catalogue.md", {"8000": str(port)})

    ids = [[entity["ids"] for entity in record["entities"]] for record in records(tmp_path / "tagged.jsonl")]
    assert ids == [[["P-1"]], [["P-2"], ["S-1"]]]
    last, shown = (re.sub(r'score":0\.9\d*', 'score":1.0', text) for text in (output.splitlines()[-1], guide))
    assert f"```json\n{last}\n```" in shown


def test_from_a_company_list_to_a_table_of_tickers(follow, tmp_path):
    for name in ("companies.csv", "news.csv"):
        shutil.copy(Path(__file__).parents[2] / "examples" / name, tmp_path)

    guide, output = follow("tickers.md", {})

    with (tmp_path / "mentions.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    shown = [line for line in guide.splitlines() if line.startswith("| 2026")]
    assert shown and set(shown) <= {"| {date} | {entity} | {listed} | {ids} |".format(**row) for row in rows}
    counts, *links = output.splitlines()
    assert counts.startswith("[('") and "CRVN" in counts
    assert [json.loads(line)["entities"][0]["ids"] for line in links] == [["NWF"], ["KSTA"]]
