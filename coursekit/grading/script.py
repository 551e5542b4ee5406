"""A notebook as a sequence of steps, and the steps that an answer is known to depend on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ..course.exercises import Question, Quiz
from ..course.lessons import Lesson
from ..course.provenance import compute_cell_digest, get_code_sources, get_unstamped_lesson
from .notebooks import Cell, SubmittedNotebook
from .statements import Statement, parse_cell


@dataclass(frozen=True)
class Step:
    """A statement in its cell. `is_given` means that the student did not change the cell."""

    statement: Statement
    cell: Cell
    is_given: bool


def build_steps(notebook: SubmittedNotebook, questions: Mapping[str, Question]) -> list[Step]:
    """Return the notebook's steps, with the checks and the imports that were deleted from it."""
    given_digests = set(notebook.stamp.get("cells", "").split())
    lesson_imports: list[Statement] = []
    for lesson in notebook.lessons:
        digests, imports = _load_given_code(lesson)
        given_digests |= digests
        lesson_imports += imports
    steps = []
    for cell in notebook.cells or ():
        is_given = compute_cell_digest(cell.source) in given_digests
        steps += [Step(statement, cell, is_given) for statement in parse_cell(cell.source)]
    for question in questions.values():
        if not isinstance(question, Quiz):
            steps = _add_missing_checks(steps, question.id, question.function)
    bound_names = {name for step in steps for name in step.statement.binds}
    missing_imports = (s for s in dict.fromkeys(lesson_imports) if s.binds.isdisjoint(bound_names))
    return steps + [Step(statement, Cell(0, ""), True) for statement in missing_imports]


def find_dependencies(steps: Sequence[Step], check_indices: Iterable[int]) -> set[int]:
    """Return `check_indices`, and the indices of the steps that define the names they read."""
    visited: set[tuple[int, int]] = set()
    stack = [(index, index) for index in check_indices]
    while stack:
        if (item := stack.pop()) in visited:
            continue
        visited.add(item)
        index, caller_index = item
        statement = steps[index].statement
        # A function reads its globals when it is called, which is at the latest at the check.
        is_deferred = "def " in statement.source or "lambda" in statement.source
        for position in {index, caller_index} if is_deferred else {index}:
            for name in statement.reads:
                stack += [(i, caller_index) for i in find_definitions(steps, name, position)]
    return {index for index, _ in visited}


def find_definitions(steps: Sequence[Step], name: str, position: int) -> list[int]:
    """Return the steps that give `name` its value at `position`; if none, the first one below."""
    binders = [index for index, step in enumerate(steps) if name in step.statement.binds]
    above = [index for index in binders if index < position]
    nearest = above[-1:] or binders[:1]
    if nearest and steps[nearest[0]].statement.is_import:
        # `import a.b` and `import a.c` both count, and a call of `a.f()` does not modify `a`.
        return [index for index in above if steps[index].statement.is_import] or nearest
    start = above[-1] if above else 0
    modifiers = [i for i in range(start, position) if name in steps[i].statement.modifies]
    return above[-1:] + modifiers or nearest


@cache
def _load_given_code(lesson: Lesson) -> tuple[set[str], list[Statement]]:
    """Return the cell digests and the imports of `lesson`, in this version and in version 1.0."""
    sources = get_code_sources(lesson.make_student_copy())
    unstamped = get_unstamped_lesson(lesson.number)
    digests = {*map(compute_cell_digest, sources), *unstamped.get("cells", "").split()}
    cells = (parse_cell(s) for s in (unstamped.get("imports", ""), *sources) if "import " in s)
    return digests, [statement for cell in cells for statement in cell if statement.is_import]


def _add_missing_checks(steps: list[Step], exercise_id: str, name: str) -> list[Step]:
    """Insert a check after each version of the student's function that no step checks."""
    steps = list(steps)
    for index, end in reversed(list(_find_unchecked_versions(steps, exercise_id, name))):
        cell = steps[index].cell
        position = next((i for i in range(index, end) if steps[i].cell is not cell), end)
        (check,) = parse_cell(f"__import__('coursekit').check({exercise_id!r}, {name})")
        steps.insert(position, Step(check, cell, False))
    return steps


def _find_unchecked_versions(
    steps: list[Step], exercise_id: str, name: str
) -> Iterator[tuple[int, int]]:
    """Yield the index of each unchecked definition, and the index at which it is replaced."""
    versions = [
        index
        for index, step in enumerate(steps)
        if name in step.statement.binds or f"def {name}(" in step.statement.source
    ]
    for index, end in zip(versions, [*versions[1:], len(steps)], strict=False):
        # A check above the first definition was moved there.
        scope = (step.statement for step in steps[0 if index == versions[0] else index : end])
        is_checked = any(exercise_id in s.quoted_words and name in s.reads for s in scope)
        if not is_checked and not steps[index].is_given:
            yield index, end
