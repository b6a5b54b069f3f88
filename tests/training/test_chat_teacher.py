"""An LLM teacher, played by servers on loopback."""

import json
import logging
import operator
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import namelore
from namelore import Document, Entity, NameloreError
from namelore.training.dataset import build_dataset
from namelore.training.inputs import TrainingData
from namelore.training.schedule import Schedule
from namelore.training.weak.chat import cross_check, endpoint, passages
from namelore.training.weak.chat.prompt import Prompt

KEY = "made-up-key-123"


def answer(*pairs):
    return json.dumps({"entities": [{"text": text, "label": label} for text, label in pairs]})


@pytest.fixture
def serve(tmp_path, monkeypatch, caplog):
    """Start a server. `reply` turns a request into an answer, or into (status, headers, message)."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv(endpoint.KEY, KEY)
    monkeypatch.setattr(logging.getLogger("namelore"), "propagate", True)
    caplog.set_level(logging.INFO, "namelore")
    servers = []

    def start(reply):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                request |= {"text": request["messages"][-1]["content"], "key": self.headers["authorization"]}
                server.requests.append(
                    request | {"path": self.path, "at": time.monotonic(), "log": caplog.text}
                )
                given = reply(request)
                status, headers, content = (200, {}, given) if isinstance(given, str) else given
                body = {"choices": [{"message": {"content": content}}], "error": {"message": content}}
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def gold(clinic):
    return {note.text: answer(*((e.text, e.label) for e in note.entities)) for note in clinic(1).notes(150)}


def train(server, texts, describe=("DRUG=a medicine", "CITY=a town"), **given):
    config = {"teacher": {"parallel": 1, "retries": 1}, "raw": {"vectors": False}}
    return namelore.train(
        raw=list(map(Document, texts)), teacher=server.url, teacher_model="m", describe=describe, arch="crf",
        config=config, **given,
    )  # fmt: skip


def test_a_stopped_run_goes_on_within_its_budget_and_keeps_no_secret(serve, gold, caplog, tmp_path):
    def reply(request):
        count = len(server.requests)
        return {3: "Sorry.", 20: (401, {}, f"{KEY} has expired")}.get(count) or gold[request["text"]]

    server = serve(reply)
    with pytest.raises(NameloreError, match=r"HTTP 401.*has expired.*NAMELORE_TEACHER_KEY") as stopped:
        train(server, gold, teacher_calls=70)
    for _ in range(2):
        tagger = train(server, gold, teacher_calls=70, output=tmp_path / "model")
        assert len(server.requests) == 71
    assert [(e.text, e.label) for e in tagger.tag("The patient took Bafeki twice a day.").entities] == [
        ("Bafeki", "DRUG")
    ]
    first = server.requests[0]
    assert "Budget: 70 calls" in first["log"] and "DRUG: a medicine" in first["messages"][0]["content"]
    assert (first["path"], first["key"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert first["response_format"]["type"] == "json_schema"
    assert "1 of the teacher's 70 answers were unusable" in caplog.text
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY not in f"{caplog.text}{stopped.value}" and KEY.encode() not in saved
    assert b"patient" not in next(tmp_path.rglob("*.sqlite")).read_bytes()


def test_lists_and_labelled_text_reach_the_prompt(serve, tmp_path):
    (tmp_path / "drugs.txt").write_text("Zorvex\nUnmet\n")
    server = serve(lambda request: answer(("Zorvex", "drug")))
    example = Document("Take Aspirin.", [Entity(5, 12, "Aspirin", "DRUG")])
    train(server, ["We gave Zorvex."], (), data=[example], names=[f"DRUG={tmp_path / 'drugs.txt'}"])
    _, shown, shown_answer, asked = (message["content"] for message in server.requests[0]["messages"])
    assert (shown, json.loads(shown_answer)) == (example.text, json.loads(answer(("Aspirin", "DRUG"))))
    assert asked.startswith("We gave Zorvex.\n") and asked.endswith("Zorvex (DRUG)")


def test_a_rate_limit_is_waited_out_and_a_refused_parameter_left_out(serve):
    def reply(request):
        if "response_format" in request:
            return 400, {}, "response_format is not supported"
        return (
            (429, {"retry-after": "0.7"}, "slow down")
            if len(server.requests) == 2
            else answer(("Zorvex", "DRUG"))
        )

    server = serve(reply)
    assert train(server, ["We gave Zorvex."]).labels == ["DRUG"]
    assert server.requests[2]["at"] - server.requests[1]["at"] >= 0.7


def test_an_endpoint_that_never_answers_well_is_given_up_and_not_cached(serve, gold):
    server = serve(lambda request: "No.")
    for run in 1, 2:
        with pytest.raises(NameloreError, match="10 answers in a row were unusable"):
            train(server, gold)
        assert len(server.requests) == 10 * run
    assert server.requests[0]["text"] == server.requests[10]["text"]


def test_text_follows_no_redirect_and_no_proxy(serve, monkeypatch):
    other = serve(lambda request: answer())
    server = serve(lambda request: (307, {"location": f"{other.url}/chat/completions"}, ""))
    for name, value in ("http_proxy", other.url.removesuffix("/v1")), ("no_proxy", ""), ("NO_PROXY", ""):
        monkeypatch.setenv(name, value)
    with pytest.raises(NameloreError, match="Redirects are not followed"):
        train(server, ["We gave Zorvex."])
    assert (len(server.requests), other.requests) == (1, [])


def test_the_key_of_another_service_is_kept_from_the_teacher(serve, monkeypatch):
    server, other = (serve(lambda request: answer(("Zorvex", "DRUG"))) for _ in range(2))
    monkeypatch.delenv(endpoint.KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    monkeypatch.setattr(endpoint, "_LOOPBACK", ())  # Both servers then count as remote.
    for each in server, other:
        train(each, ["We gave Zorvex."])
    assert [KEY in each.requests[0]["key"] for each in (server, other)] == [False, True]


def test_options_that_do_not_fit_are_refused_before_any_call(serve):
    server = serve(lambda request: answer())
    for given, message in [
        ({"teacher_model": None}, "--teacher-model NAME"),
        ({"describe": ["DRUG"]}, "LABEL=WORDS"),
        ({"describe": []}, "what to find"),
        ({"teacher_calls": 0}, "1 call or more"),
        ({"teacher": "english"}, "are for an LLM"),
        ({"teacher": server.url.replace("//", "//me:word@")}, "Any key goes in"),
    ]:
        usual = {"teacher": server.url, "teacher_model": "m", "describe": ["A=b"]}
        with pytest.raises(NameloreError, match=message):
            namelore.train(raw=[Document("a")], arch="crf", **usual | given)
    assert server.requests == []


def test_only_names_that_stand_in_the_text_are_kept():
    text = "Paris Hilton told us of Paris, the US and Parisians. IL-2 is in Paris."
    given = answer(
        ("Paris", "loc"), ("Paris Hilton", "PER"), ("US", "LOC"), ("il - 2", "PER"), ("Rome", "LOC"),
        ("told", "VERB"), ("", "LOC"),
    )  # fmt: skip
    entities, dropped = Prompt({"PER": "", "LOC": ""}, []).read(
        text, f"<think>{{</think>```json\n{given}\n```"
    )
    assert [f"{e.text} {e.label}" for e in entities] == [
        "Paris Hilton PER", "Paris LOC", "US LOC", "IL-2 PER", "Paris LOC",
    ]  # fmt: skip
    assert dropped == 3


def test_passages_are_whole_sentences_and_lose_no_word():
    text = "Nothing changed, and the patient went home. " * 50 + "\n\n" + "word " * 400
    cut = [passage.text for passage in passages.passages([Document(""), Document(text)])]
    assert " ".join(cut).split() == text.split() and max(map(len, cut)) <= passages.LONGEST_PASSAGE
    assert all(passage.endswith("home.") for passage in cut if "home" in passage)


def answered(notes):
    return [
        Document(n.text, [Entity(e.start, e.end, e.text, e.label, 1.0) for e in n.entities]) for n in notes
    ]


def with_slip(note, kind):
    """A note whose first name is left out, has the other label, or takes in the word before it."""
    first, *others = note.entities
    start = note.text.rfind(" ", 0, first.start - 1) + 1 if kind == "moved" else first.start
    label = {"DRUG": "CITY", "CITY": "DRUG"}[first.label] if kind == "relabelled" else first.label
    slipped = Entity(start, first.end, note.text[start : first.end], label, 1.0)
    return Document(note.text, others if kind == "left out" else [slipped, *others])


@pytest.mark.parametrize("kind", ["left out", "relabelled", "moved"])
def test_slips_are_mended_by_the_other_answers(clinic, kind):
    clean = answered(clinic(2).notes(400))
    spoilt = [with_slip(n, kind) if n.entities and not number % 10 else n for number, n in enumerate(clean)]
    mended = cross_check.cross_checked(spoilt, lambda part: namelore.train(part, arch="crf"))
    before, after = (sum(map(operator.ne, notes, clean)) for notes in (spoilt, mended))
    assert before > 20 and after <= before // 5


@pytest.mark.parametrize(("slips", "label"), [(0, "CITY"), (20, "DRUG")], ids=["careful", "careless"])
def test_the_same_evidence_overrules_a_careless_teacher_and_not_a_careful_one(clinic, slips, label):
    made = clinic(0)
    clean = answered(made.note("We gave {DRUG}.") for _ in range(101))
    answers = [with_slip(n, "relabelled") if number <= slips else n for number, n in enumerate(clean)]
    predictions = [{cross_check.Mention(8, 16, "DRUG"): 0.8 if number else 0.7} for number in range(101)]
    assert cross_check.mend(answers, predictions)[0].entities[0].label == label


def test_an_llm_s_answers_are_passed_over_as_often_as_labelled_text(clinic):
    notes, labels = clinic(0).notes(600), ("CITY", "DRUG")
    labelled, trusted, plain = (
        Schedule().plan(build_dataset(data))[0]
        for data in (
            TrainingData(labels, notes),
            TrainingData(labels, [], silver=notes, trusts_silver=True),
            TrainingData(labels, [], silver=notes),
        )
    )
    assert labelled == trusted > plain
