"""Accepted input types, and the errors for invalid input."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import coursekit as ck

Y, SCORES, STRING_LABELS = [0, 1, 0, 1], [1, 2, 3, 4], ["sain", "malade", "sain", "malade"]
RANKING = ck.rank(Y, SCORES)
PROFITS = ck.Costs(tp=100, fn=0, fp=-1)
WEIGHTED = ck.rank(Y, SCORES, sample_weight=[1.5, 2, 2, 2])


@pytest.mark.parametrize(
    ("y_true", "pos_label"),
    [
        *[(pd.Series(Y).astype(t), None) for t in (bool, float, object, "Int8", "boolean")],
        *[
            (pd.Series(STRING_LABELS, dtype=t), "malade")
            for t in (object, "str", "string", "category")
        ],
        (pd.Categorical(STRING_LABELS, categories=["unused", "sain", "malade"]), "malade"),
        (pd.Categorical(Y), None),
        (pd.DataFrame({"y": STRING_LABELS}), "malade"),
        (np.array(STRING_LABELS), np.str_("malade")),
        *[(pl.Series(STRING_LABELS, dtype=t), "malade") for t in (pl.String, pl.Categorical)],
        (pl.DataFrame({"y": Y}), None),
        (pd.Series(map(Decimal, Y)), None),
        (tuple(STRING_LABELS), "malade"),
        ([-1, 1, -1, 1], None),
        ([1, 0, 1, 0], 0),
        ([2**60, 2**60 + 1] * 2, 2**60 + 1),
    ],
)
def test_accepted_label_types(y_true, pos_label):
    assert ck.auc(y_true, SCORES, pos_label=pos_label) == 0.75


@pytest.mark.parametrize(
    "scores",
    [
        *[pd.Series(SCORES).astype(t) for t in ("Int64", "Float32", object, "uint8")],
        pd.Categorical(SCORES, ordered=True),
        pd.Categorical([3, 2, 1, 0], [3, 2, 1, 0], ordered=True),
        pd.DataFrame({"grade": pd.Categorical(list("dcba"), list("edcba"), ordered=True)}),
        [Decimal(score) / 10 for score in SCORES],
        pl.Series(SCORES),
        pl.Series([Decimal(score) / 10 for score in SCORES]),
        pl.Series(list("dcba"), dtype=pl.Enum(list("dcba"))),
        np.array(SCORES)[:, None],
        np.arange(8.0)[::2],
        range(4),
        [False, False, False, True],
        np.array(SCORES) + 2**62,
        np.array(SCORES) - 2**62,
        np.array(SCORES, dtype=np.uint64) + 2**63,
        pd.Series(SCORES, dtype="Int64") + 2**62,
        [10**30 + score for score in SCORES],
        [-1, 2**63, 2**63 + 1, 2**63 + 2],
        [0.5, 2**60, 2**60 + 1, 2**60 + 2],
        [-1.7e308, -5e-324, 5e-324, 1.7e308],
        1 + np.finfo(float).eps * np.arange(4),
    ],
)
def test_accepted_score_types(scores):
    ranking = ck.rank(Y, scores)
    assert ranking.auc == ck.auc(Y, scores, sample_weight=[1] * 4) == 0.75
    assert ranking.best_threshold(ck.Costs(fn=1, fp=2)).cost == 1
    assert ranking.confusion(ranking.roc()["threshold"][1]).tp == 1
    assert ranking.best_share(revenue=3, cost=2).selected == 1
    assert ck.convex_hull(ranking).vertices["threshold"][1] == ranking.roc()["threshold"][1]


@pytest.mark.parametrize("grades", [[3, 2, 1], ["low", "high", "critical"]])
def test_ordered_categorical_score_uses_declared_order(grades):
    y_true = [0, 0, 1, 1]
    score = pd.Series(pd.Categorical.from_codes([0, 1, 1, 2], grades, ordered=True))
    ranking = ck.rank(y_true, score)
    assert ranking.auc == ck.delong_test(y_true, score, SCORES).auc_a == 0.875
    assert ranking.roc()["threshold"].tolist() == [np.inf, *grades[::-1]]
    for grade in grades:
        assert ranking.confusion(grade) == ck.Confusion.from_labels(y_true, score >= grade)
    costs = ck.Costs(fn=1, fp=5)
    assert ranking.best_threshold(costs).threshold == grades[2]
    assert ck.convex_hull(ranking).best(costs).threshold == grades[2]
    with pytest.raises(ck.InputError, match="Unknown threshold"):
        ranking.confusion(0.5)


def test_polars_and_decimal_inputs_match_pandas():
    y_true, y_pred = pl.Series(STRING_LABELS), pl.Series(STRING_LABELS[::-1])
    assert ck.Confusion.from_labels(y_true, y_pred) == ck.Confusion.from_labels(
        STRING_LABELS, STRING_LABELS[::-1]
    )
    assert ck.auc(Y, SCORES, sample_weight=[Decimal("1.5"), 2, 2, 2]) == WEIGHTED.auc
    assert RANKING.gain(Decimal("0.5")) == RANKING.gain(pl.Series([0.5]))[0] == 0.5
    assert RANKING.confusion(Decimal("2.5")) == RANKING.confusion(2.5)
    costs = ck.Costs.from_table(pd.DataFrame([[0, 1], [4, 0]], ["no", "yes"], ["no", "yes"]))
    probabilities = pl.DataFrame({"yes": [0.1, 0.3], "no": [0.9, 0.7]})
    assert costs.decide(probabilities).tolist() == ["no", "yes"]


def test_string_labels_require_pos_label():
    y_true, scores = ["malade", "malade", "sain", "sain"], [0.9, 0.8, 0.2, 0.1]
    with pytest.raises(ck.InputError, match=r"'malade', 'sain'.*pos_label"):
        ck.auc(y_true, scores)
    assert ck.auc(y_true, scores, pos_label="malade") == 1


@pytest.mark.parametrize("share", [0.125, np.float32(0.125), np.array(0.125)])
def test_share_below_one_row_is_interpolated(share):
    assert (RANKING.gain(share), RANKING.lift(share)) == (0.25, 2)


def test_negative_zero_ties_with_zero():
    ranking = ck.rank([0, 1, 1, 0], [-0.0, 0.0, -0.0, 0.0], sample_weight=[1] * 4)
    assert ranking.auc == ck.auc([0, 1], [-0.0, 0.0]) == ck.auc([1, 0], [-0.0, 0.0]) == 0.5
    assert str(ranking.roc()["threshold"].tolist()) == "[inf, 0.0]"


def test_float32_threshold_matches_numpy_comparison():
    scores = np.array([0.1, 0.7, 0.3, 0.9], dtype=np.float32)
    assert ck.rank(Y, scores).confusion(0.7) == ck.Confusion.from_labels(Y, scores >= 0.7)


@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_shares_no_memory_with_inputs_or_outputs(weighted):
    y_true, scores, weights = np.array(Y, dtype=bool), np.array(SCORES, dtype=float), np.ones(4)
    ranking = ck.rank(y_true, scores, sample_weight=weights if weighted else None)
    assert scores.tolist() == SCORES
    y_true[:], scores[:], weights[:] = True, 0, 9
    profits = ranking.profit_curve(revenue=1, cost=1)
    for table in (ranking.roc(), ranking.counts(), ranking.f_curve(), profits):
        table.iloc[:] = 0
        table.columns.name = "changed"
    pd.testing.assert_frame_equal(ranking.roc(), RANKING.roc())
    assert ranking.roc().columns.name is None
    assert (ranking.auc, ranking.gain(0.5)) == (0.75, 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ck.auc(STRING_LABELS, SCORES), "'sain', 'malade'.*pos_label"),
        (lambda: ck.auc([1, 2, 1, 2], SCORES), "pos_label"),
        (lambda: ck.auc(STRING_LABELS, SCORES, pos_label="Malade"), "not among.*'malade'"),
        (lambda: ck.auc([1, 1, 1], [1, 2, 3]), "one class only.*undefined"),
        (lambda: ck.auc([0.1, 0.2, 0.3, 0.4], Y), "labels come first"),
        (lambda: ck.auc(Y, STRING_LABELS), "must hold numbers"),
        (lambda: ck.auc(Y, pd.Categorical(SCORES)), "unordered categorical"),
        (
            lambda: ck.delong_test(Y, SCORES, pd.Categorical(STRING_LABELS)),
            "score_b is an unordered",
        ),
        (lambda: ck.auc(Y, pd.Categorical([1, 2, None, 3], ordered=True)), "1 missing"),
        (lambda: ck.auc(Y, SCORES[:3]), "y_true has 4, y_score has 3"),
        (lambda: ck.auc([], []), "empty"),
        (lambda: ck.auc(Y, None), "one value per row"),
        (lambda: ck.auc(Y, np.ones((4, 2))), r"predict_proba.*\[:, 1\]"),
        (lambda: ck.auc(Y, [[0.5, 0.5]] * 4), "predict_proba"),
        (lambda: ck.auc([0, 1, 1], [0.1, np.nan, 0.9]), "1 missing value, the first at position 1"),
        (lambda: ck.auc(Y, pd.array([1, 2, None, 4])), "1 missing.*position 2"),
        (lambda: ck.auc(Y, [1, 2, np.inf, 4]), "infinite"),
        (lambda: ck.auc(["a", np.nan, None, "b"], SCORES), "2 missing.*position 1"),
        (lambda: ck.auc(pd.Series(["a", "b", None, "b"]), SCORES), "1 missing.*position 2"),
        (lambda: ck.auc(pd.Categorical(["a", None, "a", None]), SCORES), "2 missing"),
        (lambda: ck.auc(pd.array([True, False, None, True]), SCORES), "1 missing"),
        (lambda: ck.auc(pd.Series(Y), pd.Series(SCORES)[::-1]), "different indexes"),
        (lambda: ck.auc(Y, SCORES, sample_weight=[1, -1, 1, 1]), "1 negative"),
        (lambda: ck.auc(Y, SCORES, sample_weight=Y), "0 for every row of one class"),
        (lambda: RANKING.gain(30), "30% as 0.3"),
        (lambda: RANKING.lift("30%"), "must hold numbers"),
        (lambda: RANKING.precision_at(5), "between 0 and 4"),
        (lambda: RANKING.lift_table(0), "bins"),
        (lambda: RANKING.in_corpus(1), "below n_positive=2"),
        (lambda: RANKING.confusion(np.nan), "one number"),
        (lambda: RANKING.best_threshold({"fn": 5}), "ck.Costs"),
        (lambda: RANKING.best_share(revenue=5, cost=-1), "cost must lie"),
        (lambda: RANKING.auc_interval("DeLong"), "Did you mean 'delong'"),
        (lambda: RANKING.auc_interval(level=95), "such as 0.95"),
        (lambda: WEIGHTED.auc_interval(), "hold integers"),
        (lambda: WEIGHTED.auc_interval("bootstrap"), "hold integers"),
        (lambda: ck.auc([0.2, 0.8, 0.2, 0.8], Y), "labels come first"),
        (lambda: RANKING.precision_at(0.3), "number of rows"),
        (lambda: RANKING.recall_at([2, 0.3]), "number of rows"),
        (lambda: RANKING.best_threshold(PROFITS), "benefit as a negative cost"),
        (lambda: ck.convex_hull(RANKING).best(PROFITS), "benefit as a negative cost"),
        (lambda: ck.delong_test(Y[:3], SCORES[:3], Y[:3]), "at least 2 rows"),
        (lambda: ck.delong_test(Y, RANKING, RANKING), "score_a must be a list"),
        (lambda: ck.average_roc(RANKING), "one ranking per fold"),
        (lambda: ck.average_roc([RANKING, ck.rank(Y, Y, pos_label=0)]), "positive classes differ"),
        (lambda: ck.convex_hull([RANKING.roc()]), "dict that names"),
        (lambda: ck.convex_hull(ck.Confusion(tp=1, fn=1, fp=0, tn=0)), "both classes"),
        (lambda: ck.convex_hull(RANKING).mix(), "either fpr= or tpr="),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    with pytest.raises(ck.InputError, match=message):
        call()


def test_auc_imports_no_heavy_dependency():
    code = "import sys, coursekit; coursekit.auc([0, 1], [0, 1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "matplotlib", "scipy"} & set(loaded)
