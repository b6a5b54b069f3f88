import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product

import msgspec
import psutil
import pytest

import namelore
from namelore import NameloreError
from namelore.pipeline.tagger import Tagger

TEXT = "😀 The Bank of Avalon opened in تهران."
LONG = "slow " * 4000


def test_answers_are_the_taggers(client, names):
    """Requests with different choices share batches, and each gets its own result."""
    chance = random.Random(0)
    taggers = {overlap: namelore.load("lookup", names, overlap=overlap) for overlap in ("flat", "nested")}
    asked = [(f"{n} {TEXT * chance.choice([0, 1, 2, 600])}", chance.choice([*taggers])) for n in range(100)]
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda pair: client("/tag", {"text": pair[0], "overlap": pair[1]}), asked)
    for (text, overlap), answer in zip(asked, answers, strict=True):
        assert answer == (
            200,
            {"text": text, "entities": msgspec.to_builtins(taggers[overlap].tag(text).entities)},
        )


def test_a_batch_keeps_its_order(client):
    documents = client("/tag/batch", {"texts": ["Avalon", "", TEXT], "explain": True})[1]["documents"]
    assert [[e["ids"] for e in each["entities"]] for each in documents] == [[["L1"]], [], [["O1"], ["L2"]]]
    assert [entity["text"] for entity in documents[2]["turned_down"]] == ["Avalon"]
    assert client("/tag/batch", {"texts": []}) == (200, {"documents": []})


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b'{"text": "caf\xe9"}', b'{"text": "\\ud800"}', b"[" * 100_000, {"text": 1}, {"txt": "a"},
     {"text": "a", "threshold": 2}, {"text": "a", "overlap": "deep"}],
    ids=range(9),
)  # fmt: skip
def test_a_bad_body_gets_a_reason(body, client):
    status, answer = client("/tag", body)
    assert status == 422 and "openapi.json" in answer["detail"]


def test_edits_need_the_token(client, tmp_path):
    for headers in (
        {},
        {"Authorization": "Bearer "},
        {"Authorization": "Bearer é"},
        {"Authorization": client.token},
    ):
        assert client("/names", {"name": "Zorvex", "label": "ORG"}, headers)[0] == 401
        assert client("/names/remove", {"name": "Avalon"}, headers)[0] == 401
    assert client.found("Zorvex, Avalon") == ["Avalon"]
    assert not (tmp_path / "edits.sqlite").exists()


def test_a_list_of_edits_counts_whole_or_not_at_all(client):
    good = {"name": "Zorvex", "label": "ORG"}
    assert client.edit("/names", [good, {"name": " ", "label": "ORG"}])[0] == 422
    assert client.edit("/names", [{"name": "Zorvex", "label": f"L{n}"} for n in range(1001)])[0] == 422
    assert client.found("Zorvex, Avalon") == ["Avalon"]
    assert client.edit("/names", [good, {"name": "Avalon", "label": "LOC", "policy": "never"}]) == (
        200,
        {"entries": 2},
    )
    assert client.found("Zorvex, Avalon") == ["Zorvex"]


def test_an_edit_that_cannot_be_stored_is_not_made(serve, tagger, tmp_path):
    client = serve(tagger, tmp_path / "no" / "edits.sqlite")
    assert client.edit("/names", {"name": "Zorvex", "label": "ORG"})[0] == 503
    assert client.found("Zorvex") == []


def test_two_servers_cannot_share_edits(client, serve, names):
    client.edit("/names", {"name": "Zorvex", "label": "ORG"})
    with pytest.raises(NameloreError, match="another server"):
        serve(namelore.load("lookup", names))


def test_acknowledged_edits_survive_a_kill_and_nothing_is_logged(command):
    process, client = command()
    assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
    assert client.edit("/names/remove", {"name": "avalon"}) == (200, {"entries": 1})
    client("/tag?text=Secret", {"text": "Secret"})
    client("/tag", b'{"Secret')
    acknowledged = []
    with ThreadPoolExecutor(4) as pool:
        names = [f"Secret{number}" for number in range(200)]
        edits = {pool.submit(client.edit, "/names", {"name": name, "label": "X"}): name for name in names}
        for edit in as_completed(edits):
            if not edit.exception() and edit.result()[0] == 200:
                acknowledged.append(edits[edit])
            if len(acknowledged) == 20:
                process.kill()
    assert len(acknowledged) >= 20
    assert "Secret" not in process.stdout.read()
    assert command()[1].found(", ".join(["Avalon", *acknowledged])) == acknowledged


