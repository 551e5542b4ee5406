import pytest

from coursekit.cli import main
from coursekit.course.cells import get_source
from coursekit.course.lessons import find_lessons
from coursekit.publishing.site import make_page


def test_page_shows_blank_exercise_and_folded_solution():
    (lesson,) = find_lessons(["00"])
    sources = [get_source(cell) for cell in make_page(lesson.read(), "00")["cells"]]
    folded = "\n".join(source for source in sources if source.startswith("<details>"))
    visible = "\n".join(source for source in sources if not source.startswith("<details>"))
    solution = "return np.mean((y - predicted) ** 2)"
    assert solution in folded
    assert "The answer is **c**" in folded
    assert "def mse(y, predicted):\n    raise NotImplementedError" in visible
    assert solution not in visible
    assert 'answer = "c"' not in visible


def test_user_page_stops_the_build(tmp_path, capsys):
    pytest.importorskip("myst_nb")
    (tmp_path / "index.html").write_text("mine")
    assert main(["site", "-o", str(tmp_path)]) == 1
    assert "already contains 'index.html'" in capsys.readouterr().err
    assert (tmp_path / "index.html").read_text() == "mine"
