"""Every command and its Python call, on a small input and a large one: CPU time and peak memory.

Each run is a process of its own on one core, start-up included, and is stopped after two minutes. The inputs are
those of made_up.py, and the models learn from a few hundred of its sentences. Inputs, models and finished runs
are kept in --work until the code changes. Nothing is fetched but the encoder; `crawl`, `serve` and `annotate` stay on this machine's loopback.
"""

import argparse
import json
import os
import re
import secrets
import shlex
import socket
import subprocess
import sys
import threading
import time
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from shutil import rmtree
from string import Template
from typing import NamedTuple

import made_up
from fingerprints import of_namelore
from measuring import measure


class Job(NamedTuple):
    """In `command` and `call`, $input is the input's path, and $model_NAME one of MODELS."""

    name: str
    input: str
    large: int
    command: str | None
    call: str | None


INPUTS = {
    "raw": (".jsonl", "words"), "gold": (".jsonl", "words"), "gold100": (".jsonl", "words"),
    "names": (".tsv", "names"), "dump": (".xml", "pages"), "unbroken": (".txt", "characters"),
    "single_words": (".jsonl", "records"), "chinese": (".jsonl", "characters"),
    "all_listed": (".txt", "characters"), "site": (None, "pages"), "requests": (None, "requests"),
    "strings": (None, "names"), "long_page": (".html", "words"), "pdf": (".pdf", "words"),
    "docx": (".docx", "words"), "payees": (".txt", "names"),
}  # fmt: skip
WORDS = {
    "fast": 200_000, "crf": 200_000, "lstm-crf": 10_000, "exhaustive": 10_000, "ann": 5_000, "geann": 2_000,
    "hypergraph": 5_000, "transition": 2_000, "transformer": 500,
}  # fmt: skip
"""The large input of each architecture."""
MODELS = {arch.replace("-", "_"): f"--arch {arch} --data $few --config $brief" for arch in WORDS} | {
    "fast": "--data $some",
    "crf": "--arch crf --data $some",
    "geann": "--arch geann --data $few --config $brief_geann",
    "transformer": "--arch transformer --encoder $encoder --data $few --config $brief",
    "wide": "--data $wide",
}
CONFIGS = {"brief": "schedule = {epochs = 4, threads = 1}\n"}
CONFIGS["brief_geann"] = CONFIGS["brief"] + "gazetteer = {most_names = 1000, schedule = {epochs = 1}}\n"
TOKEN = secrets.token_hex()
PUBLIC = r"\b(load|train|evaluate|suggest|guess|mine|build_index|audit_lists|tag_column|\w+_documents|ReadOptions)\("


def tagging(name, input, large, model="$model_fast", option="", keyword="", output="out.jsonl"):
    """`option` is one more for the command, and `keyword` the same for `load`."""
    command = f"tag -i $input -o {output} --workers 1 {option}" + (f" -m {model}" if model else "")
    tagger = f"load({model!r}, workers=1, {keyword})"
    return Job(
        name, input, large, command, f"write_documents({tagger}.pipe(read_documents('$input')), '{output}')"
    )


