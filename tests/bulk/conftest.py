import json
import random
import subprocess
import sys

import pytest

import namelore
from namelore.formats.documents import read_texts

NAMES = ["Zorvex", "New Avalon", "Bank of New Avalon", "تهران", "Ærø"]
WORDS = ["the", "of", "went", "to", "saw", "and", "در", "😀", "bank", ".", "new"]

SMALL_BLOCKS = """
from namelore.bulk import blocks, processes
from namelore.cli.app import main

blocks.BLOCK_SIZE, processes.PATIENCE = 5000, 0
if __name__ == "__main__":
    main()
"""


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("namelore.bulk.blocks.BLOCK_SIZE", 5000)


@pytest.fixture(scope="session")
def names(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "names.txt"
    path.write_text("\n".join(NAMES), encoding="utf-8")
    return f"NAME={path}"


@pytest.fixture
def tagger(names):
    return namelore.load("lookup", names, workers=1)


@pytest.fixture(scope="session")
def texts():
    chance = random.Random(0)
    return [" ".join(chance.choices(NAMES + 3 * WORDS, k=chance.randrange(30))) for _ in range(4000)]


@pytest.fixture(scope="session")
def lines(texts):
    records = ({"id": number, "text": text} for number, text in enumerate(texts))
    return [json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records]


@pytest.fixture
def source(tmp_path, lines):
    (tmp_path / "in.jsonl").write_bytes(b"".join(lines))
    return tmp_path / "in.jsonl"


@pytest.fixture
def listed():
    return lambda folder: sorted(path.name for path in folder.iterdir())


@pytest.fixture
def plainly(tmp_path_factory):
    """The bytes that reading, tagging and writing give with no job in between."""

    def run(tagger, path, name="out.jsonl", **options):
        output = tmp_path_factory.mktemp("plain") / name
        documents = read_texts(path, namelore.ReadOptions(**options))
        namelore.write_documents(tagger.pipe(documents), output)
        return output.read_bytes()

    return run


@pytest.fixture(scope="session")
def start(tmp_path_factory, names):
    """Start `namelore tag` with small blocks, and with worker processes from the first of them."""
    script = tmp_path_factory.mktemp("command") / "command.py"
    script.write_text(SMALL_BLOCKS)

    def run(*arguments, **options):
        command = [sys.executable, script, "tag", "-m", "lookup", "--names", names, *arguments]
        return subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, **options)

    return run
