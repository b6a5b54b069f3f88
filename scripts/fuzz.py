"""Fuzz namelore's own parsers with atheris: python scripts/fuzz.py [TARGET]... [--seconds N]

Anything but a result or a NameloreError is a finding, and so is a slow answer. Each kind of finding is
printed once and saved in --work, and `--replay FILE` runs it again. The seeds are the files that tests write.
Kernels run as plain Python, where a read out of bounds is an error. It needs `pip install atheris`.
"""

import argparse
import logging
import os
import shutil
import struct
import subprocess
import sys
import time
import traceback
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

os.environ |= {"NUMBA_DISABLE_JIT": "1", "OPENBLAS_NUM_THREADS": "1"}

with atheris.instrument_imports(include=["namelore"]):
    import numpy as np

    from namelore.api.lists import build_index
    from namelore.api.loading import load
    from namelore.core.arrays import MAGIC
    from namelore.core.errors import NameloreError
    from namelore.features.vector_files import read_vectors
    from namelore.formats.catalogue import TARGETS
    from namelore.formats.documents import read_documents, read_texts, write_documents
    from namelore.formats.lists import read_names
    from namelore.formats.options import ReadOptions
    from namelore.harvest.wikipedia import wikitext

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/released/format-1/fast"
SUFFIXES = [
    *(".txt", ".jsonl", ".json", ".conll", ".conllu", ".conllup", ".iob", ".pubtator", ".ann", ".spacy"),
    *(".csv", ".tsv", ".obo", ".parquet", ".xlsx", ".gz"),
]
OPTIONS = [
    ReadOptions(),
    ReadOptions(skip_malformed=True, offset_unit="utf-16"),
    ReadOptions(offset_unit="graphemes", tag_names=("O", "B-X", "I-X"), name_column="2", id_column="1"),
    ReadOptions(lines=True, text_column="1", tag_columns=("2", "3"), annotator="1"),
]
SENTENCE = "Aspirin (ASP) eased it in Oslo. ASP می\u200cرود 東京"
SLOW_SECONDS = 5  # A stretched file may honestly hold 100,000 records.
STRETCHED_BYTES = 100_000


def saved(kind, content):
    """A file whose suffix `kind` chooses. brat's text follows a NUL."""
    path = Path("sample" + SUFFIXES[kind % len(SUFFIXES)])
    if path.suffix == ".ann":
        content, _, text = content.partition(b"\0")
        Path("sample.txt").write_bytes(text)
    path.write_bytes(content)
    return path


