"""The command runs the kernels as plain Python for a short text. That must change no result."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = r"""
import sys
import namelore

TEXTS = [
    "She takes WARFARIN for atrial fibrillation (AF). AF is common in Tromsø, says Dr. J. O'Hara-Li.",
    "They left Ruviburg for the Bank of Tosaburg and Mars.\n\nWe saw zorvex today.",
    "Ann Lee\tOslo\nBo Chan\tİzmir\n\n北京的 .NET 😀 کتاب\u200cها در تهران.او رفت",
]
for folder in [None, *sys.argv[1:]]:
    tagger = namelore.load(folder, explain=True)
    tagger.names.add("Tromsø", tagger.labels[0], id="T1")
    tagger.names.add("کتاب ها", "WORD")
    for document in tagger.tag_batch(TEXTS):
        print([(each.text, each.label, each.ids, round(each.score, 2)) for each in document.entities])
print("numba" in sys.modules)
"""


def test_plain_kernels_tag_as_compiled_ones_do():
    folders = [path.parent for path in sorted(Path(__file__).parent.glob("*/*/namelore.json"))]
    compiled, plain = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT, *folders],
            env=os.environ | {"NUMBA_DISABLE_JIT": switch},
            text=True,
        ).splitlines()
        for switch in "01"
    )
    assert (compiled.pop(), plain.pop()) == ("True", "False")
    assert plain == compiled and any("T1" in line for line in plain)


def test_reading_options_leave_a_short_text_to_plain_kernels(tmp_path):
    names = tmp_path / "shares.csv"
    names.write_text("Symbol,Security,Sector\nORV,Orvane Mills,Industrials\nKES,Kestrel Air,Travel\n")
    command = [sys.executable, "-X", "importtime", "-m", "namelore", "tag", "Orvane Mills rose."]
    command += ["--names", f"ORG={names}", "--name-column", "Security", "--id-column", "Symbol"]
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    assert '"ids":["ORV"]' in done.stdout and " numba" not in done.stderr
