"""Checks for lesson 05, lift and gain."""

from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from coursekit.course.exercises import Exercise, Quiz


def parse_signs(text: str) -> Any:
    return np.array([sign == "+" for sign in text])


def count_top_positives(positive: Any, scores: Any, k: int) -> Any:
    """Sum each positive's probability of being in the top `k` under random tie-breaking."""
    first, last = rankdata(-scores, "min"), rankdata(-scores, "max")
    return np.clip((k - first + 1) / (last - first + 1), 0, 1) @ positive


def compute_bin_fractions(positives: Any, target: float) -> Any:
    """Return the fraction of each bin that is selected when the gain reaches `target`."""
    before = positives.cumsum() - positives
    return np.clip((target * positives.sum() - before) / positives, 0, 1)


def find_best_bin_count(positives: Any, size: int, revenue: float, cost: float) -> int:
    choices = range(len(positives) + 1)
    return max(choices, key=lambda m: revenue * positives[:m].sum() - cost * size * m)


def count_half_of_tie(positive: Any, scores: Any, k: int) -> Any:
    cut_off = np.sort(scores)[-k]
    return positive[scores > cut_off].sum() + positive[scores == cut_off].sum() / 2


def make_lift_case(estimator: Any, labels: list[str], k: int, seed: int) -> tuple[Any, ...]:
    """`labels[0]` is the positive class. Noise features make in-sample scores optimistic."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.concatenate([np.resize(labels, 60), np.repeat(labels[-1], 30)]))
    X = rng.normal(size=(len(y), 12))
    X[:, 0] += 1.2 * (y == labels[0])
    return (
        estimator,
        X.round(2),
        y,
        labels[0],
        k,
        StratifiedKFold(3, shuffle=True, random_state=seed),
    )


def compute_lift(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    pos_label: str,
    k: int,
    cv: Any,
    *,
    column: int | None = None,
    in_sample: bool = False,
    sign: int = 1,
) -> float:
    """The defaults give the right answer."""
    scores, indices = np.zeros(len(y)), np.arange(len(y))
    for train, test in [(indices, indices)] if in_sample else cv.split(X, y):
        model = clone(estimator).fit(X[train], y[train])
        index = np.searchsorted(model.classes_, pos_label) if column is None else column
        scores[test] = sign * model.predict_proba(X[test])[:, index]
    return float(count_top_positives(y == pos_label, scores, k) / k / np.mean(y == pos_label))


TEN_BINS = np.array([210, 120, 60, 40, 22, 18, 12, 7, 6, 5])

QUESTIONS = [
    Exercise(
        id="05-lift-of-top",
        function="lift_of_top",
        cases=[(0.05, 0.12, 0.02), (0.1, 0.8, 0.15), (0.4, 0.3, 0.3), (0.25, 0.6, 0.1)],
        expected=lambda share, top_rate, rest_rate: (
            1 / (share + (1 - share) * rest_rate / top_rate)
        ),
        mistakes={
            "You compare the top group with the rest. Lift compares it with the whole list.": (
                lambda share, top, rest: top / rest
            ),
            "The overall rate is not the plain mean of the two rates: the groups differ in size.": (
                lambda share, top, rest: 2 * top / (top + rest)
            ),
            "This is the gain, the top group's share of all the positives.": (
                lambda share, top, rest: share * top / (share * top + (1 - share) * rest)
            ),
            "Lift is the gain over the share, but `top_rate` is a response rate, not a gain.": (
                lambda share, top, rest: top / share
            ),
        },
    ),
    Exercise(
        id="05-top-with-ties",
        function="positives_in_top",
        cases=[
            (parse_signs("-+-++"), np.array([0.2, 0.9, 0.7, 0.4, 0.8]), 3),
            (parse_signs("++--"), np.array([0.5, 0.5, 0.5, 0.5]), 2),
            (parse_signs("+-+--+-"), np.array([0.6, 0.1, 0.9, 0.6, 0.6, 0.3, 0.6]), 4),
            (parse_signs("-+++-"), np.array([0.7, 0.7, 0.2, 0.7, 0.8]), 2),
        ],
        expected=count_top_positives,
        mistakes={
            "You break ties by the order of the rows, so a shuffle would change your answer.": (
                lambda positive, scores, k: positive[np.argsort(-scores, kind="stable")[:k]].sum()
            ),
            "You take the last k rows of a sort, which splits a tie by the order of its rows.": (
                lambda positive, scores, k: positive[np.argsort(scores, kind="stable")[-k:]].sum()
            ),
            "You take the whole tie at the cut-off, which selects more than k rows.": (
                lambda positive, scores, k: positive[scores >= np.sort(scores)[-k]].sum()
            ),
            "You always count half of the tie's positives. The fraction is the number of tied rows "
            "that the cut-off takes, divided by the size of the tie.": count_half_of_tie,
            "You start from the lowest scores. The list runs from the highest down.": (
                lambda positive, scores, k: count_top_positives(positive, -scores, k)
            ),
            "This is the gain. Return the number of positives, not their share.": (
                lambda positive, scores, k: (
                    count_top_positives(positive, scores, k) / positive.sum()
                )
            ),
        },
    ),
    Quiz(
        id="05-squared-scores",
        correct="d",
        why={
            "a": "The scores do fall. But look at how we built the curve: once the list was "
            "sorted, where did we use their values?",
            "b": "The differences between the scores change. Does the order of the rows change?",
            "c": "A given threshold now selects fewer rows. But the horizontal axis is the share "
            "of the list, not the threshold.",
            "d": "Squaring keeps the order, and the curve depends on nothing else. But the scores "
            "are no longer probabilities, so a good gain curve does not show calibration.",
        },
    ),
    Exercise(
        id="05-share-needed",
        function="share_needed",
        cases=[
            (TEN_BINS, 0.8),
            (TEN_BINS, 0.21),
            (np.array([12, 5, 2, 1]), 0.9),
            (np.array([8, 3, 5, 2, 2]), 0.6),
        ],
        expected=lambda positives, target: compute_bin_fractions(positives, target).mean(),
        mistakes={
            "You take the whole of the last bin, when a part of it is enough.": (
                lambda positives, target: np.ceil(compute_bin_fractions(positives, target)).mean()
            ),
            "This is a number of bins. What share of the list is it?": (
                lambda positives, target: compute_bin_fractions(positives, target).sum()
            ),
            "You assume ten bins. Count them.": (
                lambda positives, target: compute_bin_fractions(positives, target).sum() / 10
            ),
            "Your curve starts at the end of the first bin. It should start at the origin.": (
                lambda positives, target: max(
                    compute_bin_fractions(positives, target).mean(), 1 / len(positives)
                )
            ),
        },
    ),
    Quiz(
        id="05-two-teams",
        correct="b",
        why={
            "a": "The two lifts have different upper bounds. Compute the lift that a perfect model "
            "would have in each team's top decile.",
            "b": "B's top decile is 95% positive: its upper bound is a lift of 2. An ideal list "
            "would put all of A's frauds in the top decile, for a lift of 10: A finds half "
            "of them.",
            "c": "The proportion of positives is the lift times the prevalence. Compute it for "
            "each team.",
            "d": "The two lifts cannot be compared directly. But each can be compared with the "
            "lift of the ideal list in its own population.",
        },
    ),
    Exercise(
        id="05-bins-to-mail",
        function="bins_to_mail",
        cases=[
            (TEN_BINS, 1000, 30, 1),
            (np.array([30, 8, 25, 6, 2]), 100, 10, 1),
            (np.array([4, 3, 1]), 50, 20, 2),
            (np.array([9, 7, 6, 5]), 200, 100, 0.5),
        ],
        expected=find_best_bin_count,
        mistakes={
            "You continue as long as the campaign as a whole makes a profit. That spends what the "
            "first bins earned on bins that lose money.": (
                lambda positives, size, revenue, cost: np.sum(
                    np.cumsum(revenue * positives - cost * size) > 0
                )
            ),
            "You stop at the first unprofitable bin. A later bin may earn more than the loss.": (
                lambda positives, size, revenue, cost: np.cumprod(
                    revenue * positives > cost * size
                ).sum()
            ),
            "You count the profitable bins, but you cannot skip a bin to reach a later one.": (
                lambda positives, size, revenue, cost: np.sum(revenue * positives > cost * size)
            ),
            "When every campaign loses money, there is still one better choice.": (
                lambda *case: max(find_best_bin_count(*case), 1)
            ),
            "This is the index of the last bin mailed, counted from 0. Return the number of "
            "bins, and mailing none must be a choice too.": (
                lambda positives, size, revenue, cost: np.argmax(
                    np.cumsum(revenue * positives - cost * size)
                )
            ),
        },
    ),
    Exercise(
        id="05-out-of-fold-lift",
        function="compute_out_of_fold_lift",
        cases=[
            make_lift_case(LogisticRegression(), ["yes", "no"], k=20, seed=0),
            make_lift_case(GaussianNB(), ["fraud", "honest"], k=15, seed=1),
            make_lift_case(LinearDiscriminantAnalysis(), ["peak", "medium", "low"], k=25, seed=2),
        ],
        expected=lambda estimator, X, y, pos_label, k, cv: compute_lift(
            estimator, X, y, pos_label, k, cv
        ),
        mistakes={
            "You always take column 1. The columns follow the sorted labels, `np.unique(y)`: find "
            "`pos_label` among them.": partial(compute_lift, column=1),
            "You always take the last column, but `pos_label` may not sort last.": partial(
                compute_lift, column=-1
            ),
            "You score the observations that the model was fitted on, so the lift is optimistic. "
            "Use out-of-fold scores.": partial(compute_lift, in_sample=True),
            "You select the k lowest scores: `argsort` puts the lowest first.": partial(
                compute_lift, sign=-1
            ),
            "This is the gain. Divide it by the share.": (
                lambda estimator, X, y, pos_label, k, cv: (
                    compute_lift(estimator, X, y, pos_label, k, cv) * k / len(y)
                )
            ),
            "This is the response rate of the top k. Divide it by the prevalence.": (
                lambda estimator, X, y, pos_label, k, cv: (
                    compute_lift(estimator, X, y, pos_label, k, cv) * np.mean(y == pos_label)
                )
            ),
        },
    ),
]
