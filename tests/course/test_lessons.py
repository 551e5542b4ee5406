import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursekit import InputError
from coursekit.course.cells import get_source
from coursekit.course.lessons import Lesson, find_lessons


def make_lesson(directory, *cells, name="01_lesson"):
    path = directory / f"{name}.ipynb"
    nbformat.write(new_notebook(cells=[new_markdown_cell("# 01. A lesson"), *cells]), path)
    return Lesson(path)


def make_executed_cell(source, text, tags=()):
    outputs = [new_output("stream", name="stdout", text=text)]
    return new_code_cell(source, outputs=outputs, execution_count=7, metadata={"tags": list(tags)})


def test_student_copy_keeps_only_outputs_that_give_no_answer_away(tmp_path):
    lesson = make_lesson(
        tmp_path,
        make_executed_cell("assert SECRET", "", ["claim"]),
        make_executed_cell("print(1)", "public"),
        make_executed_cell("print(2)", "SECRET", ["answer"]),
        make_executed_cell("### BEGIN SOLUTION\nprint('SECRET')\n### END SOLUTION", "SECRET"),
        new_markdown_cell("Why?\n\n### BEGIN SOLUTION\nSECRET\n### END SOLUTION\n\nNext."),
    )
    cells = lesson.make_student_copy()["cells"]
    assert "SECRET" not in str(cells)
    assert "Run All Cells" in get_source(cells[0])
    assert (cells[1]["outputs"][0]["text"], cells[1]["execution_count"]) == (["public"], 1)
    assert get_source(cells[3]) == "# Write your code here."
    assert get_source(cells[4]).split("\n\n")[::2] == ["Why?", "Next."]
    solutions = lesson.make_solution_copy()["cells"]
    assert get_source(solutions[-1]) == "Why?\n\nSECRET\n\nNext."
    assert "assert" not in str(solutions)


@pytest.mark.parametrize("make_cell", [new_code_cell, new_markdown_cell])
@pytest.mark.parametrize(
    "source", ["### BEGIN SOLUTION\nx", "###begin solution\nx\n###end solution"]
)
def test_malformed_solution_region_raises(tmp_path, make_cell, source):
    with pytest.raises(InputError, match="cell 2: a solution needs"):
        make_lesson(tmp_path, make_cell(source)).make_student_copy()


def test_find_lessons_accepts_numbers_and_file_names():
    assert [lesson.number for lesson in find_lessons(["2", "10", "02_flexibility", "0"])] == [
        "02",
        "10",
        "00",
    ]
    with pytest.raises(InputError, match="Unknown lesson '99'"):
        find_lessons(["99"])
