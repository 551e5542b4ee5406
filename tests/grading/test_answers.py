"""What passes in the student's notebook scores, and an accident costs only what it affects."""

import multiprocessing
import time

import psutil
import pytest
from IPython.utils.capture import capture_output
from nbformat.v4 import new_code_cell, new_notebook, new_output

import coursekit as ck
from coursekit.course.cells import get_source
from coursekit.course.exercises import Quiz, load_questions
from coursekit.course.lessons import list_lessons, serialize_notebook
from coursekit.course.provenance import add_stamp
from coursekit.grading import worker

FIRST, SECOND = list_lessons()[:2]
MSE = "00-mean-squared-error"
CHECK = f'ck.check("{MSE}", mse)'
QUIZZES = [question for question in load_questions("01").values() if isinstance(question, Quiz)]
RIGHT = "return np.mean((y - p) ** 2)"
USES_TWO = "return np.mean((y - p) ** two)"


def format_answer(body):
    return f"def mse(y, p):\n    {body}\n\n{CHECK}"


def get_lost_ids(student):
    return {key for key, result in student.results.items() if result.status != "right"}


@pytest.fixture
def mark_edited(tmp_path, write_solved, replace_cell, mark_paths):
    """Mark the first lesson, solved, after `sources` have replaced the cell of MSE."""

    def mark(*sources, edit_cells=None, **options):
        edit_cells = edit_cells or replace_cell(CHECK, *sources)
        write_solved(tmp_path / FIRST.path.name, FIRST, edit_cells)
        (student,) = mark_paths(tmp_path, **options)
        return student

    return mark


@pytest.fixture
def mark_custom(tmp_path, mark_paths):
    """Mark MSE in a notebook whose given cells are `given_sources`."""

    def mark(given_sources, *cells, **options):
        sources = ["import numpy as np\nimport coursekit as ck", *given_sources]
        notebook = new_notebook(cells=[*map(new_code_cell, sources)])
        add_stamp(notebook, is_solutions=False)["cells"] += cells
        (tmp_path / "work.ipynb").write_bytes(serialize_notebook(notebook))
        (student,) = mark_paths(tmp_path, **options)
        return student.results[MSE].status

    return mark


@pytest.fixture(params=["default", "spawn"])
def start_method(request, monkeypatch):
    if request.param == "spawn":
        context = multiprocessing.get_context("spawn")
        monkeypatch.setattr(worker.multiprocessing, "get_context", lambda: context)


@pytest.mark.parametrize(
    "sources",
    [
        ["from numpy import *", format_answer("return mean(square(y - p))")],
        ["from helper import *", format_answer(USES_TWO)],
        ["%run helper.py", format_answer(USES_TWO)],
        ["run helper.py", format_answer(USES_TWO)],
        ["%time two = 2", format_answer(USES_TWO)],
        ["%%capture output\ntwo = 2", format_answer(USES_TWO)],
        ["%%time\n%pwd\n%matplotlib inline\n" + format_answer(RIGHT)],
        ["%%writefile made.py\ntwo = 2", "from made import two", format_answer(USES_TWO)],
        ["def setup():\n    global two\n    two = 2", "setup()", format_answer(USES_TWO)],
        ["import sys\nsys.path.append('lib')\nfrom nested import two", format_answer(USES_TWO)],
        ["%cd lib", "from nested import two", format_answer(USES_TWO)],
        ["two = int(np.loadtxt('lib/two.txt'))", format_answer(USES_TWO)],
        ["exec('two = 2')", format_answer(USES_TWO)],
        ["import asyncio\ntwo = await asyncio.sleep(0, 2)", format_answer(USES_TWO)],
        ["two = 1", "two = 2", format_answer(USES_TWO), "two = 3"],
        ["two = 2", "two = undefined", format_answer(USES_TWO)],
        ["d = [1]\nalias = d", "alias[0] = 2", format_answer("return np.mean((y - p) ** d[0])")],
        ["np.two = 2", format_answer("return np.mean((y - p) ** np.two)")],
        ["import xml.dom\nimport xml.sax", format_answer(f"xml.dom, xml.sax; {RIGHT}")],
        [f"def mse(y, p):\n    {RIGHT}"],
        [f"def mse(y, p):\n    {RIGHT}\nprint(mse(1))\n{CHECK}"],
        [format_answer(RIGHT).replace("mse", "mine")],
        [f"from coursekit import check as c\nc(answer=lambda y, p: np.mean((y - p) ** 2), "
         f"exercise_id='{MSE}')"],
        [f"KEY = '{MSE}'", "def mine(y, p):\n    " + RIGHT, "ck.check(KEY, mine)"],
        ["while True: pass", "import os; os._exit(1)", "(", format_answer(RIGHT)],
        [f"def mse(y, p):\n    {RIGHT}\nif {CHECK}:\n    while True: pass"],
        ["%reset -f\nimport numpy as np, coursekit as ck", "exec('two = 2')",
         format_answer(USES_TWO)],
        ["ck.show_progress()\nexec('two = 2')", format_answer(USES_TWO)],
        ["x = '\\d' is 1", format_answer(RIGHT)],
    ],
    ids=lambda sources: sources[0][:30],
)  # fmt: skip
def test_passing_answer_scores(mark_edited, tmp_path, sources):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/two.txt").write_text("2")
    for name in ("helper.py", "lib/nested.py"):
        (tmp_path / name).write_text("two = 2")
    student = mark_edited(*sources)
    assert (get_lost_ids(student), student.problems) == (set(), [])


