"""Invariants of every exercise and quiz question of the course."""

import ast
import inspect
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coursekit.course.cells import get_source, get_tags, has_solution_marker
from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, load_questions
from coursekit.course.lessons import list_lessons

LESSONS = list_lessons()
QUESTIONS = [(lesson, q) for lesson in LESSONS for q in load_questions(lesson.number).values()]

parametrize_lessons = pytest.mark.parametrize("lesson", LESSONS, ids=lambda item: item.path.stem)


def parametrize_questions(*types):
    cases = [pytest.param(lesson, q, id=q.id) for lesson, q in QUESTIONS if isinstance(q, types)]
    return pytest.mark.parametrize(("lesson", "question"), cases)


@cache
def list_code(lesson, *, is_student=False):
    notebook = lesson.make_student_copy() if is_student else lesson.read()
    return [get_source(cell) for cell in notebook["cells"] if cell["cell_type"] == "code"]


def parse_statements(source):
    return ast.parse(re.sub(r"(?m)^%.*", "", source)).body


def load_answer(lesson, question, *, is_student=False):
    """Define the answer from the imports above it and from its own cell, up to the check."""
    statements = []
    for source in list_code(lesson, is_student=is_student):
        if f'"{question.id}"' in source:
            statements += parse_statements(source)
            break
        statements += [
            s for s in parse_statements(source) if isinstance(s, ast.Import | ast.ImportFrom)
        ]
    end = next(index for index, s in enumerate(statements) if question.id in ast.unparse(s))
    namespace = {}
    exec(compile(ast.Module(statements[:end], []), "<cell>", "exec"), namespace)
    return namespace[getattr(question, "function", "answer")]


@parametrize_questions(Exercise, BehaviorExercise, Quiz)
def test_solution_passes_and_blank_is_unanswered(lesson, question):
    result = question.grade(load_answer(lesson, question))
    assert result.status == "right", result
    assert question.grade(load_answer(lesson, question, is_student=True)).status == "unanswered"


def test_released_ids_keep_their_function_names():
    path = Path(__file__).with_name("released_exercise_ids.txt")
    current = {f"{q.id} {getattr(q, 'function', 'quiz')}" for _, q in QUESTIONS}
    assert set(path.read_text("utf-8").splitlines()) <= current


@parametrize_questions(Exercise, BehaviorExercise)
def test_each_known_mistake_gets_its_own_hint(lesson, question):
    assert len(question.mistakes) >= 2
    for hint, mistake in question.mistakes.items():
        result = question.grade(mistake)
        assert (result.status, result.message) == ("wrong", hint), result.detail


@parametrize_questions(BehaviorExercise)
def test_alternative_answers_pass(lesson, question):
    assert question.alternatives
    for alternative in question.alternatives:
        result = question.grade(alternative)
        assert result.status == "right", result


@parametrize_questions(BehaviorExercise)
def test_constant_fails_behavior_check(lesson, question):
    solution, results = load_answer(lesson, question), []

    def record_result(*arguments, **options):
        results.append(solution(*arguments, **options))
        return results[-1]

    question.grade(record_result)
    # An estimator or a splitter is a legitimate constant: it is what the exercise asks for.
    parts = results[0] if isinstance(results[0], tuple | list) else [results[0]]
    parts = results[0].values() if isinstance(results[0], dict) else parts
    is_data = not any(hasattr(part, "fit") or hasattr(part, "get_n_splits") for part in parts)
    for constant in [0.5, *[results[0]] * is_data]:
        assert question.grade(lambda *_, constant=constant, **__: constant).status != "right"


@parametrize_questions(Exercise)
def test_feedback_uses_the_students_parameter_names(lesson, question):
    parameters = inspect.signature(load_answer(lesson, question, is_student=True)).parameters
    assert list(inspect.signature(question.expected).parameters) == list(parameters)


@parametrize_questions(Exercise)
def test_constant_fails(lesson, question):
    assert len(question.cases) >= 3
    for case in question.cases:
        constant = question.expected(*case)
        assert question.grade(lambda *_, constant=constant: constant).status == "wrong"


@parametrize_questions(Exercise)
def test_right_answer_passes_in_other_types(lesson, question):
    def convert_value(value, convert_array):
        if isinstance(value, tuple):
            return [convert_value(part, convert_array) for part in value]
        array = np.asarray(value)
        is_numeric = array.dtype.kind in "biuf" and array.ndim <= 2
        return convert_array(np.atleast_1d(array)) if is_numeric else value

    for convert_array in (np.float32, np.ndarray.tolist, pd.DataFrame):
        result = question.grade(
            lambda *case, convert=convert_array: convert_value(question.expected(*case), convert)
        )
        assert result.status == "right", convert_array


@parametrize_questions(Quiz)
def test_every_choice_is_explained(lesson, question):
    sources = [get_source(cell) for cell in lesson.read()["cells"]]
    index = next(i for i, source in enumerate(sources) if f'"{question.id}"' in source)
    choices = re.findall(r"^- \*\*([a-e])\.\*\* ", sources[index - 1], re.M)
    assert len(choices) >= 3
    assert choices == list(question.why)
    assert len(set(question.why.values())) == len(choices)
    for letter, reason in question.why.items():
        result = question.grade(letter.upper())
        assert (result.status == "right", result.message) == (letter == question.correct, reason)


@parametrize_lessons
def test_minimum_question_counts(lesson):
    counts = Counter(type(question) for question in load_questions(lesson.number).values())
    if lesson.is_lab:
        assert counts[BehaviorExercise] >= 4
    else:
        assert counts[Exercise] + counts[BehaviorExercise] >= 4 - 2 * (lesson.number == "00") - (
            "15" <= lesson.number <= "19"
        )
        assert counts[Quiz] >= (1 if lesson.number == "00" else 2)


@parametrize_lessons
def test_notebook_asks_its_questions_in_order(lesson):
    ids = re.findall(r'ck\.(?:check|quiz)\("([^"]+)"', "\n".join(list_code(lesson)))
    assert ids == list(load_questions(lesson.number))
    assert all(re.fullmatch(rf"{lesson.number}(-[a-z0-9]+)+", key) for key in ids)


@parametrize_lessons
def test_no_given_cell_depends_on_an_answer(lesson):
    answer_names = {
        getattr(q, "function", "answer") for q in load_questions(lesson.number).values()
    }
    for cell in lesson.read()["cells"]:
        source = get_source(cell)
        if cell["cell_type"] != "code" or "claim" in get_tags(cell) or has_solution_marker(source):
            continue
        nodes = [node for statement in parse_statements(source) for node in ast.walk(statement)]
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        assert not names & answer_names, source
