"""Every link of the manual leads to a file and a heading. Other sites are not asked."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from manual import PAGES, ROOT, name_of, tokens_of


def local_links(page):
    """Give the file and the anchor of each link and picture."""
    for block in tokens_of(page):
        for token in block.children or ():
            if token.type in ("link_open", "image"):
                address = urlsplit(token.attrs.get("href") or token.attrs["src"])
                if not address.scheme:
                    file = page.parent / unquote(address.path) if address.path else page
                    yield file.resolve(), address.fragment


def anchors(page):
    """Name the headings as GitHub does."""
    titles = [text.content for tag, text in pairwise(tokens_of(page)) if tag.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchors(file).count(anchor) != 1)
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    listed = {file for file, _ in local_links(readme)}
    assert [page for page in PAGES if page != readme and page.resolve() not in listed] == []