@pytest.mark.parametrize(
    ("sources", "lost_ids", "problem"),
    [
        ([format_answer("import os; os._exit(1)")], {MSE}, "crashed"),
        ([format_answer("raise SystemExit")], {MSE}, "SystemExit"),
        ([format_answer("raise KeyboardInterrupt")], {MSE}, "KeyboardInterrupt"),
        ([format_answer("return input()")], {MSE}, "EOFError"),
        ([format_answer("return (")], {MSE}, "syntax error"),
        (["def mse(y, p):\n    return (", CHECK], {MSE}, "syntax error"),
        (["two = 1 / 0", format_answer(USES_TWO)], {MSE}, "ZeroDivisionError"),
        ([], {MSE}, "deleted"),
        ([format_answer(RIGHT), format_answer("return 1")], set(), "2 copies"),
        ([CHECK, f"def mse(y, p):\n    {RIGHT}"], set(), "moved"),
        ([format_answer(USES_TWO), "two = one + 1", "one = 1"], set(), "moved"),
    ],
)
def test_accident_is_reported_and_costs_only_its_exercise(mark_edited, sources, lost_ids, problem):
    student = mark_edited(*sources)
    assert get_lost_ids(student) == lost_ids
    assert any(MSE in line and problem in line for line in student.problems)


def delete_imports(cells):
    cells[:] = [cell for cell in cells if "import numpy" not in get_source(cell)]


@pytest.mark.parametrize("edit_cells", [list.reverse, delete_imports])
def test_reordered_cells_and_deleted_imports_cost_nothing(mark_edited, edit_cells):
    student = mark_edited(edit_cells=edit_cells)
    assert get_lost_ids(student) == set()
    assert f"{MSE}: it needs a cell that was moved below it or deleted" in student.problems


def test_timeout_crash_and_fork_are_isolated(mark_edited, start_method):
    forks = "import os\ntwo = 2 + 0 * getattr(os, 'fork', int)()"
    attempts = [format_answer(body) for body in ("while True: pass", "os._exit(two)", USES_TWO)]
    student = mark_edited(forks, *attempts, timeout_seconds=2)
    assert get_lost_ids(student) == set()
    assert "timed out after 2 s" in student.problems[1]
    assert "crashed" in student.problems[2]


def test_libraries_are_imported_before_the_timeout_starts(mark_edited, start_method):
    is_loaded = "assert {'sklearn.ensemble', 'tornado.locale'} <= sys.modules.keys()"
    body = f"{is_loaded}; import tornado.locale; {RIGHT}"
    assert get_lost_ids(mark_edited("import sys", format_answer(body))) == set()


def test_memory_limit_stops_an_answer(mark_edited, monkeypatch):
    monkeypatch.setattr(worker, "MAX_MEMORY_BYTES", 2**29)
    body = "import time; block = b'x' * 2**29; time.sleep(60)"
    student = mark_edited(format_answer(body))
    assert get_lost_ids(student) == {MSE}
    assert "GiB of memory" in student.problems[0]


@pytest.mark.parametrize("ending", [RIGHT, "import os; os._exit(1)"])
def test_subprocesses_are_ended(mark_edited, tmp_path_factory, ending):
    log_path = tmp_path_factory.mktemp("log") / "pids"
    start_process = (
        "import subprocess, sys\n"
        "def start_process(is_detached):\n"
        "    command = [sys.executable, '-S', '-c', 'import time; time.sleep(100)']\n"
        "    process = subprocess.Popen(command, start_new_session=is_detached)\n"
        f"    print(process.pid, file=open({str(log_path)!r}, 'a'), flush=True)"
    )
    mark_edited(start_process, format_answer(f"start_process(0); start_process(1); {ending}"))
    pids = {int(pid) for pid in log_path.read_text().split()}
    assert len(pids) >= 2
    deadline = time.monotonic() + 30
    while any(
        process.pid in pids and process.info["status"] != psutil.STATUS_ZOMBIE
        for process in psutil.process_iter(["status"])
    ):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_workspace_is_never_modified(mark_edited, tmp_path):
    (tmp_path / "two.txt").write_text("2")
    helper_source = "open(__file__, 'a').write('# changed')"
    (tmp_path / "helper.py").write_text(helper_source)
    source = "import helper, os\ntwo = int(open('two.txt').read())\nos.remove('two.txt')"
    student = mark_edited(source, "exec('one = 1')", format_answer(f"helper, one; {USES_TWO}"))
    assert get_lost_ids(student) == set()
    assert {path.name for path in tmp_path.iterdir()} == {"two.txt", "helper.py", FIRST.path.name}
    assert (tmp_path / "helper.py").read_text() == helper_source


