"""Links and templates in wikitext, found by scanning: a full parse would cost many times as much."""

import html
import re
import unicodedata
from urllib.parse import unquote

_UNPARSED = re.compile(
    r"<(?:!--.*?(?:-->|\Z)"
    r"|(nowiki|pre|math|chem|source|syntaxhighlight|score|timeline|hiero)(?:\s[^<>]*)?(?<!/)>"
    r"(?:(?!<\1).)*?</\1\s*>)",
    re.DOTALL | re.IGNORECASE,
)
_GAP = "\x7f"
_LINK = re.compile(r"\[\[([^\[\]{}<>|\n\x7f]+)(?:\|([^\[\]]*))?\]\]([^\W\d_]*)")
_TEMPLATE = re.compile(r"\{\{\s*+([^{}|\n]*+)(\s*+\|?[ \t]*\n?)")
_BREAK = re.compile(r"<br\b[^<>]*>", re.IGNORECASE)
_STYLE = re.compile(r"''+|</?[a-zA-Z][^<>]*>")
_NOT_TEXT = re.compile(r"[{}|\x7f]|<ref\b")
_CHARACTER = re.compile(r"&#?\w{1,9};")
_INVISIBLE = re.compile("[\u00ad\u200e\u200f\u202a-\u202e]")


def visible(wikitext: str) -> str:
    """Remove comments, and leave a gap where a tag's content is not wikitext."""
    return _UNPARSED.sub(lambda found: _GAP if found[1] else "", wikitext)


def links(wikitext: str) -> list[tuple[str, str, str]]:
    """Each link's target, text after the pipe, and the letters after it. Of nested links, the inner ones."""
    return _LINK.findall(wikitext)


def lead_templates(wikitext: str) -> list[tuple[str, bool]]:
    """The name of each template above the first heading, and whether it spreads over lines."""
    lead = wikitext.partition("\n==")[0]
    return [(name, "\n" in after) for name, after in _TEMPLATE.findall(lead)]


def page_title(target: str, capitalise: bool = True) -> str:
    """The title that MediaWiki would look up for a link's target. A `#section` stays on it."""
    title = _plain(unquote(target).replace("_", " ")).removeprefix(":").lstrip()
    first = title[:1].title()
    return first + title[1:] if capitalise and len(first) == 1 else title


def anchor_text(written: str) -> str:
    """What a reader sees of a link. Empty if it holds no letter, or only rendering would tell."""
    if _NOT_TEXT.search(written):
        return ""
    if "''" in written or "<" in written:
        written = _STYLE.sub("", _BREAK.sub(" ", written))
    text = _plain(written)
    return text if any(map(str.isalpha, text)) else ""


def _plain(text: str) -> str:
    if "&" in text:
        text = _CHARACTER.sub(lambda found: html.unescape(found[0]), text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())