def test_a_failure_is_one_requests_own_and_logs_no_text(client, monkeypatch, caplog):
    def predict(self, texts, predict=Tagger.predict):
        if "Secret" in texts:
            raise ValueError(texts)
        return predict(self, texts)

    monkeypatch.setattr(Tagger, "predict", predict)
    with ThreadPoolExecutor(16) as pool:
        statuses = [
            status
            for status, _ in pool.map(lambda text: client("/tag", {"text": text}), ["Secret", "a"] * 30)
        ]
    assert statuses == [500, 200] * 30
    assert "ValueError" in caplog.text and "['Secret'" not in caplog.text


def test_other_host_names_are_refused(serve, tagger):
    """Only the header names these hosts. Every request goes to the test's own server."""
    client = serve(tagger, hosts=["*.Ours.example"])
    for host in ("localhost:1", "[::1]:1", "192.0.2.7", "ner.ours.EXAMPLE:443"):
        assert client("/health", headers={"Host": host})[0] == 200
    for host in ("rebound.example", "127.0.0.1.rebound.example", "notours.example", "[", ""):
        status, answer = client("/health", headers={"Host": host})
        assert status == 400 and "--allow-host" in answer["detail"]
    with pytest.raises(NameloreError, match="Leave out the scheme"):
        serve(tagger, hosts=["https://ours.example"])


def test_a_client_that_closes_after_one_request_sees_the_refusal(serve, tagger):
    client, body = serve(tagger, body=1000), b"a" * 30_000_000
    assert client("/tag", body, {"Connection": "close"})[0] == 413
    assert client("/names", body, {"Connection": "close"})[0] == 401
    assert client("/tag", b"{", {"Connection": "close"})[0] == 422


def test_an_id_may_be_a_number(client):
    client.edit("/names", {"name": "Zorvex", "label": "ORG", "id": 17})
    assert client("/tag", {"text": "Zorvex"})[1]["entities"][0]["ids"] == ["17"]
    assert client.edit("/names/remove", {"name": "Zorvex", "id": 17}) == (200, {"entries": 1})


def test_large_and_slow_bodies_are_refused(serve, tagger):
    client = serve(tagger, body=1000, upload_seconds=0.5)
    assert client("/tag", {"text": "a" * 980})[0] == 200
    assert client("/tag", {"text": "a" * 1000})[0] == 413
    endings = {
        b"Content-Length: 99999999999\r\n\r\n": b"413",
        b"Transfer-Encoding: chunked\r\n\r\n7d0\r\n" + b"a" * 2000 + b"\r\n": b"413",
        b"Content-Length: 20\r\n\r\n{": b"408",
    }
    for ending, status in endings.items():
        with socket.create_connection(("127.0.0.1", client.port)) as connection:
            connection.sendall(b"POST /tag HTTP/1.1\r\nHost: localhost\r\n" + ending)
            assert connection.recv(1000).split()[1] == status


@pytest.mark.parametrize(
    ("limits", "short"), [({"body": 25_000, "long_bodies": 2}, 200), ({"requests": 2}, 503)]
)
def test_a_full_queue_is_refused_and_health_still_answers(limits, short, serve, tagger, monkeypatch):
    """A long request is held for as long as the test likes."""
    release = threading.Event()

    def predict(self, texts, predict=Tagger.predict):
        if LONG in texts:
            release.wait(120)
        return predict(self, texts)

    monkeypatch.setattr(Tagger, "predict", predict)
    client = serve(tagger, **limits)
    with ThreadPoolExecutor(3) as pool:
        try:
            requests = [pool.submit(client, "/tag", {"text": LONG}) for _ in range(3)]
            assert next(as_completed(requests)).result()[0] == 503
            assert client("/health")[1]["status"] == "ok"
            assert client("/tag", {"text": "a"})[0] == short
        finally:
            release.set()
    assert sorted(request.result()[0] for request in requests) == [200, 200, 503]
    assert client("/tag", {"text": LONG})[0] == 200


def test_schemathesis_finds_no_fault(client):
    schemathesis = pytest.importorskip("schemathesis")
    from hypothesis import HealthCheck, given, settings
    from schemathesis.specs.openapi import checks

    schema = schemathesis.openapi.from_url(client.url + "openapi.json")
    schema.validate()
    wanted = [checks.status_code_conformance, checks.response_schema_conformance]
    paths, statuses = ["/tag", "/tag/batch", "/draw", "/names", "/names/remove", "/names/undo"], set()
    for path, mode in product(paths, schemathesis.GenerationMode):

        @settings(max_examples=15, suppress_health_check=list(HealthCheck))
        @given(schema[path]["POST"].as_strategy(generation_mode=mode))
        def probe(case):
            response = case.call(headers={"Authorization": f"Bearer {client.token}"})
            assert response.status_code < 500
            case.validate_response(response, checks=wanted)
            statuses.add((case.path, response.status_code))

        probe()
    assert statuses >= set(product(paths, (200, 422))) - {("/names/undo", 200)}