def test_install_commands_are_not_run(mark_edited):
    spy = "commands = []\nget_ipython().system = commands.append"
    body = "assert commands == ['echo']; " + RIGHT
    installs = "!pip install x\n%pip install x\n!echo"
    assert get_lost_ids(mark_edited(spy, installs, format_answer(body))) == set()


@pytest.mark.parametrize(
    ("given_sources", "body"),
    [
        (["one = 1", "two = one + one", "raise ValueError"], USES_TWO),
        (["def square(x):\n    return x**two", "two = 2"], "return np.mean(square(y - p))"),
        (["d = {}", "for key in 'ab':\n    d[key] = 1"], "return np.mean((y - p) ** len(d))"),
        (["d = [0]", "list.append(d, 0)"], "return np.mean((y - p) ** len(d))"),
        (["two = 2"], "return np.mean((y - p) ** eval('two'))"),
    ],
)
def test_answer_may_use_unchanged_lesson_cells(mark_custom, given_sources, body):
    assert mark_custom(given_sources, new_code_cell(format_answer(body))) == "right"


@pytest.mark.parametrize(("body", "status"), [(USES_TWO, "right"), ("return 1", "wrong")])
def test_unneeded_lesson_cells_are_not_run(mark_custom, tmp_path_factory, body, status):
    marker = tmp_path_factory.mktemp("marker") / "ran"
    given_sources = [f"open({str(marker)!r}, 'w')", "two = 2"]
    assert mark_custom(given_sources, new_code_cell(format_answer(body))) == status
    assert not marker.exists()


def test_lesson_cell_has_a_longer_timeout(mark_custom):
    given_sources = ["import time\ntwo = time.sleep(2.5) or 2"]
    cell = new_code_cell(format_answer(USES_TWO))
    assert mark_custom(given_sources, cell, timeout_seconds=2) == "right"


@pytest.mark.parametrize(("exponent", "status"), [("np.two", "right"), ("np.two + 1", "wrong")])
def test_saved_output_runs_the_lesson_but_earns_no_mark(mark_custom, monkeypatch, exponent, status):
    bundles = []
    monkeypatch.setattr("coursekit.course.feedback.display", lambda data, raw: bundles.append(data))
    with capture_output():
        ck.check(MSE, load_questions("00")[MSE].expected)
    cell = new_code_cell(
        format_answer(f"return np.mean((y - p) ** ({exponent}))"),
        outputs=[new_output("display_data", data=bundles[0])],
    )
    assert mark_custom(["np.two = 2"], cell) == status


@pytest.mark.parametrize("assignment", ["answer = b", "%time answer = 'z'", "answer = 'b"])
def test_quiz_does_not_inherit_the_previous_answer(tmp_path, mark_paths, assignment):
    first, second = QUIZZES[:2]
    sources = [
        f"import coursekit as ck\nanswer = {second.correct!r}\nck.quiz({first.id!r}, answer)",
        f"{assignment}\nck.quiz({second.id!r}, answer)",
    ]
    notebook = new_notebook(cells=[*map(new_code_cell, sources)])
    (tmp_path / "work.ipynb").write_bytes(serialize_notebook(notebook))
    (student,) = mark_paths(tmp_path, lessons=[SECOND])
    assert student.results[second.id].status in {"wrong", "error"}


def test_patched_library_does_not_reach_the_next_notebook(
    mark_edited, tmp_path, write_solved, replace_cell
):
    quiz = QUIZZES[0]
    source = f"ck.quiz({quiz.id!r}, getattr(np, 'two', {quiz.correct!r}))"
    write_solved(tmp_path / SECOND.path.name, SECOND, replace_cell(f'"{quiz.id}"', source))
    answer = format_answer("return np.mean((y - p) ** np.two)")
    assert get_lost_ids(mark_edited("np.two = 2", answer, lessons=[FIRST, SECOND])) == set()
