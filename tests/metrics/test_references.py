"""Agreement with pROC, ROCR and scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import coursekit as ck

R = json.loads((Path(__file__).parents[1] / "reference" / "proc_rocr.json").read_text())


@pytest.fixture(params=["untied", "tied", "coarse"])
def case(request):
    return R[request.param]


def test_auc_and_delong_interval_match_proc(case):
    ranking, proc = ck.rank(case["y"], case["a"]), case["proc"]
    interval = ranking.auc_interval(level=0.9)
    assert_allclose(ranking.auc, proc["auc"])
    assert_allclose(interval.variance, proc["variance"])
    assert_allclose([interval.low, interval.high], proc["delong_90"])


def test_paired_test_matches_proc(case):
    test, proc = ck.delong_test(case["y"], case["a"], case["b"]), case["proc"]
    assert_allclose([test.z, test.p_value], [proc["z"], proc["p_value"]])
    assert_allclose([test.low, test.high], proc["difference"])


def test_bootstrap_matches_proc_within_monte_carlo_error(case):
    interval = ck.rank(case["y"], case["a"]).auc_interval("bootstrap", n_resamples=10_000)
    # A 2.5% quantile of 10,000 draws varies by 0.027 standard errors, here and in R.
    tolerance = 0.16 * interval.standard_error
    assert_allclose([interval.low, interval.high], case["proc"]["bootstrap"], atol=tolerance)


def test_curves_match_rocr(case):
    ranking, rocr = ck.rank(case["y"], case["a"]), case["rocr"]
    for name in ("threshold", "fpr", "tpr"):
        assert_allclose(ranking.roc()[name][1:], rocr[name])
    for name in ("share", "lift"):
        assert_allclose(ranking.gain_curve()[name][1:], rocr[name])
    assert_allclose(ranking.precision_recall()["precision"], rocr["precision"])
    assert_allclose(ranking.f_curve(beta=2)["f"], rocr["f2"])
    assert_allclose(
        ranking.best_threshold(ck.Costs(fn=4, fp=1)).cost / ranking.n, min(rocr["cost"])
    )


def test_hull_and_cost_curve_match_rocr(case):
    ranking, rocr = ck.rank(case["y"], case["a"]), case["rocr"]
    for name in ("fpr", "tpr"):
        assert_allclose(ranking.hull()[name], rocr["hull"][name])
    actual, expected, grid = ranking.cost_curve(), rocr["cost_curve"], np.linspace(0, 1, 501)
    assert_allclose(
        np.interp(grid, actual["probability_cost"], actual["normalized_cost"]),
        np.interp(grid, expected["x"], expected["y"]),
        atol=1e-12,
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_matches_scikit_learn(case, weighted):
    data = case["y"], case["a"]
    weights = np.random.default_rng(0).random(len(case["y"])) if weighted else None
    ranking = ck.rank(*data, sample_weight=weights)
    curve = metrics.roc_curve(*data, sample_weight=weights, drop_intermediate=False)
    assert_allclose(ranking.roc()[["fpr", "tpr", "threshold"]].T, curve)
    assert_allclose(ranking.auc, metrics.roc_auc_score(*data, sample_weight=weights))
    expected = metrics.average_precision_score(*data, sample_weight=weights)
    assert_allclose(ranking.average_precision, expected)


def test_several_classes_match_scikit_learn():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.choice(["c", "a", "b"], (2, 200))
    matrix = ck.Confusion.from_labels(y_true, y_pred)
    assert_array_equal(matrix.table, metrics.confusion_matrix(y_true, y_pred))
    expected = metrics.precision_recall_fscore_support(y_true, y_pred, average=None)
    assert_allclose(matrix.per_class()[["precision", "recall", "f1", "rows"]].T, expected)
    assert_allclose(matrix.accuracy, metrics.accuracy_score(y_true, y_pred))