JOBS = [
    *(tagging(f"`tag`, {arch}", "raw", words, f"$model_{arch.replace('-', '_')}") for arch, words in WORDS.items()),
    tagging("`tag`, bundled model", "raw", 200_000, None),
    tagging("`tag`, lookup", "raw", 200_000, "lookup", "--names $list", "names='$list'"),
    tagging("`tag --explain`", "raw", 50_000, option="--explain", keyword="explain=True"),
    tagging("`tag --pattern`", "raw", 200_000, option="--pattern 'X=[bd]a[a-z]+u'", keyword="patterns={'X': '[bd]a[a-z]+u'}"),
    tagging("`tag`, HTML", "long_page", 100_000),
    tagging("`tag`, PDF", "pdf", 100_000),
    tagging("`tag`, DOCX", "docx", 100_000),
    tagging("`tag`, to Parquet", "raw", 200_000, output="out.parquet"),
    Job("`tag_column`, pandas", "raw", 200_000, None, "import pandas; tag_column(load('$model_fast', workers=1), pandas.read_json('$input', lines=True).text)"),
    tagging("`tag`, no sentence break", "unbroken", 5_000_000),
    tagging("`tag`, one-word records", "single_words", 100_000),
    tagging("`tag`, Chinese", "chinese", 200_000),
    tagging("`tag`, every word listed", "all_listed", 1_000_000),
    tagging("`tag`, 100 labels", "gold100", 100_000, "$model_wide"),
    Job("`link`, entities", "gold", 100_000, "link -i $input --names $list -o out.jsonl --workers 1", "write_documents(load('lookup', '$list', workers=1).link(read_documents('$input')), 'out.jsonl')"),
    Job("`link`, strings", "payees", 20_000, "link -i $input --names $list -o out.jsonl --workers 1", "write_documents(load('lookup', '$list', workers=1).link(open('$input').read().splitlines()), 'out.jsonl')"),
    Job("`train`, fast", "gold", 4_000, "train --data $input --names $list -o out", "train('$input', names=['$list'], output='out')"),
    Job("`train`, crf", "gold", 20_000, "train --arch crf --data $input --names $list -o out", "train('$input', arch='crf', names=['$list'], output='out')"),
    Job("`evaluate -m`", "gold", 50_000, "evaluate $input -m $model_fast --workers 1", "evaluate('$input', '$model_fast', workers=1).to_dict()"),
    Job("`evaluate --pred --html`, 100 labels", "gold100", 100_000, "evaluate $input --pred $input --html out.html", "evaluate('$input', pred='$input').to_dict()"),
    Job("`convert`, to CoNLL", "gold", 100_000, "convert $input -o out.conll", "write_documents(read_documents('$input'), 'out.conll')"),
    Job("`check`", "gold", 100_000, "check $input", "from namelore.formats.checkup import check_files; check_files(['$input'], ReadOptions())"),
    Job("`suggest`", "raw", 50_000, "suggest -m $model_fast --raw $input -n 200 -o out.jsonl", "write_documents(suggest('$model_fast', '$input', 200), 'out.jsonl')"),
    Job("`names build`", "names", 100_000, "names build $input -o out.lore", "build_index(['$input'], 'out.lore')"),
    Job("`names audit`", "names", 100_000, "names audit $input --data $some", "audit_lists(['$input'], data='$some')"),
    Job("`names guess`", "strings", 2_000, "names guess -m $model_geann $input", "import sys; guess(sys.argv[1:], '$model_geann')"),
    Job("`names mine`", "raw", 100_000, "names mine -m $model_fast --raw $input -o out.tsv --workers 1", "mine('$input', '$model_fast', output='out.tsv', workers=1)"),
    Job("`names wikipedia`", "dump", 1_000, "names wikipedia $input -o out.tsv --workers 1", "from namelore.harvest.wikipedia import *; write_wikipedia_names('$input', 'out.tsv', WikipediaSettings(workers=1))"),
    Job("`crawl`", "site", 50, "crawl $input --delay 0 -o out.jsonl", "from namelore.harvest.crawl import *; crawl('$input', 'out.jsonl', CrawlSettings(delay=0))"),
    Job("`serve`", "requests", 300, "serve -m $model_fast --edits out.sqlite --port $port", None),
    Job("`annotate`, to its first passage", "raw", 200_000, "annotate --raw $input -m $model_fast -o out.jsonl --port $port", None),
]  # fmt: skip


