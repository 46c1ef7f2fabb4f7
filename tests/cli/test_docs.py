"""The manual's links lead somewhere, and the files that it names exist."""
import re

import pytest

from support import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^ *~~~.*?^ *~~~$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert not [f"{path.name}#{anchor}" for path, anchor in links(page)
                if not path.exists() or anchor and anchor not in anchors(path)]


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    """A name with capitals, such as nodes/NAME.c, stands for many."""
    folders = "core|docs|examples|graphs|gst-plugin|kernels|nodes|python|tests|tools"
    names = re.findall(rf"`((?:{folders})/[-a-z0-9_./]*)[` ]", prose(page))
    assert not [name for name in names if not (ROOT / name).exists()]


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {path for path, _ in links(ROOT / "README.md")}
