"""AUC intervals and DeLong's test. The comparison with pROC is in test_references.py."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest

import coursekit as ck


def test_delong_interval_matches_hand_calculation():
    y_true, scores = [0, 0, 1, 0, 1, 1], np.arange(1, 7)
    small = ck.rank(y_true, scores).auc_interval()
    assert (small.auc, small.variance, small.high) == approx((8 / 9, 2 / 81, 1))
    large = ck.rank(np.tile(y_true, 20_000), np.tile(scores, 20_000)).auc_interval()
    assert (large.low, large.high) == approx((0.8871, 0.8907), abs=5e-5)


def test_bootstrap_is_seeded_and_stratified():
    ranking = ck.rank([1, 0, 1] + [0] * 40, -np.arange(43))
    first, same, other = (ranking.auc_interval("bootstrap", random_state=s) for s in (1, 1, 2))
    assert first == same != other
    assert 0.8 < first.low < first.high == 1


@pytest.mark.parametrize("make_state", [np.random.default_rng, np.random.RandomState])
def test_bootstrap_accepts_generators(make_state):
    ranking = ck.rank([0, 1] * 10, range(20))
    first, same = (ranking.auc_interval("bootstrap", random_state=make_state(0)) for _ in range(2))
    assert first == same


@pytest.mark.parametrize("method", ["delong", "bootstrap"])
@pytest.mark.parametrize("n_positive", [3, 50])
def test_separated_classes_get_clopper_pearson_interval(method, n_positive):
    y_true = np.arange(n_positive + 70) >= 70
    for scores, n_won in [(np.arange(len(y_true)), n_positive), (-np.arange(len(y_true)), 0)]:
        interval = ck.rank(y_true, scores).auc_interval(method, n_resamples=20)
        assert (interval.low, interval.high) == approx(binomtest(n_won, n_positive).proportion_ci())
        assert (interval.standard_error, interval.method) == (0, "binomial")


def test_constant_score_has_interval_of_positive_width():
    interval = ck.rank([0, 1] * 3, [7] * 6).auc_interval()
    assert (interval.low, interval.high) == approx((0.146, 0.854), abs=5e-4)


def test_one_discordant_pair_keeps_delong_interval():
    y_true = np.arange(200_000) >= 100_000
    y_true[[99_999, 100_000]] = True, False
    assert ck.rank(y_true, np.arange(len(y_true))).auc_interval().method == "delong"


def test_opposite_perfect_scores_get_sign_test():
    test = ck.delong_test([0, 0, 0, 1, 1, 1], range(6), range(6, 0, -1))
    assert (test.difference, test.p_value) == approx((1, binomtest(3, 3).pvalue))
    assert np.isnan(test.z)


def test_equivalent_scores_have_p_value_one():
    test = ck.delong_test([0, 0, 1, 0, 1, 1], range(6), np.exp(range(6)))
    assert (test.z, test.p_value) == (0, 1)
    assert test.low == -test.high < 0


@pytest.mark.parametrize("n_pairs", [3, 7, 30])
def test_zero_variance_p_value_is_consistent_with_interval(n_pairs):
    y_true, scores = np.tile([0, 1], n_pairs), np.arange(2 * n_pairs)
    # Swapping each pair shifts every placement equally, up to rounding.
    shifted = ck.delong_test(y_true, scores, scores ^ 1)
    assert shifted.standard_error == 0 and shifted.p_value > 0.7
    test = ck.delong_test(y_true, y_true, np.zeros(len(y_true)))
    at_p_value = ck.delong_test(y_true, y_true, np.zeros(len(y_true)), level=1 - test.p_value)
    assert at_p_value.low == approx(0, abs=1e-9)
