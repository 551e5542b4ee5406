"""Checks for lab 07, a paired comparison of two scores."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import check_tuple, describe_result

SHAPE_HINT = "Return one probability for each row of `X_test`, in a one-dimensional array."
LABEL_HINT = "These are predicted labels. A ROC curve needs the probabilities."
CLASS_HINT = "This is the probability of a benign tumour. Malignant is coded as 0."
SCALING_HINT = "The model misses a feature with small values. Standardise the features."
LEAK_HINT = "A score depends on the other test rows. Fit the scaler on the training set only."


def verify_scores(score_malignancy: Function) -> str:
    for seed in (0, 1):
        rng = np.random.default_rng(seed)
        y = pd.Series(rng.integers(2, size=300))
        X = pd.DataFrame({"radius": rng.normal(size=300), "area": rng.normal(-2 * y) / 1000})
        scores = np.asarray(score_malignancy(X[:200], y[:200], X[200:]))
        require(scores.shape == (100,), SHAPE_HINT, describe_result(scores))
        require(len(np.unique(scores)) > 2, LABEL_HINT)
        require(((scores >= 0) & (scores <= 1)).all(), SHAPE_HINT)
        auc = roc_auc_score(y[200:] == 0, scores)
        require(auc > 0.25, CLASS_HINT)
        require(auc > 0.75, SCALING_HINT)
        subset_scores = score_malignancy(X[:200], y[:200], X[200:210])
        require(np.allclose(subset_scores, scores[:10], atol=0.01), LEAK_HINT)
    return "It gives the probability of malignancy, from the training set alone."


def score_tumours(X: Any, y: Any, X_test: Any, column: Any = 0, scale: bool = True) -> Any:
    model = make_pipeline(StandardScaler() if scale else None, LogisticRegression(alpha=0.3))
    return model.fit(X, y).predict_proba(X_test)[:, column]


def score_with_separate_scalers(X: Any, y: Any, X_test: Any) -> Any:
    return score_tumours(
        StandardScaler().fit_transform(X), y, StandardScaler().fit_transform(X_test)
    )


COUNT_HINT = "Return `resample_count` differences, one for each bootstrap sample."
REPLACEMENT_HINT = "Every difference is the same. Draw new rows each time, with replacement."
PAIRING_HINT = (
    "The differences vary too much. Draw as many rows as the test set has, and use the same "
    "rows for both scores."
)
SIGN_HINT = "The sign is wrong. Return the new AUC minus the old AUC, even when it is negative."
CENTRE_HINT = (
    "The differences are not centred on the observed one. Keep each label with its scores."
)
SPREAD_HINT = "The differences vary too little. Each sample has as many rows as the test set."


def verify_bootstrap(resample_differences: Function) -> str:
    for seed, shift in ((0, 0.3), (1, -0.25)):
        rng = np.random.default_rng(seed)
        is_positive = rng.permutation(200) < 80
        old = rng.normal(0.8 * is_positive)
        new = old + rng.normal(shift * is_positive, 0.15)
        # DeLong's standard error, from the concordance of each positive-negative pair.
        new_pairs, old_pairs = (s[is_positive, None] > s[~is_positive] for s in (new, old))
        gains = new_pairs.astype(float) - old_pairs
        error = np.sqrt(gains.mean(axis=1).var() / 80 + gains.mean(axis=0).var() / 120)
        result = np.asarray(resample_differences(is_positive, new, old, 100))
        require(result.shape == (100,), COUNT_HINT, describe_result(result))
        require(np.ptp(result) > 1e-9, REPLACEMENT_HINT)
        require(abs(result.mean() + gains.mean()) > 2 * error, SIGN_HINT)
        require(result.std() < 1.35 * error, PAIRING_HINT)
        require(abs(result.mean() - gains.mean()) < error, CENTRE_HINT)
        require(result.std() > 0.6 * error, SPREAD_HINT)
    return "The differences have the centre and the spread of a paired bootstrap."


def resample_by_ranks(
    y: Any, new: Any, old: Any, count: int, *, paired: bool = True, size: int = 1, seed: int = 0
) -> Any:
    def compute_aucs(scores: Any, rows_seed: int) -> Any:
        rows = np.random.default_rng(rows_seed).integers(len(y), size=(count, size * len(y)))
        ranks, labels = rankdata(scores[rows], axis=1), y[rows]
        return (ranks.mean(1, where=labels) - ranks.mean(1, where=~labels)) / rows.shape[1]

    return compute_aucs(new, seed) - compute_aucs(old, seed if paired else seed + 1)


def resample_by_class(y: Any, new: Any, old: Any, count: int) -> list[float]:
    rng = np.random.default_rng(3)
    classes = np.flatnonzero(y), np.flatnonzero(~y)
    samples = (np.concatenate([rng.choice(c, len(c)) for c in classes]) for _ in range(count))
    return [roc_auc_score(y[r], new[r]) - roc_auc_score(y[r], old[r]) for r in samples]


TAIL_HINT = "You leave out `1 - level` on each side. The two tails share it."
PERCENT_HINT = "Both limits are in the lower tail. `np.percentile` takes 0 to 100, not 0 to 1."
MEAN_HINT = "The interval is too narrow. It must hold the differences, not only their mean."
QUANTILE_HINT = "Use two quantiles of the differences, computed from `level`, the lower one first."


def verify_interval(compute_interval: Function) -> str:
    for seed, level in enumerate((0.95, 0.8)):
        differences = np.random.default_rng(seed).exponential(0.02, 4000)
        low, high = check_tuple(tuple(np.ravel(compute_interval(differences, level))), "low, high")
        tails = [np.mean(differences < low), np.mean(differences > high)]
        require(not np.allclose(tails, 1 - level, atol=0.002), TAIL_HINT)
        require(tails[1] < 0.98 or high <= low, PERCENT_HINT)
        require(not 0 < high - low < 0.005, MEAN_HINT)
        require(np.allclose(tails, (1 - level) / 2, atol=0.002), QUANTILE_HINT)
    return "The interval leaves out the same share on each side."


WORD_HINT = 'Return "adopt", "keep" or "undecided".'
ZERO_HINT = "The interval contains the margin, so the gain may be too small. Look at `low`."
ABSENCE_HINT = "A gain that is not proved may still exist. Keep only if `high` is below the margin."
CLEAR_HINT = "When the whole interval is on one side of the margin, that side decides."


def verify_verdict(choose_verdict: Function) -> str:
    for arguments, expected, hint in (
        ((0.02, 0.06, 0.01), "adopt", CLEAR_HINT),
        ((-0.05, -0.02, 0.01), "keep", CLEAR_HINT),
        ((-0.01, 0.08, 0.01), "undecided", ABSENCE_HINT),
        ((0.02, 0.09, 0.03), "undecided", ZERO_HINT),
        ((0.02, 0.04, 0.05), "keep", CLEAR_HINT),
    ):
        verdict = choose_verdict(*arguments)
        detail = f"choose_verdict{arguments}\n{describe_result(verdict, expected)}"
        require(verdict in ("adopt", "keep", "undecided"), WORD_HINT, detail)
        require(
            verdict == expected,
            ZERO_HINT if (verdict, expected) == ("adopt", "undecided") else hint,
            detail,
        )
    return "It decides only when the whole interval is on one side of the margin."


QUESTIONS = [
    BehaviorExercise(
        id="lab07-scores",
        function="score_malignancy",
        verify=verify_scores,
        mistakes={
            SHAPE_HINT: partial(score_tumours, column=slice(None)),
            LABEL_HINT: lambda *data: score_tumours(*data) > 0.5,
            CLASS_HINT: partial(score_tumours, column=1),
            SCALING_HINT: partial(score_tumours, scale=False),
            LEAK_HINT: score_with_separate_scalers,
        },
        alternatives=[score_tumours, lambda X, y, test: score_tumours(X, y == 0, test, 1)],
    ),
    BehaviorExercise(
        id="lab07-bootstrap",
        function="resample_differences",
        verify=verify_bootstrap,
        mistakes={
            COUNT_HINT: lambda *data: resample_by_ranks(*data).mean(),
            REPLACEMENT_HINT: lambda y, new, old, count: np.full(count, 0.04),
            SIGN_HINT: lambda *data: -resample_by_ranks(*data),
            PAIRING_HINT: partial(resample_by_ranks, paired=False),
            CENTRE_HINT: lambda y, *rest: resample_by_ranks(np.roll(y, 1), *rest),
            SPREAD_HINT: partial(resample_by_ranks, size=8),
        },
        alternatives=[resample_by_ranks, resample_by_class],
    ),
    BehaviorExercise(
        id="lab07-interval",
        function="compute_interval",
        verify=verify_interval,
        mistakes={
            TAIL_HINT: lambda d, level: np.quantile(d, [1 - level, level]),
            PERCENT_HINT: lambda d, level: np.percentile(d, [(1 - level) / 2, (1 + level) / 2]),
            MEAN_HINT: lambda d, level: norm.interval(level, d.mean(), d.std() / len(d) ** 0.5),
            QUANTILE_HINT: lambda d, level: norm.interval(level, d.mean(), d.std()),
        },
        alternatives=[
            lambda d, level: np.percentile(d, [50 - 50 * level, 50 + 50 * level]),
            lambda d, level: np.sort(d)[np.array([1, -1]) * round(len(d) * (1 - level) / 2)],
        ],
    ),
    BehaviorExercise(
        id="lab07-verdict",
        function="choose_verdict",
        verify=verify_verdict,
        mistakes={
            WORD_HINT: lambda low, high, margin: low > margin,
            ZERO_HINT: lambda low, high, m: (
                "adopt" if low > 0 else "keep" if high < 0 else "undecided"
            ),
            ABSENCE_HINT: lambda low, high, margin: "adopt" if low > margin else "keep",
            CLEAR_HINT: lambda low, high, margin: "undecided",
        },
        alternatives=[
            lambda low, high, m: ("keep", "undecided", "adopt")[(low > m) + (high > m)],
            lambda low, high, m: (
                "undecided" if low <= m <= high else "adopt" if low > m else "keep"
            ),
        ],
    ),
]