def documents(kind, choice, content):
    path, options = saved(kind, content), OPTIONS[choice % len(OPTIONS)]
    with suppress(NameloreError):
        list(read_texts(path, options))
    found = list(read_documents(path, options))
    assert all(each.text[e.start : e.end] == e.text for each in found for e in each.entities)
    target = list(TARGETS)[choice // len(OPTIONS) % len(TARGETS)]
    if target not in ("brat", "docbin"):  # The one writes a folder, and the other imports spaCy.
        write_documents(found, "written", target)


def lists(kind, choice, content):
    list(read_names(saved(kind, content), "X" if choice & 4 else None, OPTIONS[choice % len(OPTIONS)]))


def index(_, choice, content):
    """Mostly with the checksum mended, so that what lies behind it is reached."""
    body = content[len(MAGIC) + 4 :]
    Path("sample.lore").write_bytes(
        MAGIC + struct.pack("<I", zlib.crc32(body)) + body if choice < 240 else content
    )
    tagger = load("lookup", ["sample.lore"], explain=True)
    tagger.tag(SENTENCE)
    tagger.names.remove("Oslo")
    tagger.names.indexes()


def model(kind, choice, content):
    """A released model in which `content` is written over a part of one file, or ends it."""
    shutil.copytree(RELEASED, "model", dirs_exist_ok=True)
    files = sorted(Path("model").iterdir())
    whole = (path := files[kind % len(files)]).read_bytes()
    at = choice**2 % len(whole)
    path.write_bytes(whole[:at] + content + whole[at + len(content) :] * (kind < 200))
    load("model").tag("It.")


def text(_, choice, content):
    whole = content.decode("utf-16-le" if choice & 1 else "utf-8", "ignore")[:200]
    tagger = load("lookup", overlap=("flat", "nested", "all")[choice % 3], explain=True)
    for name in whole.split(".")[:4]:
        with suppress(NameloreError):
            tagger.names.add(name, "X")
    assert all(whole[e.start : e.end] == e.text != "" for e in tagger.tag(whole).entities)


def wiki(_, __, content):
    visible = wikitext.visible(content.decode(errors="ignore"))
    wikitext.lead_templates(visible)
    for target, anchor, _ in wikitext.links(visible):
        (wikitext.page_title(target) + wikitext.anchor_text(anchor or target)).encode()


def vectors(_, __, content):
    read_vectors(str(saved(0, content)), np.arange(3))


FUZZED = {target.__name__: target for target in (documents, lists, index, model, text, wiki, vectors)}


def run(target, data):
    """Four bytes choose the kind of file, the options, and perhaps a piece to repeat many times."""
    kind, choice, start, length = data[:4].ljust(4, b"\0")
    content = data[4:]
    if target in (documents, lists, wiki) and length > 250:
        piece = content[start : start + 2 ** (length - 251)]
        content = content[:start] + piece * (STRETCHED_BYTES // max(len(piece), 1)) + content[start:]
    for _ in range(2):  # The first slow answer may have been an import.
        began = time.process_time()
        with suppress(NameloreError):
            target(kind, choice, content)
        if time.process_time() - began < SLOW_SECONDS:
            return
    raise TimeoutError(f"{time.process_time() - began:.0f} s for a file of kind {kind % len(SUFFIXES)}")


def sow(work):
    """Fill each target's corpus."""
    tests = [
        "tests/formats",
        "--ignore",
        "tests/formats/test_samples.py",
        "--ignore",
        "tests/formats/test_commands.py",
    ]
    subprocess.run([sys.executable, "-m", "pytest", "-q", f"--basetemp={work / 'written'}", *tests], cwd=ROOT)
    (work / "names.tsv").write_text(
        "name\tlabel\tid\tweight\nAspirin\tX\tD1\t2\nOslo\tY\t\t\nمی\u200cرود\tX\t\t\n"
    )
    build_index([work / "names.tsv"], work / "names.lore")
    seeds = {
        "index": [(0, (work / "names.lore").read_bytes())],
        "model": [(kind, b"[]") for kind in range(4)],
        "text": [(0, SENTENCE.encode())],
        "wiki": [
            (
                0,
                b"{{Infobox x\n|a=[[B_c#d|''e''<br>&amp;]]}}<!-- [[f]] --><pre>[[g]]</pre> [[:h%41]]\n==",
            )
        ],
        "vectors": [(0, b"2 3\nthe 0.1 -2e3 4\nof 1 2 3\n")],
        "documents": [],
        "lists": [],
    }
    for path in sorted((work / "written").rglob("*")):
        if path.suffix in SUFFIXES and path.is_file() and path.stat().st_size < 4000:
            beside = path.with_suffix(".txt")
            content = path.read_bytes() + (
                b"\0" + beside.read_bytes() if path.suffix == ".ann" and beside.exists() else b""
            )
            for target in ("documents", "lists"):
                seeds[target].append((SUFFIXES.index(path.suffix), content))
    for target, samples in seeds.items():
        (work / target).mkdir(exist_ok=True)
        for number, (kind, content) in enumerate(samples):
            (work / target / f"seed-{number}").write_bytes(bytes([kind, 4, 0, 0]) + content)


def fuzz(name, work, seconds):
    """Never returns."""
    known = set()

    def attempt(data):
        try:
            run(FUZZED[name], data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if f"namelore{os.sep}" in frame.filename] or frames
            place = str(error)[-2:].strip() if isinstance(error, TimeoutError) else own[-1].lineno
            if (key := f"{name}-{type(error).__name__}-{Path(own[-1].filename).stem}-{place}") not in known:
                known.add(key)
                (work / f"finding-{key}").write_bytes(data)
                print(f"finding-{key}: {error!s:.200}", flush=True)

    limits = [
        f"-max_total_time={seconds}",
        "-timeout=60",
        "-max_len=8000",
        "-verbosity=0",
        "-print_final_stats=1",
    ]
    atheris.Setup(
        [sys.argv[0], str(work / name), f"-artifact_prefix={work}/finding-{name}-", *limits], attempt
    )
    atheris.Fuzz()


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"of {', '.join(FUZZED)}; by default all"
    )
    options.add_argument("--seconds", type=int, default=50, help="for each target")
    options.add_argument("--work", type=Path, default=ROOT / "benchmarks/runs/fuzz")
    options.add_argument("--replay", type=lambda path: Path(path).resolve(), metavar="FILE")
    given = options.parse_args()
    work = given.work.resolve()
    (work / "scratch").mkdir(parents=True, exist_ok=True)
    os.chdir(work / "scratch")
    logging.getLogger("namelore").setLevel(logging.CRITICAL)
    if given.replay:
        run(FUZZED[given.replay.name.split("-")[1]], given.replay.read_bytes())
    elif len(given.targets) == 1 and (work / "documents").exists():
        fuzz(given.targets[0], work, given.seconds)
    else:
        if not (work / "documents").exists():
            sow(work)
        for name in given.targets or FUZZED:
            subprocess.run(
                [sys.executable, ROOT / "scripts/fuzz.py", name, "--work", work, f"--seconds={given.seconds}"]
            )
        sys.exit(any(work.glob("finding-*")))
