"""Confusion matrices and costs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import coursekit as ck

COSTS = ck.Costs(tp=-1, fn=100, fp=1, tn=0)
COUNTS = ck.Confusion(tp=150, fn=40, fp=60, tn=250)
GRADES = ["low", "mid", "high"]
GRADE_COSTS = pd.DataFrame([[0, 1, 2], [5, 0, 1], [20, 5, 0]], GRADES, GRADES)
GRADED = ck.Costs.from_table(GRADE_COSTS)
ZERO_ONE = ck.Costs.from_table(pd.DataFrame([[0, 1], [5, 0]], [0, 1], [0, 1]))
YES_NO = pd.DataFrame([[1, 0], [-1, 100]], index=["no", "yes"], columns=["yes", "no"])


def test_lecture_accuracy_and_cost():
    second = ck.Confusion(tp=250, fn=45, fp=5, tn=200)
    assert (COUNTS.accuracy, COUNTS.cost(COSTS)) == (0.8, 3910)
    assert (second.accuracy, second.cost(COSTS)) == (0.9, 4255)
    assert COSTS.threshold == 1 / 102


@pytest.mark.parametrize(
    ("tp", "fp", "expected"),
    [
        (63, 28, [0.63, 0.28, 0.69, 0.66, 0.675]),
        (77, 77, [0.77, 0.77, 0.50, 0.61, 0.50]),
        (24, 88, [0.24, 0.88, 0.21, 0.23, 0.18]),
        (76, 12, [0.76, 0.12, 0.86, 0.81, 0.82]),
    ],
)
def test_lecture_classifier_rates(tp, fp, expected):
    matrix = ck.Confusion(tp=tp, fn=100 - tp, fp=fp, tn=100 - fp)
    measures = [matrix.tpr, matrix.fpr, matrix.precision, matrix.f1, matrix.accuracy]
    assert_allclose(measures, expected, atol=0.005)
    assert matrix.peirce == approx((tp - fp) / 100)
    assert matrix.specificity == approx(1 - fp / 100)


def test_constant_negative_prediction_has_nan_precision():
    matrix = ck.Confusion.from_labels([1] * 3 + [0] * 97, [0] * 100)
    assert (matrix.accuracy, matrix.error_rate, matrix.recall, matrix.f1) == (0.97, 0.03, 0, 0)
    assert np.isnan(matrix.precision)
    assert np.isnan(matrix.per_class().loc[1, "precision"])


@pytest.mark.parametrize("costs_positive", [None, "yes", "no"])
@pytest.mark.parametrize("counts_positive", [None, "yes", "no"])
def test_costs_align_by_label(costs_positive, counts_positive):
    y_true = np.repeat(["yes", "yes", "no", "no"], [150, 40, 60, 250])
    y_pred = np.repeat(["yes", "no", "yes", "no"], [150, 40, 60, 250])
    costs = ck.Costs.from_table(YES_NO, pos_label=costs_positive)
    for matrix in (
        ck.Confusion.from_labels(y_true, y_pred, pos_label=counts_positive),
        ck.Confusion.from_table(pd.crosstab(y_true, y_pred), pos_label=counts_positive),
    ):
        assert matrix.cost(costs) == 3910


def test_integer_labels_are_not_positions():
    assert ck.Confusion.from_table(pd.crosstab(np.array([0, 1, 1]), np.array([0, 1, 0]))).fn == 1
    assert ZERO_ONE.fn == 5
    assert ZERO_ONE.decide(pd.DataFrame([[0.8, 0.2]], columns=np.array([0, 1]))).tolist() == [1]


def test_table_has_true_class_in_rows_and_positive_first():
    table = ck.Confusion.from_labels([0, 1, 1], [False, False, True]).table
    assert (table.index.name, table.columns.name) == ("true", "predicted")
    assert list(table.index) == [1, 0]
    assert_array_equal(table, [[1, 1], [0, 1]])


def test_absent_classes_have_zero_counts():
    from_crosstab = ck.Confusion.from_table(pd.crosstab(np.array(GRADES), np.array(["low"] * 3)))
    assert from_crosstab.cost(GRADED) == 25
    with_labels = ck.Confusion.from_labels(["low"], ["high"], labels=GRADES)
    assert (with_labels.labels, with_labels.cost(GRADED)) == (tuple(GRADES), 2)
    assert ck.Confusion.from_labels([0, 0], [1, 1]).fp == 2


def test_probabilities_align_by_label():
    probabilities = pd.DataFrame(
        np.random.default_rng(0).dirichlet([6, 1, 0.3], 50), columns=GRADES
    )
    expected = probabilities @ GRADE_COSTS
    shuffled = probabilities[["high", "low", "mid"]]
    costs = ck.Costs.from_table(GRADE_COSTS.iloc[[1, 2, 0], ::-1])
    assert_allclose(costs.expected(shuffled)[GRADES], expected)
    assert list(costs.decide(shuffled)) == list(expected.idxmin(axis=1))


def test_two_class_decisions_use_the_threshold():
    probability = np.array([0, COSTS.threshold - 1e-9, COSTS.threshold, 1])
    assert COSTS.decide(probability).tolist() == [False, False, True, True]
    assert COSTS.decide(0.3).tolist() == [True]
    table, expected = (
        pd.DataFrame({"no": 1 - probability, "yes": probability}),
        ["no", "no", "yes", "yes"],
    )
    assert ck.Costs.from_table(YES_NO, pos_label="yes").decide(table).tolist() == expected
    assert ck.Costs.from_table(YES_NO, pos_label="yes").decide(probability).tolist() == expected
    assert list(COSTS.expected(pd.Series(probability, list("abcd"))).index) == list("abcd")


def test_labels_are_escaped_in_html():
    html = ck.Confusion.from_labels(["<b>x</b>", "y"], ["y", "y"])._repr_html_()
    assert "&lt;b&gt;x" in html and "<b>" not in html


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ck.Confusion(tp=-1, fn=0, fp=0, tn=0), "tp must lie between"),
        (lambda: ck.Costs(fn="100", fp=1), "fn must be a finite number"),
        (lambda: ck.Costs(tp=5, fn=0, fp=1).threshold, "benefit as a negative cost"),
        (lambda: ck.Confusion.from_labels([0, 1], [0.2, 0.9]), "look like scores"),
        (lambda: ck.Confusion.from_labels(["no", "yes"], [0, 1]), "none in common"),
        (lambda: ck.Confusion.from_labels([0, 1], [0]), "numbers of rows differ"),
        (lambda: ck.Confusion.from_labels(["a", "b"], ["a", "a"]).tpr, "'a', 'b'.*pos_label"),
        (lambda: ck.Confusion.from_labels(GRADES, GRADES).tpr, "per_class"),
        (lambda: ck.Confusion.from_labels(GRADES, GRADES, pos_label="low"), "exactly two"),
        (lambda: ck.Confusion.from_labels(GRADES, GRADES, labels=["low"]), "lacks 'mid'"),
        (lambda: ck.Confusion.from_labels(GRADES, GRADES).cost(COSTS), "Costs.from_table"),
        (lambda: ck.Confusion.from_labels([0, 1], [0, 1]).cost(GRADED), "no class 1, 0"),
        (lambda: ck.Confusion.from_table(np.eye(2)), "must be a DataFrame"),
        (lambda: ck.Confusion.from_table(COUNTS.table.T), r"table\.T"),
        (
            lambda: ck.Confusion.from_table(pd.crosstab(YES_NO.no, YES_NO.no, margins=True)),
            "totals",
        ),
        (lambda: ck.Costs.from_table(GRADE_COSTS.iloc[:2]), "same classes"),
        (lambda: COUNTS.cost([[-1, 100], [1, 0]]), "ck.Costs"),
        (lambda: COUNTS.cost(ck.Costs.from_table(YES_NO)), "pos_label"),
        (lambda: COSTS.decide([[0.2, 0.8]]), "model.classes_"),
        (lambda: COSTS.decide([0.2, 1.8]), "between 0 and 1"),
        (lambda: GRADED.decide(pd.DataFrame([[0.2] * 3], columns=GRADES)), "sum to 1"),
        (lambda: COSTS.decide(pd.DataFrame(np.eye(3), columns=GRADES)), "Costs.from_table"),
        (lambda: GRADED.decide(pd.DataFrame(np.eye(2), columns=GRADES[:2])), "'high'"),
        (lambda: GRADED.decide(np.eye(3)), "columns=model.classes_"),
        (lambda: ZERO_ONE.decide(pd.DataFrame([[0.2, 0.8]])), "columns=model.classes_"),
        (lambda: ck.Confusion.from_table(pd.DataFrame([[150, 40], [60, 250]])), "index=classes"),
        (lambda: ck.Costs.from_table(pd.DataFrame([[-1, 100], [1, 0]])), "index=classes"),
        (lambda: ck.Confusion.from_table(COUNTS.table.rename_axis("y_pred")), r"table\.T"),
        (lambda: GRADED.decide([0.2, 0.3, 0.5]), "one column per class"),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    with pytest.raises(ck.InputError, match=message):
        call()
