"""What a noisy LLM teacher costs: a stand-in on loopback answers from gold labels, and spoils a fifth of them.

python benchmarks/llm_teacher.py DATA [--domain politics] [--seed 0]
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

SPOILT, BROKEN, LIMITED = 0.2, 0.05, 0.02


def spoilt(document, labels, draw):
    """The gold names. A spoilt one is left out, given another label, or given a wrong edge, equally often."""
    for entity in document.entities:
        text, label = entity.text, entity.label
        fault = draw.choice(["missed", "label", "edge"]) if draw.random() < SPOILT else None
        if fault == "label":
            label = draw.choice([other for other in labels if other != label])
        elif fault == "edge" and " " in text and draw.random() < 0.5:
            text = text.split(" ", 1)[1]
        elif fault == "edge":
            text = " ".join([text, *document.text[entity.end :].split()[:1]])
        if fault != "missed":
            yield {"text": text, "label": label}


def stand_in(gold, labels, seed, asked):
    """A server that counts in `asked` the passages of each call."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
            asked[text] += 1
            draw = random.Random(f"{seed} {text}")
            content = json.dumps({"entities": list(spoilt(gold[text], labels, draw))})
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


def main():
    parser = corpora.parser(__doc__)
    parser.add_argument("--domain", default="politics", help="of CrossNER")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    corpus = f"measure/crossner-{given.domain}"
    splits = ["train", "dev"] if given.split == "test" else ["train"]
    gold = {each.text: each for split in splits for each in corpora.read(given.data, corpus, split)}
    gold = {text: each for text, each in gold.items() if len(text) <= 800}  # Each is then one passage.
    labels = sorted({entity.label for each in gold.values() for entity in each.entities})
    raw, asked = list(map(namelore.Document, gold)), Counter()
    server = stand_in(gold, labels, given.seed, asked)
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        student = namelore.train(
            raw=raw, teacher=f"http://127.0.0.1:{server.server_port}/v1", teacher_model="stand-in",
            describe={label: label for label in labels}, teacher_calls=500, seed=given.seed,
        )  # fmt: skip
    server.shutdown()
    clean = namelore.train([each for text, each in gold.items() if text in asked], seed=given.seed)
    scored = corpora.read(given.data, corpus, given.split)
    print(f"{len(asked)} of {len(gold)} passages asked about, in {asked.total()} requests")
    print(f"F1 from the stand-in: {corpora.f1(student, scored):.1f}")
    print(f"F1 from those passages' clean labels: {corpora.f1(clean, scored):.1f}")


if __name__ == "__main__":
    main()
