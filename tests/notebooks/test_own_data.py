"""Notebook 19 on untidy tables, with only its settings changed, as a student would."""

import re
from base64 import b64decode

import nbformat
import numpy as np
import pandas as pd

from coursekit.course.lessons import Lesson, list_lessons, serialize_notebook
from coursekit.publishing.execution import execute_lessons
from coursekit.publishing.figure_formats import EXPORTS_MEDIA_TYPE

ROW_COUNT = 90
MARKUP_NAMES = ["<b>x</b>", "$a_b$", "=1+1"]
SETUP_CODE = """
import os, matplotlib
matplotlib.rcParams["svg.fonttype"] = "none"
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # Starting workers would take longer than the fits.
INITIAL_FILES = set(os.listdir())
"""
FILE_CHECK = "assert set(os.listdir()) - INITIAL_FILES == {'.cache'}"


def run_notebook(directory, *, repeat_count=1, **settings):
    """Run each cell `repeat_count` times, and return the Markdown, HTML and SVG outputs."""
    (lesson,) = (lesson for lesson in list_lessons() if lesson.number == "19")
    notebook = nbformat.reads(
        serialize_notebook(lesson.make_solution_copy()).decode(), as_version=4
    )
    for name, value in (settings | {"N_SPLITS": 2}).items():
        (cell,) = (c for c in notebook.cells if re.search(rf"(?m)^{name} = ", c.source))
        cell.source += f"\n{name} = {value!r}"
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    sources = [SETUP_CODE, *(s for s in sources for _ in range(repeat_count)), FILE_CHECK]
    notebook.cells = list(map(nbformat.v4.new_code_cell, sources))
    nbformat.write(notebook, directory / lesson.path.name)

    contents = {path: path.read_bytes() for path in directory.iterdir()}
    (execution,) = execute_lessons([Lesson(directory / lesson.path.name)], force=True)
    assert execution.failure is None
    assert {path: path.read_bytes() for path in directory.iterdir()} == contents

    outputs = [output for cell in execution.notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if "Warning" in output.get("text", "")]
    bundles = [output.get("data", {}) for output in outputs]
    texts = ["\n".join(b.get(kind, "") for b in bundles) for kind in ("text/markdown", "text/html")]
    exports = [bundle[EXPORTS_MEDIA_TYPE] for bundle in bundles if EXPORTS_MEDIA_TYPE in bundle]
    return *texts, "\n".join(b64decode(export["svg"]).decode() for export in exports)


def test_time_ordered_regression_from_french_csv(tmp_path):
    rng = np.random.default_rng(0)
    area = rng.uniform(20, 120, ROW_COUNT)
    price = 3 * area + rng.normal(0, 40, ROW_COUNT)
    table = pd.DataFrame(
        {
            "réf": [f"A{i}" for i in range(ROW_COUNT)],
            "jour": pd.date_range("2024-01-01", periods=ROW_COUNT).strftime("%d/%m/%Y"),
            "surface": area,
            "étage": np.r_[999, np.nan, np.nan, rng.integers(6, size=ROW_COUNT - 3)],
            "cave": rng.choice(["Oui", "oui", "non"], ROW_COUNT),
            "prix TTC": 1.2 * price,
            "prix": np.r_[price[:-4], [np.nan] * 4],
        }
    )
    path = tmp_path / "ventes.csv"
    untidy = pd.concat([table, table.head(3)]).sample(frac=1, random_state=0)
    untidy.to_csv(path, sep=";", decimal=",", encoding="cp1252", index=False)

    prose, tables, _ = run_notebook(
        tmp_path, PATH=str(path), TARGET="prix", TIME="jour", KEEP=["étage"]
    )
    assert "**regression** of `prix`. We use 86 of the 93 rows,\nand 3 of the 6" in prose
    for finding in ["missing in 4 rows", "3 rows equal", "identifier", "leak", "ridge, winsorised"]:
        assert finding in tables
    assert "missingindicator_étage" in tables
    risk, low, high = map(
        float,
        re.search(
            r"error of \*\*(\d+)\*\*.*?from (\d+) to (\d+)", prose.replace(",", ""), re.S
        ).groups(),
    )
    assert low < risk < high
    # The noise has variance 1,600. With the leak, the risk would be near 0; with no model, 9,000.
    assert 500 < risk < 5000


def test_grouped_classes_with_markup_names_and_repeated_cells(tmp_path):
    rng = np.random.default_rng(0)
    codes = np.resize([0, 0, 1, 2, 0, 1, 2], ROW_COUNT)
    table = pd.DataFrame(
        {
            "patient": np.arange(ROW_COUNT) // 3,
            "<b>x</b>": np.where(
                rng.random(ROW_COUNT) < 0.1, np.nan, codes + rng.normal(0, 0.6, ROW_COUNT)
            ),
            "=1+1": rng.choice(MARKUP_NAMES, ROW_COUNT),
            "$a_b$": ["seen once", *np.array(MARKUP_NAMES)[codes[1:]]],
        }
    )
    path, new_path = tmp_path / "patients.csv", tmp_path / "new.csv"
    table.to_csv(path, index=False)
    table.head(2).drop(columns="$a_b$").assign(**{"=1+1": "unseen"}).to_csv(new_path, index=False)

    settings = {"PATH": str(path), "NEW_PATH": str(new_path), "TARGET": "$a_b$", "GROUP": "patient"}
    prose, tables, figures = run_notebook(
        tmp_path, repeat_count=2, RARE_CLASSES="drop", DECISION_RULE="balanced", **settings
    )
    assert "**classification** of `$a_b$`. We use 89 of the 90 rows" in prose
    assert "has a Brier score of" in prose
    assert not any(name in re.sub("`.*?`", "", prose) for name in MARKUP_NAMES)
    assert "<b>x</b>" not in tables
    for name in ["&lt;b&gt;x&lt;/b&gt;", "$a_b$", "=1+1"]:
        assert f"P({name})" in tables
        assert f">{name}</text>" in figures
    # A label typeset as a formula leaves its source in a comment.
    assert not re.search(r"<!--.*a_b", figures)
