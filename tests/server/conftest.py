import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager, nullcontext
from http.client import HTTPConnection
from unittest import mock

import pytest

import namelore

TOKEN = "open-sesame"


class Client:
    token = TOKEN

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def __call__(self, path, body=None, headers=None):
        """The status and the answer. A body that is a dictionary or a list goes as JSON."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            data = json.dumps(body).encode() if isinstance(body, dict | list) else body
            connection.request("GET" if body is None else "POST", path, data, headers or {})
            response = connection.getresponse()
            is_json = response.getheader("content-type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def edit(self, path, body):
        return self(path, body, {"Authorization": f"Bearer {self.token}"})

    def found(self, text, **choices):
        return [entity["text"] for entity in self("/tag", {"text": text, **choices})[1]["entities"]]


@pytest.fixture(scope="session")
def names(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "names.tsv"
    rows = ["name\tlabel\tid", "Avalon\tLOC\tL1", "Bank of Avalon\tORG\tO1", "تهران\tLOC\tL2"]
    path.write_text("\n".join(rows), encoding="utf-8")
    return path


@pytest.fixture
def tagger(names):
    return namelore.load("lookup", names)


@contextmanager
def running(app):
    """Serve an app from a thread of this process."""
    uvicorn = pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(tmp_path):
    pytest.importorskip("uvicorn")
    from namelore.server.app import make_app
    from namelore.server.intake import Limits

    with ExitStack() as stack:

        def start(tagger, edits=tmp_path / "edits.sqlite", hosts=(), **limits):
            return stack.enter_context(running(make_app(tagger, TOKEN, edits, Limits(**limits), hosts)))

        yield start


@pytest.fixture
def annotate(tmp_path):
    """Start labelling some text. Unless it `trains`, no process is started for that."""
    pytest.importorskip("uvicorn")
    from namelore.annotate import session
    from namelore.annotate.app import make_annotation_app
    from namelore.annotate.inputs import AnnotationInputs

    with ExitStack() as stack:

        def start(text, trains=False, **given):
            (tmp_path / "raw.txt").write_bytes(text.encode())
            given = {"model": "lookup", "arch": "crf"} | given
            inputs = AnnotationInputs([str(tmp_path / "raw.txt")], str(tmp_path / "labels.jsonl"), **given)
            idle = mock.patch.object(session, "Retrainer", return_value=mock.Mock(is_busy=False))
            with nullcontext() if trains else idle:
                made = stack.enter_context(closing(session.AnnotationSession(inputs)))
            client = stack.enter_context(running(make_annotation_app(made, TOKEN)))
            client.session = made
            return client

        yield start


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=30_000)
        with closing(driver.chromium.launch(executable_path=shutil.which("chromium"))) as launched:
            yield launched


@pytest.fixture
def page(browser):
    """A tab that must raise no error, break no content policy and load nothing from another site."""
    with closing(browser.new_context()) as context:
        tab, faults = context.new_page(), []
        own = ("http://127.0.0.1:", "file:")
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message))
        yield tab
    assert not faults


@pytest.fixture
def client(serve, tagger):
    return serve(tagger)


@pytest.fixture
def command(names, tmp_path):
    """Run `namelore serve` with its defaults. Gives the process and a client with the token it printed."""
    pytest.importorskip("uvicorn")
    with ExitStack() as stack:

        def start():
            arguments = [
                sys.executable,
                "-m",
                "namelore",
                "serve",
                "-m",
                "lookup",
                "--names",
                names,
                "--port",
                "0",
            ]
            process = subprocess.Popen(
                arguments, cwd=tmp_path, env=os.environ | {"NAMELORE_TOKEN": ""}, text=True,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            )  # fmt: skip
            stack.enter_context(process)
            stack.callback(process.kill)
            notes = ""
            while not (address := re.search(r"http://127\.0\.0\.1:(\d+)/", notes)):
                line = process.stdout.readline()
                assert line, notes
                notes += line
            client = Client(int(address[1]))
            client.token = re.search(r"token .*: (\S+)", notes)[1]
            return process, client

        yield start
