"""What a noisy LLM teacher costs: a stand-in on loopback answers from gold labels, and spoils a fifth of them.

python benchmarks/llm_teacher.py DATA [--corpus bc5cdr] [--seeds 3] [--spoilt 0]
"""

import json
import os
import random
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import corpora

import namelore

CALLS, BROKEN, LIMITED = 500, 0.05, 0.02


def spoilt(document, labels, share, draw):
    """The gold names. A spoilt one is left out, given another label, or given a wrong edge, equally often."""
    for entity in document.entities:
        text, label = entity.text, entity.label
        fault = draw.choice(["missed", "label", "edge"]) if draw.random() < share else None
        if fault == "label":
            label = draw.choice([other for other in labels if other != label])
        elif fault == "edge" and " " in text and draw.random() < 0.5:
            text = text.split(" ", 1)[1]
        elif fault == "edge":
            text = " ".join([text, *document.text[entity.end :].split()[:1]])
        if fault != "missed":
            yield {"text": text, "label": label}


def stand_in(gold, labels, share, seed, asked):
    """A server that counts in `asked` the passages of each call."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
            asked[text] += 1
            draw = random.Random(f"{seed} {text}")
            content = json.dumps({"entities": list(spoilt(gold[text], labels, share, draw))})
            if draw.random() < BROKEN:
                content = draw.choice([content[: len(content) // 2], "I cannot help with that."])
            body = json.dumps({"choices": [{"message": {"role": "assistant", "content": content}}]}).encode()
            self.send_response(429 if asked[text] == 1 and draw.random() < LIMITED else 200)
            self.send_header("retry-after", "1")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def run(gold, scored, share, seed):
    """The F1 of a model that the stand-in taught, and of one of the same passages' clean labels."""
    labels, asked = sorted({entity.label for each in gold.values() for entity in each.entities}), Counter()
    server = stand_in(gold, labels, share, seed, asked)
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        student = namelore.train(
            raw=list(map(namelore.Document, gold)), teacher=f"http://127.0.0.1:{server.server_port}/v1",
            teacher_model="stand-in", describe={label: label for label in labels}, teacher_calls=CALLS,
            seed=seed,
        )  # fmt: skip
    server.shutdown()
    clean = namelore.train([each for text, each in gold.items() if text in asked], seed=seed)
    scores = corpora.f1(student, scored), corpora.f1(clean, scored)
    calls = f"{len(asked)} of {len(gold)} passages in {asked.total()} requests"
    print(f"Seed {seed}: {calls}, F1 {scores[0]:.1f} against {scores[1]:.1f}", flush=True)
    return scores


def main():
    parser = corpora.parser(__doc__)
    parser.add_argument("--corpus", default="measure/crossner-politics", help="a folder of DATA")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--spoilt", type=float, default=0.2, help="the share of names")
    given = parser.parse_args()
    # CrossNER's training splits alone have fewer sentences than there are calls.
    splits = ["train", "dev"] if given.split == "test" and "crossner" in given.corpus else ["train"]
    gold = {each.text: each for split in splits for each in corpora.read(given.data, given.corpus, split)}
    gold = {text: each for text, each in gold.items() if len(text) <= 800}  # Each is then one passage.
    scored = corpora.read(given.data, given.corpus, given.split)
    taught, clean = zip(*(run(gold, scored, given.spoilt, seed) for seed in range(given.seeds)), strict=True)
    print(f"F1 from the stand-in: {corpora.spread(taught)}")
    print(f"F1 from those passages' clean labels: {corpora.spread(clean)}")
    print(f"Loss: {corpora.spread([best - own for own, best in zip(taught, clean, strict=True)])}")


if __name__ == "__main__":
    main()
