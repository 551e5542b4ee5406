"""Grading the answers in one notebook, by running as much of it as they need.

There are three stages, and an answer that is right skips the later ones:

1. its check, and the statements that define the names it reads;
2. also the imports, and everything that the student wrote or changed;
3. also more of the lesson's own code: all of it, if the saved output says that the answer passed.

Each stage starts from an empty namespace and continues after a failed statement.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ..course.exercises import GradeResult, Question
from .notebooks import SubmittedNotebook
from .script import build_steps, find_definitions, find_dependencies
from .worker import GradingWorker, WorkerStoppedError

# A lesson's own cell may fit hundreds of models.
LESSON_TIMEOUT_FACTOR = 30
_STATUS_RANK = {"right": 0, "wrong": 1, "error": 2, "unanswered": 3}
_UNDEFINED_NAME = re.compile(r"name '(\w+)' is not defined")


@dataclass
class Answer:
    """The best result of each check of one question, by step index, and notes for the report."""

    results: dict[int, GradeResult] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> str | None:
        return select_best_result(self.results.values()).status if self.results else None


def select_best_result(results: Iterable[GradeResult]) -> GradeResult:
    default = GradeResult("unanswered", "Not found.")
    return min(results, key=lambda result: _STATUS_RANK[result.status], default=default)


class NotebookGrader:
    """Runs one notebook in `worker`, to grade its answers to `questions`."""

    def __init__(
        self,
        notebook: SubmittedNotebook,
        questions: Mapping[str, Question],
        worker: GradingWorker,
        timeout_seconds: float,
    ) -> None:
        self._notebook, self._worker, self._timeout_seconds = notebook, worker, timeout_seconds
        self._steps = build_steps(notebook, questions)
        self._check_indices = {
            key: [i for i, step in enumerate(self._steps) if key in step.statement.quoted_words]
            for key in questions
        }
        self._answers = {key: Answer() for key in questions}
        self._errors: dict[int, str] = {}
        # The steps that stopped the worker, which are never run again.
        self._fatal_indices: set[int] = set()

    def grade_answers(self) -> dict[str, Answer]:
        steps, keys = self._steps, [key for key, found in self._check_indices.items() if found]
        was_tainted = self._worker.is_tainted
        indices = self._select_dependencies(keys)
        self._run_stage(indices, keys)

        keys = [key for key in keys if self._is_pending(key)]
        student_indices = {i for i in range(len(steps)) if self._is_student_code(i, keys)}
        imports = {index for index, step in enumerate(steps) if step.statement.is_import}
        # An earlier notebook may have patched a library, which this one's kernel never saw.
        needs_restart = was_tainted and not all(map(self._has_saved_failure, keys))
        if needs_restart:
            self._worker.stop()
        # An import may be needed only for its side effect, as `sklearn.experimental` is.
        has_error = any(self._answers[key].status == "error" for key in keys)
        if needs_restart or student_indices - indices or (has_error and imports - indices):
            self._run_stage(self._select_dependencies(keys) | student_indices | imports, keys)

        extra = {key: self._select_lesson_code(key) for key in keys if self._is_pending(key)}
        keys = [key for key, found in extra.items() if found]
        indices = self._select_dependencies(keys) | student_indices | imports
        self._run_stage(indices.union(*extra.values()), keys)

        for key, answer in self._answers.items():
            if answer.status != "right":
                answer.notes += self._describe_failures(key)
        return self._answers

    def _select_dependencies(self, keys: Iterable[str]) -> set[int]:
        roots = [index for key in keys for index in self._check_indices[key]]
        wildcards = {i for i, step in enumerate(self._steps) if step.statement.binds_unknown_names}
        return find_dependencies(self._steps, roots) | wildcards

    def _is_student_code(self, index: int, keys: Collection[str]) -> bool:
        """Whether the student wrote the step, and it is not the check of a settled question."""
        checked_keys = self._get_checked_keys(index)
        is_settled = bool(checked_keys) and checked_keys.isdisjoint(keys)
        return not self._steps[index].is_given and not is_settled

    def _get_checked_keys(self, index: int) -> frozenset[str]:
        return self._steps[index].statement.quoted_words.intersection(self._answers)

    def _get_saved_statuses(self, key: str) -> set[str]:
        cells = (self._steps[index].cell for index in self._check_indices[key])
        return {status for cell in cells for status in cell.saved_statuses}

    def _has_saved_failure(self, key: str) -> bool:
        statuses = self._get_saved_statuses(key)
        return bool(statuses) and "right" not in statuses

    def _is_pending(self, key: str) -> bool:
        """Whether the student attempted the question, and running more could change its mark."""
        status, indices = self._answers[key].status, self._check_indices[key]
        if status == "right" or self._fatal_indices.issuperset(indices):
            return False
        return status != "unanswered" or not all(self._steps[i].is_given for i in indices)

    def _select_lesson_code(self, key: str) -> set[int]:
        """Return the further steps above the check that the answer may depend on.

        Saved outputs earn no mark, but they tell whether the whole lesson is worth running.
        """
        steps, end = self._steps, self._check_indices[key][-1]
        if statuses := self._get_saved_statuses(key):
            return set(range(end)) if "right" in statuses else set()
        known = self._select_dependencies([key])
        # A name read through `eval` or `%run -i` shows only in the error.
        details = " ".join(result.detail for result in self._answers[key].results.values())
        names = _UNDEFINED_NAME.findall(details)
        roots = [index for name in names for index in find_definitions(steps, name, end)]
        # A statement such as `shuffle(rows)` may change a lesson's variable in place.
        given = (steps[index].statement for index in known if steps[index].is_given)
        variables = {name for s in given if not s.is_import for name in s.binds}
        mutators = {
            index
            for index, step in enumerate(steps[:end])
            if not step.statement.is_declaration and step.statement.reads & variables
        }
        functions = {i for i in range(end) if steps[i].statement.source.startswith("def ")}
        found = find_dependencies(steps, roots) | mutators
        return found | functions if found - known else set()

    def _run_stage(self, indices: set[int], keys: list[str]) -> None:
        """Run `indices`, and start again without any step that stops the worker."""
        while keys := [key for key in keys if self._answers[key].status != "right"]:
            try:
                self._worker.reset(self._notebook.path.parent)
                return self._run_steps(sorted(indices - self._fatal_indices), keys)
            except _FatalStepError:
                continue

    def _run_steps(self, indices: list[int], keys: list[str]) -> None:
        """Run `indices` in order, then repeat the failed cells for as long as that helps."""
        self._errors = {index: self._errors[index] for index in self._fatal_indices}
        is_retry, previous_count = False, len(indices) + 1
        while indices:
            failed = [index for index in indices if not self._run_step(index, keys, is_retry)]
            is_done = all(self._answers[key].status == "right" for key in keys)
            if is_done or len(failed) >= previous_count:
                return
            cell_numbers = {self._steps[index].cell.number for index in failed}
            indices = [i for i in indices if self._steps[i].cell.number in cell_numbers]
            is_retry, previous_count = True, len(failed)

    def _run_step(self, index: int, keys: list[str], is_retry: bool) -> bool:
        """Run one step and record its results. Return whether it ran without an error."""
        step, checked_keys = self._steps[index], self._get_checked_keys(index)
        results: list[tuple[str, GradeResult]] = []
        error = self._find_failed_argument(index) if checked_keys else None
        if error is None:
            factor = LESSON_TIMEOUT_FACTOR if step.is_given and not checked_keys else 1
            self._worker.is_tainted |= not (checked_keys or step.statement.is_declaration)
            try:
                results, error = self._worker.run(
                    step.statement, keys, factor * self._timeout_seconds
                )
            except WorkerStoppedError as stop:
                self._fatal_indices.add(index)
                error = str(stop)
            error = error and f"cell {step.cell.number}: {error}"
        self._errors.pop(index, None)
        if error:
            self._errors[index] = error
            failure = GradeResult("error", "The code failed.", error)
            results += [(key, failure) for key in checked_keys.intersection(keys)]
        for key, result in results:
            self._record_result(key, index, result, is_retry)
        if index in self._fatal_indices:
            raise _FatalStepError
        return not error and all(result.status != "error" for _, result in results)

    def _find_failed_argument(self, index: int) -> str | None:
        """After a failed `answer = b`, a check would see the previous quiz's `answer`."""
        for name in sorted(self._steps[index].statement.reads):
            for i in find_definitions(self._steps, name, index)[:1]:
                statement = self._steps[i].statement
                if i in self._errors and name in statement.binds and not statement.is_import:
                    return self._errors[i]
        return None

    def _record_result(self, key: str, index: int, result: GradeResult, is_retry: bool) -> None:
        answer = self._answers[key]
        previous = answer.results.get(index)
        # A later run has more of the notebook's state, so it supersedes an error.
        if previous is None or previous.status == "error":
            answer.results[index] = result
        else:
            answer.results[index] = select_best_result([result, previous])
        if is_retry and previous and previous.status == "error" != result.status:
            answer.notes.append("it needs a cell that was moved below it or deleted")

    def _describe_failures(self, key: str) -> list[str]:
        notes = []
        if self._answers[key].status == "error":
            indices = sorted(self._select_dependencies([key]) - {*self._check_indices[key]})
            reported = {result.detail for result in self._answers[key].results.values()}
            errors = [self._errors[index] for index in indices if index in self._errors]
            notes += [f"it needs {error}" for error in errors[:1] if error not in reported]
        if "right" in self._get_saved_statuses(key):
            notes.append("its saved output says right, but its saved code does not pass")
        return notes


class _FatalStepError(Exception):
    """A step stopped the worker, so the namespace of the stage is lost."""
