"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = [page for page in PAGES if page.parent.name == "reference"]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_lecture_map_names_real_headings():
    text = (ROOT / "docs/lectures.md").read_text("utf-8")
    rows = re.findall(r"\| \[\d\d\]\(\.\./([^)]+)\) \| (.+) \|$", text, re.M)
    assert len(rows) > 100
    for path, named in rows:
        prose = (c.source for c in nbformat.read(ROOT / path, 4).cells if c.cell_type == "markdown")
        headings = re.findall(r"^#+ (.+)", "\n".join(prose), re.M)
        # Italics describe a place that has no heading.
        plain = {name for name in named.split("; ") if not name.startswith("*")}
        assert plain <= set(headings), path


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COURSEKIT_SLIDERS", "still")
    monkeypatch.setattr(plt, "show", plt.close)
    examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
    assert examples
    namespace = {}
    # The cluster has a test of its own.
    for example in (code for code in examples if "LocalCluster" not in code):
        exec(example, namespace)
    plt.close("all")
