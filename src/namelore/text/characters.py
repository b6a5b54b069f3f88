"""What each character is and what it folds to.

Saved models and indexes hold hashes of folded text, so a change to a kind or a fold raises RULES_VERSION.
"""

import threading
import unicodedata
import zlib

import numpy as np

from namelore.core.kernels import Array, Ints, kernel
from namelore.text.languages import SAME_AS, UNSPACED_SCRIPTS

RULES_VERSION = 2
"""Version 1 kept a footnote mark in its word, and gave a lone tatweel no letters."""

# Kinds. A letter's kind is its script: a number above NEUTRAL.
SPACE, NEWLINE, PARAGRAPH_MARK, HALF_SPACE, IGNORED, MARK, ALONE, NEUTRAL = range(1, 9)
CASELESS, LOWER, UPPER = range(3)

_FIXED_KINDS = {
    "\n": NEWLINE,
    "\x85": NEWLINE,
    "\u2028": NEWLINE,
    "\f": PARAGRAPH_MARK,
    "\u2029": PARAGRAPH_MARK,
    "\u200b": SPACE,
    "\u200c": HALF_SPACE,
    "\u02bc": ALONE,  # an apostrophe that Unicode counts as a letter
}
_FOLDS = {ord(variant): plain for plain, variants in SAME_AS.items() for variant in variants}

# TRAITS packs, from the low bits up: kind (24), case (2), length of the folded form (6), its place in FOLDED.
# Both are filled as characters are met; 0 is "not met yet".
TRAITS = np.zeros(0x110000, np.int64)
FOLDED = np.zeros(0x130000, np.int64)
_filled = 0
_filling = threading.Lock()


def fold(character: str) -> str:
    """The character without its case, its compatibility form and its regional variants."""
    decomposed = unicodedata.normalize("NFKD", character.translate(_FOLDS))
    plain = unicodedata.normalize("NFKD", decomposed.casefold()).translate(_FOLDS)
    return "".join(str(unicodedata.decimal(part, part)) for part in plain if not part.isspace())


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character in _FIXED_KINDS:
        return _FIXED_KINDS[character]
    if character.isspace() or category == "Cc":
        return SPACE
    if category == "Cf":
        return IGNORED
    if category[0] not in "LMN":
        return ALONE
    base = fold(character)[:1]
    if not base or unicodedata.category(base)[0] == "M":
        return MARK
    script = unicodedata.name(base, "CJK").split()[0]
    if script in UNSPACED_SCRIPTS:
        return ALONE
    if script == "MODIFIER" or not base.isalpha():
        return NEUTRAL
    return NEUTRAL + 1 + zlib.crc32(script.encode()) % 0xF00000


LATIN = _kind("a")


def _learn(code: int) -> None:
    global _filled
    character = chr(code)
    kind = _kind(character)
    folded = fold(character) if kind >= MARK else ""
    # Combining marks are negative, so that a key can ignore their order as Unicode does.
    FOLDED[_filled : _filled + len(folded)] = [
        -ord(c) if unicodedata.combining(c) else ord(c) for c in folded
    ]
    case = LOWER if character.islower() else UPPER if character.istitle() else CASELESS
    TRAITS[code] = kind | case << 24 | len(folded) << 26 | _filled << 32
    _filled += len(folded)


@kernel
def _next_unmet(codes: Array, traits: Ints, start: int) -> int:
    for at in range(start, len(codes)):
        if traits[codes[at]] == 0:
            return at
    return len(codes)


def code_points(text: str) -> Array:
    """The text as an array, with every character in it entered in TRAITS and FOLDED."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    at = 0
    while (at := _next_unmet(codes, TRAITS, at)) < len(codes):
        with _filling:
            if TRAITS[codes[at]] == 0:
                _learn(int(codes[at]))
    return codes


@kernel
def unpack(traits: int) -> tuple[int, int, int, int]:
    """A value of TRAITS as (kind, case, start in FOLDED, end in FOLDED)."""
    return traits & 0xFFFFFF, (traits >> 24) & 3, traits >> 32, (traits >> 32) + ((traits >> 26) & 63)
