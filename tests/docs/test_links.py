"""Every relative link in the README and the docs leads to a file, and to a heading in it."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    """Returns the page's text without its code blocks."""
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors(page):
    """Returns the anchors that GitHub gives the page's headings."""
    counts = Counter(
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"(?m)^#+ (.*)", prose(page))
    )
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def links(page):
    """Yields each relative link as it is written, with the file and the anchor that it names."""
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        url = urlsplit(link)
        if not url.scheme:
            yield link, page.parent / unquote(url.path) if url.path else page, url.fragment


def broken_links(page):
    return [
        link
        for link, target, anchor in links(page)
        if not target.exists()
        or (anchor and target.suffix == ".md" and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {target for _, target, _ in links(index)}
    assert set(PAGES) - listed == {ROOT / "README.md", index}


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A run's `history`\n```sh\n# Comment\n```\n"
        "[`a`](#a-runs-history) [b](https://example.com/b) `[c](code)`\n"
        "[d](gone.md) [e](page.md#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "page.md#comment"]
