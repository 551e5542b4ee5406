"""Invariants of every notebook: stored outputs, figures, claims and visible code."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

from coursekit.course.cells import CLAIM_TAG, get_source, get_tags, is_scaffolding
from coursekit.course.exercises import Quiz, load_questions
from coursekit.course.lessons import list_lessons, serialize_notebook
from coursekit.publishing.execution_cache import hash_code_cells
from coursekit.publishing.figures import list_figures
from coursekit.publishing.stored_outputs import DIGEST_KEY

NOTEBOOKS = list_lessons()
PLOTTING_LINE = re.compile(r"\b(plt|ck\.plots|fig|ax|axes|left|right)\.\w")

parametrize_notebooks = pytest.mark.parametrize("lesson", NOTEBOOKS, ids=lambda n: n.path.stem)
parametrize_lessons = pytest.mark.parametrize(
    "lesson", [item for item in NOTEBOOKS if not item.is_lab], ids=lambda n: n.path.stem
)


def list_code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def list_nodes(cell):
    return list(ast.walk(ast.parse(re.sub(r"(?m)^%.*", "", get_source(cell)))))


@parametrize_notebooks
def test_every_copy_is_a_valid_notebook(lesson):
    heading = f"# Lab {lesson.number[3:]}. " if lesson.is_lab else f"# {lesson.number}. "
    assert get_source(lesson.read()["cells"][0]).startswith(heading)
    for notebook in (lesson.read(), lesson.make_student_copy(), lesson.make_solution_copy()):
        nbformat.validate(nbformat.reads(serialize_notebook(notebook).decode(), as_version=4))


@parametrize_notebooks
def test_stored_outputs_are_current(lesson):
    notebook = lesson.read()
    advice = f"Run: coursekit refresh {lesson.number}"
    assert notebook["metadata"].get(DIGEST_KEY) == hash_code_cells(notebook), advice
    for cell in list_code_cells(notebook):
        is_hidden = cell["metadata"].get("jupyter", {}).get("source_hidden", False)
        assert is_hidden == is_scaffolding(cell), advice
        assert not [output for output in cell["outputs"] if output.get("name") == "stderr"]
    assert lesson.path.stat().st_size < 600_000


@parametrize_notebooks
def test_student_copy_has_no_assertion_or_feedback(lesson):
    cells = list_code_cells(lesson.make_student_copy())
    assert not [node for cell in cells for node in list_nodes(cell) if isinstance(node, ast.Assert)]
    assert "✓ Right" not in str(cells)
    assert any(cell["outputs"] for cell in cells)


@parametrize_notebooks
def test_claims_only_assert(lesson):
    claims = [cell for cell in lesson.read()["cells"] if CLAIM_TAG in get_tags(cell)]
    assert claims
    for cell in claims:
        assert any(isinstance(node, ast.Assert) for node in list_nodes(cell)), get_source(cell)
        assert not cell["outputs"], get_source(cell)
        # A claim that drew random numbers would change the outputs that follow it.
        assert not re.search(r"(?<![\w.])rng\b", get_source(cell)), get_source(cell)


@parametrize_lessons
def test_scaffolding_is_at_most_15_percent_of_visible_code(lesson):
    cells = list_code_cells(lesson.make_student_copy())
    lines = [
        line
        for cell in cells
        if not is_scaffolding(cell)
        for line in get_source(cell).splitlines()
        if line.strip()
    ]
    assert sum(bool(PLOTTING_LINE.search(line)) for line in lines) <= 0.15 * len(lines)
    for cell in filter(is_scaffolding, cells):
        assert get_source(cell).startswith("# "), "A collapsed cell shows its first line."


@parametrize_lessons
def test_every_figure_has_a_name_a_caption_and_alt_text(lesson):
    figures = {figure.cell_index: figure for figure in list_figures(lesson)}
    assert len({figure.name for figure in figures.values()}) == len(figures) > 0
    for index, cell in enumerate(lesson.read()["cells"]):
        images = [out for out in cell.get("outputs", []) if "image/png" in out.get("data", {})]
        assert len(images) == (index in figures), get_source(cell)
        if figure := figures.get(index):
            assert re.fullmatch(r"\d\d(-[a-z0-9]+)+", figure.name)
            assert figure.caption != figure.alt, figure.name
            assert min(len(figure.caption.split()), len(figure.alt.split())) >= 5, figure.name
            assert images[0]["metadata"]["image/png"]["alt"] == figure.alt


@parametrize_lessons
def test_lesson_has_a_scikit_learn_section_with_an_exercise(lesson):
    text = "\n".join(get_source(cell) for cell in lesson.read()["cells"])
    section = re.search(r"^## In scikit-learn\b.*?^## ", text, re.M | re.S)[0]
    questions = load_questions(lesson.number).values()
    assert any(f'"{q.id}"' in section for q in questions if not isinstance(q, Quiz))


@parametrize_notebooks
def test_links_resolve_to_notebooks(lesson):
    text = "\n".join(get_source(cell) for cell in lesson.read()["cells"])
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.(?:ipynb|md))", text)
    paths = {item.path.resolve() for item in list_lessons()}
    assert {(lesson.path.parent / target).resolve() for target in targets} <= paths


@parametrize_notebooks
def test_no_warning_is_silenced(lesson):
    code = "\n".join(map(get_source, list_code_cells(lesson.read())))
    assert not re.search(r"filterwarnings|simplefilter|catch_warnings|errstate|seterr", code)


@parametrize_notebooks
def test_defined_terms_are_in_the_glossary(lesson):
    glossary = (Path(__file__).parents[2] / "docs/glossary.md").read_text("utf-8").casefold()
    text = " ".join(" ".join(map(get_source, lesson.read()["cells"])).split()).casefold()
    for english, french in re.findall(r"\*\*([^*]+)\*\* \(\*([^*]+)\*", text):
        assert re.search(rf"\| {re.escape(french)} \| [^|]*{re.escape(english)}", glossary), english


def test_each_lab_is_linked_from_its_lesson():
    for lab in (item for item in NOTEBOOKS if item.is_lab):
        (lesson,) = (item for item in NOTEBOOKS if item.number == lab.number[3:])
        assert f"]({lab.relative_path})" in lesson.path.read_text("utf-8")
