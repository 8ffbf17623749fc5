"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import pytest

import bayes_belief
import bayes_belief.filters.bayes

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_python_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    results = [doctest.testfile(f"docs/{page}.md", module_relative=False) for page in ("python", "docking")]
    results += [doctest.testmod(module) for module in (bayes_belief, bayes_belief.filters.bayes)]
    assert [(result.failed, result.attempted > 0) for result in results] == [(0, True)] * 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
