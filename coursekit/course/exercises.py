"""Exercises and quiz questions, and how an answer to each is graded."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
lazy from joblib import parallel_config

from .._errors import InputError, format_values, require_choice
from .formatting import describe_error, describe_value
from .lessons import list_lessons
from .values import values_match

type Status = Literal["right", "wrong", "error", "unanswered"]
type Function = Callable[..., Any]


@dataclass(frozen=True)
class GradeResult:
    """`message` is the hint. `detail` holds code and values, to be shown verbatim."""

    status: Status
    message: str
    detail: str = ""


class WrongAnswerError(Exception):
    """Raised during grading, with the hint and optionally a detail as its arguments."""


def require(condition: object, hint: str, detail: str = "") -> None:
    """In a `verify` function, reject the answer with `hint` unless `condition` holds."""
    if not condition:
        raise WrongAnswerError(hint, detail)


_NO_RETURN_HINT = "Your function returns nothing. Does it end with `return`?"


@dataclass(frozen=True)
class Exercise:
    """A function for the student to write, checked by the values that it returns.

    Parameters
    ----------
    id : str
        The lesson's number and a name, such as "01-standard-error".
    function : str
        The name of the student's function.
    cases : sequence of tuple
        The arguments of each call.
    expected : callable
        Computes the right answer. Its parameters have the student's names.
    mistakes : mapping of str to callable
        Maps a hint to a function that makes the mistake which the hint names.
    tolerance : float, default 2e-5
        The relative tolerance on numbers.
    error_hints : mapping of exception type to str, optional
        The hint for an answer that raises that exception.

    Examples
    --------
    >>> double = Exercise("99-double", "double", [(1,), (3,)], lambda x: 2 * x,
    ...                   {"That is the square.": lambda x: x**2})
    >>> double.grade(lambda x: x * x).message
    'That is the square.'
    """

    id: str
    function: str
    cases: Sequence[tuple[Any, ...]]
    expected: Function
    mistakes: Mapping[str, Function]
    tolerance: float = 2e-5
    error_hints: Mapping[type[BaseException], str] = field(default_factory=dict)

    def grade(self, answer: object) -> GradeResult:
        """Call `answer` on each case, and return the status and the hint."""
        if not callable(answer):
            return _grade_non_callable(answer, self.function)
        results = []
        for case in self.cases:
            try:
                results.append(answer(*deepcopy(case)))
            except (Exception, SystemExit) as error:
                failure = _grade_exception(error, f"{self._describe_call(case)}\n")
                return replace(failure, message=self.error_hints.get(type(error), failure.message))
        matches = self._match_results(results, self.expected, self.tolerance)
        if all(matches):
            return GradeResult("right", f"All {len(matches)} test inputs give the right value.")
        case, result = self.cases[matches.index(False)], results[matches.index(False)]
        expected = self.expected(*deepcopy(case))
        detail = (
            f"{self._describe_call(case)}\nreturned  {describe_value(result)}\n"
            f"expected  {describe_value(expected)}"
        )
        hint = self._find_hint(results) or (
            "Your function returns a single value, where one value for each item is expected."
            if np.isscalar(result) and getattr(expected, "size", 1) > 1
            else f"{sum(matches)} of the {len(results)} test inputs give the right value. "
            "Work through this one by hand."
        )
        return GradeResult("wrong", hint, detail)

    def _find_hint(self, results: list[Any]) -> str | None:
        if all(result is None or result is ... for result in results):
            return _NO_RETURN_HINT
        for hint, mistake in self.mistakes.items():
            if all(self._match_results(results, mistake, self.tolerance)):
                return hint
        if all(values_match(result, results[0], 1e-12) for result in results):
            return (
                "Your function gives one value whatever its input. Compute it from the arguments."
            )
        if all(self._match_results(results, self.expected, 0.01)):
            return (
                "You are within 1%. Do not round, and look for a small error, such as n − 1 for n."
            )
        return None

    def _match_results(
        self, results: list[Any], reference: Function, tolerance: float
    ) -> list[bool]:
        return [
            values_match(result, reference(*deepcopy(case)), tolerance)
            for result, case in zip(results, self.cases, strict=True)
        ]

    def _describe_call(self, case: tuple[Any, ...]) -> str:
        pairs = zip(inspect.signature(self.expected).parameters, case, strict=False)
        arguments = ", ".join(f"{name}={describe_value(value)}" for name, value in pairs)
        return f"{self.function}({arguments})"


@dataclass(frozen=True)
class BehaviorExercise:
    """A function for the student to write, checked by what it does on data built to test it.

    Parameters
    ----------
    id : str
        The lesson's number and a name, such as "11-scaled-pipeline".
    function : str
        The name of the student's function.
    verify : callable
        Takes the student's function, runs it, and calls `require(condition, hint)` for each
        property of a sound answer. It returns a sentence that says what was verified.
    mistakes : mapping of str to callable
        Maps each hint to a function that must get it. Only the tests call these.
    alternatives : sequence of callable
        Right answers that differ from the notebook's solution. Only the tests call these.

    Examples
    --------
    >>> def verify_draw(draw):
    ...     require(len(set(draw(5))) == 5, "Draw without replacement.")
    ...     return "No index is drawn twice."
    >>> exercise = BehaviorExercise("99-draw", "draw", verify_draw, {}, [range])
    >>> exercise.grade(lambda n: [0] * n).message
    'Draw without replacement.'
    """

    id: str
    function: str
    verify: Callable[[Function], str]
    mistakes: Mapping[str, Function]
    alternatives: Sequence[Function]

    def grade(self, answer: object) -> GradeResult:
        """Run `verify` on `answer`, and return the status and the hint."""
        if not callable(answer):
            return _grade_non_callable(answer, self.function)

        def call_answer(*arguments: Any, **options: Any) -> Any:
            result = answer(*arguments, **options)
            require(result is not None and result is not ..., _NO_RETURN_HINT)
            return result

        try:
            # A recording estimator works only in this process, whatever `n_jobs` the answer sets.
            with parallel_config(backend="sequential"):
                return GradeResult("right", self.verify(call_answer))
        except WrongAnswerError as error:
            return GradeResult("wrong", *error.args)
        except (Exception, SystemExit) as error:
            return _grade_exception(error)


def _grade_non_callable(answer: object, function_name: str) -> GradeResult:
    if answer is None or answer is ...:
        return GradeResult("unanswered", f"Write the function `{function_name}`.")
    return GradeResult(
        "wrong",
        f"Pass the function itself, `{function_name}`, with no brackets after its name: "
        "the check calls it on several inputs.",
    )


def _grade_exception(error: BaseException, call: str = "") -> GradeResult:
    if isinstance(error, NotImplementedError) and not error.args:
        return GradeResult("unanswered", "Put your code in place of the `raise` line.")
    return GradeResult("error", "Your code stopped with an error.", call + describe_error(error))


@dataclass(frozen=True)
class Quiz:
    """A multiple-choice question.

    Parameters
    ----------
    id : str
        The lesson's number and a name.
    correct : str
        The letter of the right choice.
    why : mapping of str to str
        The explanation of every choice, by its letter.

    Examples
    --------
    >>> Quiz("99-quiz", "b", {"a": "No.", "b": "Yes."}).grade("B").status
    'right'
    """

    id: str
    correct: str
    why: Mapping[str, str]

    def grade(self, answer: object) -> GradeResult:
        """Return the status of the letter `answer`, and its explanation."""
        letters = format_values(self.why)
        choice = "" if answer is None or answer is ... else str(answer).strip(" ().").lower()
        if not choice:
            return GradeResult("unanswered", f"Set `answer` to one of {letters}.")
        if choice not in self.why:
            return GradeResult("wrong", f"Answer with a single letter: {letters}.")
        return GradeResult("right" if choice == self.correct else "wrong", self.why[choice])


type Question = Exercise | BehaviorExercise | Quiz


@cache
def load_questions(lesson_number: str) -> dict[str, Question]:
    """Return the questions by id, from `notebooks/checks/lesson_NN.py` or `lab_NN.py`."""
    digits = lesson_number.removeprefix("lab")
    kind = "lesson" if digits == lesson_number else "lab"
    module = f"coursekit.notebooks.checks.{kind}_{digits}"
    if not (digits.isdigit() and find_spec(module)):
        return {}
    return {question.id: question for question in import_module(module).QUESTIONS}


def find_question(question_id: str) -> Question:
    if not isinstance(question_id, str):
        raise InputError("The id comes first, in quotes, and your answer second.")
    questions = load_questions(question_id.partition("-")[0])
    all_ids = (key for lesson in list_lessons() for key in load_questions(lesson.number))
    require_choice(question_id, questions or all_ids, "exercise")
    return questions[question_id]
