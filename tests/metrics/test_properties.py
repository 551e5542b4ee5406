"""Invariants of rankings, checked against brute force on seeded random samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from pytest import approx

import coursekit as ck


@pytest.fixture(params=range(12))
def rng(request):
    return np.random.default_rng(request.param)


def make_sample(rng):
    y_true = np.append([0, 0, 1, 1], rng.random(rng.integers(400)) < rng.random()).astype(bool)
    return y_true, (rng.normal(size=len(y_true)) + y_true * rng.normal(1)).round(rng.integers(4))


def summarize_ranking(ranking):
    interval = ranking.auc_interval()
    numbers = [ranking.auc, ranking.average_precision, ranking.eleven_point_average, interval.low]
    tables = [ranking.roc(), ranking.hull(), ranking.f_curve(), ranking.lift_table(7)]
    return np.concatenate([numbers, *(np.ravel(t.drop(columns="threshold")) for t in tables)])


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "g", "i1", "i8"])
def test_auc_matches_pair_count(rng, dtype):
    y_true, scores = make_sample(rng)
    scores = scores.astype(dtype)
    high, low = scores[y_true, None], scores[~y_true]
    assert ck.auc(y_true, scores) == approx(np.mean((high > low) + (high == low) / 2))
    assert_array_equal(ck.rank(y_true, scores).roc()["threshold"][1:], np.unique(scores)[::-1])


def test_invariant_to_row_order_and_increasing_transforms(rng):
    y_true, scores = make_sample(rng)
    order, ranking = rng.permutation(len(y_true)), ck.rank(y_true, scores)
    assert_frame_equal(ck.rank(y_true[order], scores[order]).roc(), ranking.roc())
    for transformed in (np.exp(scores), scores - 50, (1000 * scores).round().astype(int) + 2**60):
        assert_array_equal(
            summarize_ranking(ck.rank(y_true, transformed)), summarize_ranking(ranking)
        )


def test_integer_weights_match_repeated_rows(rng):
    y_true, scores = make_sample(rng)
    counts = np.append([1] * 4, rng.integers(4, size=len(y_true) - 4))
    weighted = ck.rank(y_true, scores, sample_weight=counts)
    repeated = ck.rank(y_true.repeat(counts), scores.repeat(counts))
    assert_allclose(summarize_ranking(weighted), summarize_ranking(repeated), atol=1e-12)
    assert weighted.confusion(0.3) == repeated.confusion(0.3)
    first, second = (r.auc_interval("bootstrap", n_resamples=20) for r in (weighted, repeated))
    assert (first.low, first.high) == approx((second.low, second.high))


def test_auc_is_invariant_to_weight_scale(rng):
    y_true, scores = make_sample(rng)
    for scale in (1e-200, 0.1, 1e200):
        weights = np.full(len(y_true), scale)
        assert ck.auc(y_true, scores, sample_weight=weights) == approx(ck.auc(y_true, scores))


def test_best_threshold_minimizes_cost(rng):
    y_true, scores = make_sample(rng)
    ranking, costs = ck.rank(y_true, scores), ck.Costs(tp=-1, fn=rng.integers(9), fp=2, tn=0.5)
    matrices = {t: ck.Confusion.from_labels(y_true, scores >= t) for t in [np.inf, *scores]}
    best = ranking.best_threshold(costs)
    assert best.cost == min(matrix.cost(costs) for matrix in matrices.values())
    assert best.confusion == matrices[best.threshold]
    assert ck.convex_hull(ranking).best(costs).cost_per_row == approx(best.cost / len(y_true))


def test_hull_is_concave_and_dominates_each_curve(rng):
    rankings = {name: ck.rank(*make_sample(rng)) for name in "abc"}
    hull = ck.convex_hull(rankings)
    steps = hull.vertices[["fpr", "tpr"]].diff().dropna()
    assert (np.diff(np.arctan2(steps["tpr"], steps["fpr"])) < 0).all()
    upper_vertices = hull.vertices.drop_duplicates("fpr", keep="last")
    for curve in (ranking.roc() for ranking in rankings.values()):
        assert (
            np.interp(curve.fpr, upper_vertices.fpr, upper_vertices.tpr) >= curve.tpr - 1e-12
        ).all()
    for vertex in hull.vertices[1:-1].itertuples():
        matrix = rankings[vertex.model].confusion(vertex.threshold)
        assert (matrix.fpr, matrix.tpr) == (vertex.fpr, vertex.tpr)


def test_cost_curve_is_lower_envelope(rng):
    ranking = ck.rank(*make_sample(rng))
    roc, curve, grid = ranking.roc(), ranking.cost_curve(), np.linspace(0, 1, 41)
    expected = [((1 - roc.tpr) * x + roc.fpr * (1 - x)).min() for x in grid]
    actual = np.interp(grid, curve.probability_cost, curve.normalized_cost)
    assert_allclose(actual, expected, atol=1e-12)


def test_average_roc_matches_interpolated_folds(rng):
    folds = [ck.rank(*make_sample(rng)) for _ in range(4)]
    average, grid = ck.average_roc(folds), rng.random(50)
    curve = average.roc()
    assert np.trapezoid(curve.tpr, curve.fpr) == approx(np.mean([fold.auc for fold in folds]))
    tprs = [np.interp(grid, fold.roc().fpr, fold.roc().tpr) for fold in folds]
    assert_allclose(np.interp(grid, curve.fpr, curve.tpr), np.mean(tprs, axis=0))
    assert_allclose(average.tpr_at(grid), np.mean(tprs, axis=0))
    upper_points = curve.drop_duplicates("fpr", keep="last")
    expected_std = np.std([fold.tpr_at(upper_points.fpr) for fold in folds], axis=0, ddof=1)
    assert_allclose(upper_points["std"], expected_std, atol=1e-9)