class Site(BaseHTTPRequestHandler):
    """Serves /PAGES/NUMBER."""

    def do_GET(self):
        place = re.fullmatch(r"/(\d+)/(\d+)", self.path)
        self.send_response(200 if place else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(made_up.web_page(int(place[2]), int(place[1])).encode() if place else b"")

    def log_message(self, *_):
        pass


@cache
def site_port():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def send_requests(port, path, bodies):
    """One after another, once the server is up."""
    connection, deadline = HTTPConnection("127.0.0.1", port), time.monotonic() + 120
    while connection.sock is None:
        try:
            connection.connect()
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
    for body in bodies:
        connection.request("POST", path, json.dumps(body), {"Authorization": f"Bearer {TOKEN}"})
        assert b'"entities"' in connection.getresponse().read()


class Bench:
    def __init__(self, work, encoder):
        self.work, self.scratch, self.encoder = work, work / "scratch", encoder
        self.record = work / "results.json"
        work.mkdir(parents=True, exist_ok=True)
        self.results = json.loads(self.record.read_text()) if self.record.exists() else {}

    def file(self, kind, size):
        path = self.work / f"{kind}-{size}{INPUTS[kind][0]}"
        if not path.exists():
            draft = self.work / "draft"
            if save := getattr(made_up, f"save_{kind}", None):
                save(size, draft)
            else:
                draft.write_text("".join(getattr(made_up, kind)(size)), encoding="utf-8")
            draft.rename(path)
        return path

    def __getitem__(self, name):
        """The value of a $name other than $input, which is made when it is first needed."""
        files = {"list": ("names", 20_000), "few": ("gold", 2000), "some": ("gold", 10_000), "wide": ("gold100", 10_000)}  # fmt: skip
        path = self.work / name
        if name in files:
            return self.file(*files[name])
        if name in CONFIGS:
            path.write_text(CONFIGS[name])
        elif name == "encoder":
            return self.encoder
        elif not path.exists():
            self.run(f"train {MODELS[name.removeprefix('model_')]} --names $list -o ${{input}}", path)
        return path

    def run(self, command, input, call=None, meanwhile=None):
        """Run a command, or else a call that gets any `input` words as its arguments."""
        values = {key: self[key] for key in Template(call or command).get_identifiers() if key != "input"}
        if call:
            code = Template(call).substitute(values, input=input)
            imports = "".join(f"from namelore import {name}\n" for name in re.findall(PUBLIC, call))
            arguments = ["-c", imports + code]
            arguments += shlex.split(input) if "argv" in call else []
        else:
            quoted = {key: shlex.quote(str(value)) for key, value in values.items()}
            input = shlex.quote(str(input)) if isinstance(input, Path) else input
            arguments = ["-m", "namelore", *shlex.split(Template(command).substitute(quoted, input=input))]
        rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        with (self.work / "notes.log").open("a") as notes:
            return measure(*arguments, meanwhile=meanwhile, cwd=self.scratch, stderr=notes)

    def time(self, job, size, call):
        if "$port" in (job.command or ""):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            command = job.command.replace("$port", str(port))
            if job.input == "requests":
                bodies = [{"text": text} for text, _ in islice(made_up.sentences(8), size)]
                return self.run(command, "", meanwhile=lambda: send_requests(port, "/tag", bodies))
            path = self.file(job.input, size)
            return self.run(command, path, meanwhile=lambda: send_requests(port, "/passage", [{}]))
        if job.input == "site":
            return self.run(job.command, f"http://127.0.0.1:{site_port()}/{size}/0", call)
        if job.input == "strings":
            return self.run(job.command, shlex.join(map(made_up.name, range(size))), call)
        return self.run(job.command, self.file(job.input, size), call)

    def usages(self, job, times, again):
        """For each size, the usage of the command and of the call. None is a run that failed or was stopped."""
        sizes, key = [max(job.large // 20, 1), times * job.large], f"{job.name} {times}"
        if again or key not in self.results:
            calls = [None] * bool(job.command) + [job.call] * bool(job.call)
            if job.name != "`train`, fast":
                self.attempt(job, sizes[0], calls[0])  # Compiles, on a new install.
            self.results[key] = [[self.attempt(job, size, call) for call in calls] for size in sizes]
            self.record.write_text(json.dumps(self.results))
        return self.results[key]

    def attempt(self, job, size, call):
        try:
            return self.time(job, size, call)
        except subprocess.CalledProcessError as error:
            print(
                f"{job.name} at {size:,}: exit {error.returncode}; see {self.work / 'notes.log'}",
                file=sys.stderr,
            )
            return None


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--work", type=Path, default=Path("benchmarks/runs/every-command"))
    options.add_argument("--only", default="", metavar="REGEX", help="the rows whose name has this")
    options.add_argument("--again", action="store_true", help="measure rows that are finished too")
    options.add_argument("--times", type=int, default=1, help="multiply the large inputs by this")
    options.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    given = options.parse_args()
    os.environ |= {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    os.environ["NAMELORE_TOKEN"] = TOKEN
    os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"]))
    fingerprint = of_namelore(Path(made_up.__file__), Path(__file__), given.encoder, without=())
    bench = Bench(given.work.resolve() / fingerprint, given.encoder)
    print(f"Each cell is the command / its Python call. Large is {20 * given.times} times small.\n")
    print("| Job | Large input | Small, s | Large, s | Small, MB | Large, MB |")
    print("|---" * 6 + "|")
    for job in (job for job in JOBS if re.search(given.only, job.name)):
        usages = bench.usages(job, given.times, given.again)
        cells = [
            " / ".join(f"{usage[part]:,.{digits}f}" if usage else "failed" for usage in pair)
            for part, digits in ((0, 1), (2, 0))
            for pair in usages
        ]
        print(
            f"| {job.name} | {given.times * job.large:,} {INPUTS[job.input][1]} | {' | '.join(cells)} |",
            flush=True,
        )
