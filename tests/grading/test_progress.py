from bs4 import BeautifulSoup

import coursekit as ck
from coursekit.course.exercises import load_questions
from coursekit.course.lessons import list_lessons


def test_table_counts_and_links_each_lesson(tmp_path, write_solved, monkeypatch):
    first = list_lessons()[0]
    write_solved(tmp_path / first.relative_path, first)
    (tmp_path / ".coursekit.json").touch()
    (tmp_path / "labs").mkdir()
    (tmp_path / "a&amp;b.ipynb").touch()
    monkeypatch.chdir(tmp_path / "labs")
    bundles = []
    monkeypatch.setattr(
        "coursekit.grading.progress.display", lambda data, raw: bundles.append(data)
    )
    ck.show_progress()
    page = BeautifulSoup(bundles[0]["text/html"], "html.parser")
    rows = page.select("tbody tr")
    assert len(rows) == len(list_lessons())
    assert rows[0].a["href"] == f"../{first.relative_path}"
    counts = [int(cell.text) for cell in rows[0].select("td")[2:]]
    assert counts == [len(load_questions(first.number)), 0, 0, 0]
    assert "a&amp;b.ipynb is corrupt" in page.ul.text
