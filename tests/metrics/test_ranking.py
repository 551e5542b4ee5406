"""The lectures' ranked lists, and edge cases of ties, weights and hulls."""

import numpy as np
from numpy.testing import assert_allclose
from pytest import approx

import coursekit as ck


def rank_signs(signs):
    return ck.rank([sign == "+" for sign in signs], -np.arange(len(signs)))


def test_lecture_ten_row_roc():
    ranking = rank_signs("++--+--+--")
    assert ranking.auc == 0.75
    assert ranking.counts()["tp"].tolist() == [0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]
    assert ranking.counts()["tn"].tolist() == [6, 6, 6, 5, 4, 4, 3, 2, 2, 1, 0]
    assert ranking.tpr_at([0, 0.2, 1 / 3, 1]).tolist() == [0.5, 0.5, 0.75, 1]
    assert ranking.three_point_average == approx((1 + 1 + 0.5) / 3)
    assert ranking.eleven_point_average == approx((6 * 1 + 2 * 0.6 + 3 * 0.5) / 11)


def test_lecture_thirty_row_auc_with_one_tie():
    scores = -np.arange(30)
    scores[7] = scores[6]
    y_true = [sign == "+" for sign in "++++++-+++++++-+----+---------"]
    assert ck.auc(y_true, scores) == 210.5 / 225


def test_lecture_lift_table():
    positives = [210, 120, 60, 40, 22, 18, 12, 7, 6, 5]
    y_true = np.concatenate([np.arange(1000) < count for count in positives])
    table = ck.rank(y_true, np.repeat(np.arange(10, 0, -1), 1000)).lift_table()
    assert_allclose(table["gain"] * 100, [42, 66, 78, 86, 90.4, 94, 96.4, 97.8, 99, 100])
    assert_allclose(table["positives"], positives)
    assert_allclose(table["bin_lift"], np.divide(positives, 50))
    assert_allclose(table["lift"], table["gain"] / table["share"])
    assert table["threshold"].tolist() == list(range(10, 0, -1))


def test_lecture_weighted_mailing_profit():
    households = [400, 99_600, 400, 299_600, 200, 599_800]
    ranking = ck.rank([1, 0] * 3, [3, 3, 2, 2, 1, 1], sample_weight=households)
    assert_allclose(ranking.lift([0, 0.1, 0.4, 1]), [4, 4, 2, 1])
    best = ranking.best_share(revenue=500, cost=1)
    assert (best.share, best.threshold, best.selected, best.profit) == (0.1, 3, 1e5, 1e5)
    assert ranking.best_share(revenue=5000, cost=1).share == 1
    assert ranking.best_share(revenue=250, cost=1).share == 0


def test_in_corpus_rescales_recall_only():
    ranking = rank_signs("++-+++++-+-" + "+" * 12 + "-" * 77)
    assert ranking.lift(0.1) == approx(4)
    search = ranking.in_corpus(40)
    assert (search.recall_at(10), search.precision_at(10)) == (0.2, 0.8)
    assert search.average_precision == approx(ranking.average_precision / 2)
    assert search.interpolated_precision([0.5, 0.51]).tolist() == [20 / 23, 0]
    assert search.f_curve().set_index("k").loc[10, "f"] == approx(0.32)
    assert (search.auc, search.gain(0.1)) == (ranking.auc, ranking.gain(0.1))


def test_cut_inside_tie_splits_positives_pro_rata():
    for y_true in ([1, 1, 0, 0], [0, 0, 1, 1]):
        ranking = ck.rank(y_true, [0.5] * 4)
        assert ranking.gain(0.5) == ranking.precision_at(1) == ranking.auc == 0.5
        assert_allclose(ranking.lift_table(3)["positives"], 2 / 3)
    assert ck.rank([1, 0, 0, 0], [1] * 4).average_precision == 0.25


def test_auc_below_half_is_not_inverted():
    assert ck.auc([0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1]) == 0


def test_zero_weight_row_has_no_threshold():
    ranking = ck.rank([0, 1, 0, 1], [0.9, 0.8, 0.6, 0.4], sample_weight=[0, 1.5, 1, 0.5])
    assert (ranking.auc, ranking.average_precision) == approx((0.75, 11 / 12))
    assert ranking.roc()["threshold"].tolist() == [np.inf, 0.8, 0.6, 0.4]


def test_cost_tie_selects_highest_threshold():
    assert rank_signs("+-+-").best_threshold(ck.Costs(fn=0.1, fp=0.1)).threshold == 0
    assert rank_signs("-+").best_threshold(ck.Costs(fn=1, fp=5)).threshold == np.inf


def test_average_auc_differs_from_pooled_auc():
    average = ck.average_roc([ck.rank([0, 1], [0.1, 0.2]), ck.rank([0, 1], [0.8, 0.9])])
    assert average.auc == 1
    assert average.roc()[["fpr", "tpr"]].to_numpy().tolist() == [[0, 0], [0, 1], [1, 1]]
    assert ck.auc([0, 1, 0, 1], [0.1, 0.2, 0.8, 0.9]) == 0.75


def test_single_fold_has_nan_std():
    average = ck.average_roc([rank_signs("+-+-")])
    assert average.auc == 0.75 and average.roc()["std"].isna().all()


def test_hull_mix_and_best_vertex():
    a, b = ck.Confusion(tp=40, fn=60, fp=5, tn=95), ck.Confusion(tp=90, fn=10, fp=55, tn=45)
    hull = ck.convex_hull({"A": a, "B": b, "poor": ck.Confusion(tp=50, fn=50, fp=30, tn=70)})
    assert hull.vertices["model"].tolist() == ["always negative", "A", "B", "always positive"]
    for mix in (hull.mix(fpr=0.15), hull.mix(tpr=0.5)):
        assert mix.vertices["model"].tolist() == ["A", "B"]
        assert_allclose([*mix.vertices["probability"], mix.fpr, mix.tpr], [0.8, 0.2, 0.15, 0.5])
    costs = ck.Costs(fn=1, fp=1)
    assert [hull.best(costs, prevalence=share).model for share in (0.3, 0.7)] == ["A", "B"]
    assert costs.slope(0.2) == hull.slope(costs, prevalence=0.2) == approx(4)


def test_mix_selects_dominant_end_of_vertical_or_horizontal_edge():
    hull = ck.convex_hull(rank_signs("++--+--+--"))
    assert (hull.mix(fpr=0).tpr, hull.mix(tpr=1).fpr) == approx((0.5, 4 / 6))
    assert (hull.mix(fpr=1).tpr, hull.mix(tpr=0).fpr) == (1, 0)


def test_hull_omits_collinear_duplicate_and_dominated_points():
    assert len(rank_signs("+-" * 1000).hull()) == 4
    points = {"a": (1, 4), "copy": (1, 4), "collinear": (2, 5), "b": (4, 7), "dominated": (5, 1)}
    models = {k: ck.Confusion(tp=y, fn=9 - y, fp=x, tn=9 - x) for k, (x, y) in points.items()}
    assert ck.convex_hull(models).vertices["model"][1:-1].tolist() == ["a", "b"]
