"""Install namelore as its users do, in new environments outside the checkout, and try each install.

    python scripts/check_install.py [--python PYTHON] [--lowest] [CHECK]...

It needs uv on PATH. A CHECK is `base`, `git` (the last commit, by its URL), `read-only`, an extra, or
`example` (examples/train.sh in a clone). By default all are run. `--lowest` takes each dependency at its
lower bound. uv's own settings apply, such as UV_FIND_LINKS and UV_CONSTRAINT for a CPU build of PyTorch.
As root, `read-only` runs as the user nobody, who must be able to reach PYTHON.
"""

import argparse
import bz2
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

TEXT, NAMES = "Ingrid Solberg moved to Leeds.", ["Ingrid Solberg", "Leeds"]
NOBODY = 65534

# The trials. Each runs in the new environment, in a folder beside a copy of examples/.

COMMAND = str(Path(sys.executable).with_name("namelore"))
TRAINING = ["train", "--data", "../examples/notes.jsonl", "--names", "DRUG=../examples/drugs.tsv"]


def command(*arguments: str, stdin: str | None = None) -> str:
    return subprocess.run(
        [COMMAND, *arguments], input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def found(record: str | bytes) -> list[str]:
    return [entity["text"] for entity in json.loads(record)["entities"]]


def expect(got: object, wanted: object) -> None:
    if got != wanted:
        sys.exit(f"Wanted {wanted!r}, but got {got!r}.")


def knows_a_drug(model: str) -> None:
    expect(
        "metformin" in found(command("tag", "-m", model, "She takes metformin for type 2 diabetes.")), True
    )


def tags() -> None:
    """A short text runs as plain Python, and a stream through compiled code."""
    expect(found(command("tag", TEXT)), NAMES)
    expect(found(command("tag", stdin=TEXT)), NAMES)


def base() -> None:
    expect(find_spec("torch"), None)
    tags()
    expect(list(Path.home().iterdir()), [])  # ONNX Runtime's telemetry would keep an ID here.
    expect("--threshold" in command("tag", "--help"), True)
    command(*TRAINING, "--arch", "crf", "-o", "model")
    knows_a_drug("model")
    command("evaluate", "../examples/notes.jsonl", "-m", "model", "--html", "report.html")
    needs = {"train": [*TRAINING, "-o", "fast"], "serve": ["serve", "--port", "0"]}
    for extra, arguments in needs.items():
        refusal = subprocess.run([COMMAND, *arguments], capture_output=True, text=True).stderr
        expect(f'[{extra}]"' in refusal and "Traceback" not in refusal, True)


def read_only() -> None:
    places = [Path(find_spec("namelore").origin).parent, Path.home(), Path.cwd()]
    expect([place for place in places if os.access(place, os.W_OK)], [])
    tags()


def train() -> None:
    command(*TRAINING, "-o", "model")
    knows_a_drug("model")


def transformers() -> None:
    """With a tiny random encoder. The model is left for the trial of `tokenizers`."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{each}" for each in letters)]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained("bert")
    BertTokenizer({piece: row for row, piece in enumerate(pieces)}).save_pretrained("bert")
    Path("short.toml").write_text("[schedule]\nepochs = 2\nthreads = 1\n")
    options = ["--arch", "transformer", "--encoder", "./bert", "--config", "short.toml"]
    command(*TRAINING, *options, "-o", "../transformer")
    tokenizers()


def tokenizers() -> None:
    record = command("tag", "-m", "../transformer", "--threshold", "0", "She takes metformin.")
    expect(bool(found(record)), True)


def parquet() -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"text": [TEXT]}), "in.parquet")
    expect(found(command("tag", "-i", "in.parquet")), NAMES)


def documents() -> None:
    import docx

    Path("in.html").write_text(f"<p>{TEXT}</p><script>Leeds</script>")
    made = docx.Document()
    made.add_paragraph(TEXT)
    made.save("in.docx")
    for name in ("in.html", "in.docx"):
        expect(found(command("tag", "-i", name)), NAMES)


def spacy() -> None:
    from spacy import blank

    nlp = blank("en")
    nlp.add_pipe("namelore")
    expect([span.text for span in nlp(TEXT).ents], NAMES)
    command("convert", "../examples/notes.jsonl", "-o", "notes.spacy")


def wikipedia() -> None:
    pages = {"Ada Lovelace": "{{Infobox person}}", "Engine": "By [[Ada Lovelace|Ada]]."}
    page = "<page>\n<title>{}</title><ns>0</ns><revision><text>{}</text></revision>\n</page>\n"
    xml = "<mediawiki>\n" + "".join(page.format(*each) for each in pages.items()) + "</mediawiki>\n"
    Path("dump.xml.bz2").write_bytes(bz2.compress(xml.encode()))
    command("names", "wikipedia", "dump.xml.bz2", "-o", "names.tsv")
    expect("Ada\tPER" in Path("names.tsv").read_text(), True)


def crawl() -> None:
    body = "".join(
        f"<p>{TEXT} She stayed there for {years} years, and liked it well.</p>" for years in range(9)
    )
    Path("story.html").write_text(f"<html><title>A move</title><body><article>{body}</article></body></html>")
    item = "<item><link>story.html</link></item>"
    Path("feed.xml").write_text(f'<?xml version="1.0"?><rss version="2.0"><channel>{item}</channel></rss>')
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        command("crawl", f"http://127.0.0.1:{site.server_port}/feed.xml", "--delay", "0", "-o", "news.jsonl")
    expect(TEXT in Path("news.jsonl").read_text(), True)


def serve() -> None:
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stderr if line.startswith("Serving on"))
            expect(found(urlopen(url + "tag", json.dumps({"text": TEXT}).encode()).read()), NAMES)
            for path in ("", "serve.js", "page.css", "health", "openapi.json"):
                expect(urlopen(url + path).status, 200)
        finally:
            server.terminate()


def dask() -> None:
    from distributed import LocalCluster

    Path("in.txt").write_text(TEXT)
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, **private) as cluster:
        expect(
            found(command("tag", "-i", "in.txt", "--lines", "--cluster", cluster.scheduler_address)), NAMES
        )


EXTRAS = {
    trial.__name__: trial
    for trial in (train, transformers, tokenizers, documents, parquet, spacy, wikipedia, crawl, serve, dask)
}
TRIALS = {"base": base, "git": tags, "read-only": read_only, **EXTRAS, "all": tags}

# The installs.

run = partial(subprocess.run, check=True)


def install(check: str, root: Path, scratch: Path, python: str, is_lowest: bool) -> Path:
    """A new environment's Python. All have one path, so that compiled code is reused."""
    run(["uv", "venv", "--quiet", "--clear", "--python", python, scratch / "env"])
    inside = scratch / "env/bin/python"
    add = ["uv", "pip", "install", "--quiet", "--python", inside]
    extras = f"[{check}]" if check in {*EXTRAS, "all"} else ""
    if is_lowest:  # uv counts only a source folder's dependencies as direct.
        run(
            [
                *add,
                "--resolution",
                "lowest-direct",
                "--only-binary",
                ":all:",
                "--no-binary",
                "namelore",
                f"{root}{extras}",
            ]
        )
    else:
        source = f"git+{root.as_uri()}" if check == "git" else next(scratch.glob("dist/*.whl")).as_uri()
        copying = ["--link-mode", "copy"] if check == "read-only" else []
        run([*add, *copying, f"namelore{extras} @ {source}"])
    return inside


@contextmanager
def unwritable(*folders: Path):
    """The arguments that run a process as a user who can write to none of the folders."""
    run(["chmod", "-R", "a+rX,a-w", *folders])
    try:
        yield {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    finally:
        run(["chmod", "-R", "u+w", *folders])


def try_install(check: str, python: Path, scratch: Path) -> None:
    (folder := scratch / check).mkdir()
    trial = [python, scratch / "trials.py", "--trial", check]
    environment = {"PATH": os.defpath, "HOME": str(folder), "OMP_NUM_THREADS": "1"}
    if check == "read-only":
        with unwritable(folder, scratch / "env") as user:
            run(trial, cwd=folder, env=environment, **user)
    else:
        caches = {"NUMBA_CACHE_DIR": str(scratch / "numba"), "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
        run(trial, cwd=folder, env=environment | caches)


def try_example(root: Path, scratch: Path, python: str) -> None:
    run(["git", "clone", "--quiet", root, scratch / "clone"])
    (scratch / "bin").mkdir()
    (scratch / "bin/python3").symlink_to(shutil.which(python))
    environment = os.environ | {"PATH": f"{scratch / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    shown = run(
        ["bash", scratch / "clone/examples/train.sh"], env=environment, stdout=subprocess.PIPE, text=True
    )
    run(["grep", "--quiet", '"text":"warfarin","label":"DRUG"'], input=shown.stdout, text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="*", metavar="CHECK")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--lowest", action="store_true")
    given, known = parser.parse_args(), [*TRIALS, "example"]
    wanted = set(given.checks or known)
    if unknown := wanted - set(known):
        parser.error(f"{unknown.pop()} is no check. Choose from: {', '.join(known)}.")
    if "tokenizers" in wanted:
        wanted.add("transformers")
    root, failed = Path(__file__).resolve().parents[1], []
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := Path(temporary)).chmod(0o755)
        shutil.copy(__file__, scratch / "trials.py")
        shutil.copytree(root / "examples", scratch / "examples")
        run(["uv", "build", "--quiet", "--out-dir", scratch / "dist", root])
        for check in sorted(wanted, key=known.index):
            try:
                if check == "example":
                    try_example(root, scratch, given.python)
                else:
                    try_install(check, install(check, root, scratch, given.python, given.lowest), scratch)
            except subprocess.CalledProcessError:
                failed.append(check)
            print(f"{check}: {'FAILED' if check in failed else 'ok'}", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--trial"]:
        TRIALS[sys.argv[2]]()
    else:
        main()
