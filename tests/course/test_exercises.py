from collections import namedtuple
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.course import feedback
from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, find_question, require
from coursekit.course.values import values_match

DOUBLE = Exercise(
    id="99-double",
    function="double",
    cases=[(np.array([1.0, 2.0]),), (np.array([0.0, -3.0]),), (np.array([5.0, 7.0]),)],
    expected=lambda values: 2 * values,
    mistakes={"That is the square.": lambda values: values**2},
)
TABLE = pd.DataFrame({"a": [1, 2], "b": [3, 4]})


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (np.True_, True),
        (np.float32(1 / 3), 1 / 3),
        (Fraction(1, 3), 1 / 3),
        (1e-17, 0.0),
        (np.array([0.5]), 0.5),
        (float("inf"), np.inf),
        ([1, 2], np.array([1.0, 2.0])),
        (pd.Series([1, 2], index=[7, 3]), np.array([1.0, 2.0])),
        (np.array([[1], [2]]), [1, 2]),
        (pd.Series(["a", "b"], dtype="category"), ["a", "b"]),
        (np.str_("best"), "best"),
        ([0.5, [1, 2]], (0.5, np.array([1, 2]))),
        (pd.Series({"y": 2, "x": 1}), {"x": 1, "y": 2}),
        (namedtuple("Point", "y x")(2, 1), {"x": 1, "y": 2}),
        (TABLE[["b", "a"]].iloc[::-1], TABLE),
        (TABLE.to_numpy(), TABLE),
        (["b", "a"], {"a", "b"}),
    ],
)
def test_right_value_matches_in_any_type(answer, expected):
    assert values_match(answer, expected, 2e-5)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (0.333, 1 / 3),
        ("0.5", 0.5),
        (None, np.nan),
        (np.nan, 1.0),
        (0.0, 1e-5),
        (1.0, [1.0, 1.0]),
        ([1, 2, 3], (1, 2)),
        ([[1], [2, 3]], [1, 2]),
        (1 + 1j, 1.0),
        (print, 1.0),
        (pd.Series({"x": 2, "y": 1}), pd.Series({"y": 2, "x": 1})),
        ({"x": 1}, {"x": 1, "y": 2}),
        (["a", "a"], {"a", "b"}),
    ],
)
def test_wrong_value_fails_without_raising(answer, expected):
    assert not values_match(answer, expected, 2e-5)


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        (lambda v: v * v, "That is the square."),
        (lambda v: [2, 4], "one value whatever its input"),
        (lambda v: None, "`return`"),
        (lambda v: 2.002 * v, "within 1%"),
        (lambda v: 2 * abs(v), "2 of the 3"),
        ([2, 4], "Pass the function itself"),
        (lambda v: v.sum(), "a single value"),
    ],
)
def test_wrong_answer_gets_hint(answer, hint):
    result = DOUBLE.grade(answer)
    assert result.status == "wrong"
    assert hint in result.message


def test_exception_is_reported_with_call_and_source_line():
    def double(values):
        return [2 * values[0], 2 * values[1] + 0 / int(values[0])]

    result = DOUBLE.grade(double)
    assert result.status == "error"
    call, line, error = result.detail.splitlines()
    assert call == "double(values=[ 0., -3.])"
    assert "0 / int(values[0])" in line
    assert error.startswith("ZeroDivisionError")


def test_answer_cannot_mutate_cases():
    def double(values):
        values *= 2
        return values

    assert [DOUBLE.grade(double).status for _ in range(2)] == ["right", "right"]
    assert DOUBLE.cases[0][0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("answer", "status"),
    [(" B. ", "right"), ("(b)", "right"), ("a", "wrong"), ("ab", "wrong"), (..., "unanswered")],
)
def test_quiz_normalizes_letter(answer, status):
    assert Quiz("99-quiz", "b", {"a": "No.", "b": "Yes."}).grade(answer).status == status


def test_feedback_escapes_student_text(monkeypatch):
    shown = []
    monkeypatch.setattr(feedback, "display", lambda bundle, raw: shown.append(bundle))
    ck.check("00-mean-squared-error", lambda y, predicted: "<b>x</b>")
    assert "&lt;b&gt;x&lt;/b&gt;" in shown[0]["text/html"]
    assert "<b>x</b>" in shown[0]["text/plain"]


def test_unknown_id_and_swapped_arguments_raise():
    with pytest.raises(ck.InputError, match="Did you mean '00-skill'"):
        ck.check("00-skil", print)
    with pytest.raises(ck.InputError, match="id comes first"):
        ck.check(print, "00-skill")


def verify_sample(draw_sample):
    require(len(set(draw_sample(5))) == 5, "Draw without replacement.", "5 indices")
    return "No index is drawn twice."


def raise_not_implemented(row_count):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        (range, "right", "No index is drawn twice."),
        (lambda row_count: [0] * row_count, "wrong", "Draw without replacement."),
        (lambda row_count: None, "wrong", "`return`"),
        (lambda row_count: 1 / 0, "error", "stopped with an error"),
        (lambda row_count: 3, "error", "stopped with an error"),
        (raise_not_implemented, "unanswered", "`raise` line"),
        ([0, 1], "wrong", "Pass the function itself"),
    ],
)
def test_behavior_exercise_status(answer, status, message):
    result = BehaviorExercise("99-sample", "draw_sample", verify_sample, {}, []).grade(answer)
    assert result.status == status
    assert message in result.message


def test_check_is_true_only_for_a_right_answer():
    assert ck.check("00-mean-squared-error", lambda y, predicted: np.mean((y - predicted) ** 2))
    assert not ck.check("00-mean-squared-error", lambda y, predicted: 0)


def test_error_hint_explains_a_known_exception():
    result = find_question("10-forward").grade(lambda scores: scores["ca"])
    assert result.status == "error"
    assert "Sort the letters" in result.message
    assert "KeyError" in result.detail
