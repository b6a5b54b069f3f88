"""The manual: its reference is that of today's code, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_reference_is_up_to_date_and_explains_every_option_and_setting():
    pytest.importorskip("torch")
    for path, text in runpy.run_path(str(ROOT / "scripts/build_reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run scripts/build_reference.py."
        if path.name != "python.md":
            assert re.findall(r"^\| (\S+) .*\|  \|$", text, re.MULTILINE) == [], (
                "Describe these in the source."
            )


def prose(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text(encoding="utf-8"))


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_to_a_file_and_a_heading():
    links = [
        (page, target, anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("src/**/*.md")]
        for target, anchor in re.findall(
            r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub("`.*?`", "", prose(page))
        )
    ]
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page, target, anchor in links
        if not (path := page.parent / target if target else page).exists()
        or (anchor and anchor not in anchors(path))
    ]
    assert links and broken == []
