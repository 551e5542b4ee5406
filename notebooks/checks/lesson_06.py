"""Checks for lesson 06, ROC and AUC."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.naive_bayes import GaussianNB

from coursekit.course.exercises import Exercise, Quiz


def parse_signs(text: str) -> Any:
    return np.array([sign == "+" for sign in text])


def compute_roc_points(positive: Any, scores: Any) -> Any:
    """Return FPR and TPR as two rows, from cumulative counts over groups of equal scores."""
    group = np.unique(-scores, return_inverse=True)[1] + 1
    counts = np.array([np.bincount(group, mask).cumsum() for mask in (~positive, positive)])
    return counts / counts[:, -1:]


def compute_untied_points(positive: Any, order: Any) -> Any:
    return tuple(compute_roc_points(positive[order], -np.arange(len(order))))


def count_concordant_pairs(ranks: Any, n: int) -> Any:
    return np.sum(ranks[:, None] > np.setdiff1d(np.arange(1, n + 1), ranks))


def compute_leaf_auc(scores: Any, positives: Any, negatives: Any, tie: float = 0.5) -> Any:
    credit = (scores[:, None] > scores) + tie * np.eye(len(scores))
    return positives @ credit @ negatives / (positives.sum() * negatives.sum())


def compute_area_without_origin(scores: Any, positives: Any, negatives: Any) -> Any:
    order = np.argsort(-scores)
    tpr, fpr = (counts[order].cumsum() / counts.sum() for counts in (positives, negatives))
    return np.trapezoid(tpr, fpr)


def make_screening_case(
    estimator: Any, labels: tuple[str, str], min_tpr: float, seed: int
) -> tuple[Any, ...]:
    """`labels[0]` is the positive class, with 16 observations in each half."""
    rng = np.random.default_rng(seed)
    y = np.concatenate([rng.permutation(np.repeat(labels, [16, 24])) for _ in range(2)])
    X = rng.normal(size=(80, 2)) + (y == labels[0])[:, None]
    return estimator, X[:40], y[:40], X[40:], y[40:], labels[0], min_tpr


def select_threshold(
    estimator: Any,
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_valid: np.ndarray,
    y_valid: np.ndarray,
    pos_label: str,
    min_tpr: float,
    *,
    column: int | None = None,
    drop_intermediate: bool = False,
    select: Callable[..., Any] = lambda tpr, min_tpr: np.searchsorted(tpr, min_tpr),
) -> tuple[float, float]:
    """The defaults give the right answer. `select` returns an index into the ROC points."""
    model = clone(estimator).fit(X_train, y_train)
    index = np.searchsorted(model.classes_, pos_label) if column is None else column
    scores = model.predict_proba(X_valid)[:, index]
    fpr, tpr, thresholds = roc_curve(
        y_valid == pos_label, scores, drop_intermediate=drop_intermediate
    )
    point = select(tpr, min_tpr)
    return thresholds[point], fpr[point]


QUESTIONS = [
    Exercise(
        id="06-precision-of",
        function="precision_of",
        cases=[(0.76, 0.12, 0.01), (0.63, 0.28, 0.5), (0.9, 0.05, 0.2), (0.4, 0.4, 0.7)],
        expected=lambda tpr, fpr, prevalence: 1 / (1 + fpr / tpr * (1 / prevalence - 1)),
        mistakes={
            "This holds only when the classes are the same size. Turn each rate into a share of "
            "the whole population first.": (lambda tpr, fpr, prevalence: tpr / (tpr + fpr)),
            "The FPR is a share of the negatives, not of the whole population.": (
                lambda tpr, fpr, prevalence: prevalence * tpr / (prevalence * tpr + fpr)
            ),
            "This is the share of the population that are true positives. What share of the "
            "positive predictions are they?": (lambda tpr, fpr, prevalence: prevalence * tpr),
            "This is the accuracy. Precision uses only the positive predictions.": (
                lambda tpr, fpr, prevalence: prevalence * tpr + (1 - prevalence) * (1 - fpr)
            ),
        },
    ),
    Exercise(
        id="06-roc-corners",
        function="roc_corners",
        cases=[
            (parse_signs("-+-+-"), np.array([0.1, 0.9, 0.6, 0.4, 0.3])),
            (parse_signs("+-+--+"), np.array([0.7, 0.7, 0.9, 0.2, 0.4, 0.2])),
            (parse_signs("++--"), np.array([0.5, 0.5, 0.5, 0.5])),
        ],
        expected=lambda positive, scores: tuple(compute_roc_points(positive, scores)),
        mistakes={
            "You make one step for each row, but no threshold can split a tie.": (
                lambda positive, scores: compute_untied_points(
                    positive, np.argsort(-scores, kind="stable")
                )
            ),
            "You reverse a sort and step row by row. Rows with equal scores must move together.": (
                lambda positive, scores: compute_untied_points(
                    positive, scores.argsort(kind="stable")[::-1]
                )
            ),
            "Your curve lacks its first point, where the threshold is above every score.": (
                lambda positive, scores: tuple(compute_roc_points(positive, scores)[:, 1:])
            ),
            "You use `>`, so (0, 0) appears twice and (1, 1) never. A score equal to the threshold "
            "is positive.": (
                lambda positive, scores: tuple(
                    np.insert(compute_roc_points(positive, scores)[:, :-1], 0, 0, axis=1)
                )
            ),
            "Your curve ends before (1, 1). A score equal to the threshold is positive.": (
                lambda positive, scores: tuple(compute_roc_points(positive, scores)[:, :-1])
            ),
            "Both arrays are right, in the wrong order. The horizontal axis comes first.": (
                lambda positive, scores: tuple(compute_roc_points(positive, scores)[::-1])
            ),
            "Your points run backwards. Start from the highest threshold.": (
                lambda positive, scores: tuple(compute_roc_points(positive, scores)[:, ::-1])
            ),
        },
    ),
    Exercise(
        id="06-auc-from-ranks",
        function="auc_from_ranks",
        cases=[
            (np.array([10, 9, 6, 3]), 10),
            (np.array([4, 5]), 5),
            (np.array([1, 4, 2]), 8),
            (np.array([7, 2, 5, 6, 3]), 7),
        ],
        expected=lambda ranks, n: (
            count_concordant_pairs(ranks, n) / (len(ranks) * (n - len(ranks)))
        ),
        mistakes={
            "You count every observation below a positive, including the other positives.": (
                lambda ranks, n: np.sum(ranks - 1) / (len(ranks) * (n - len(ranks)))
            ),
            "You count one too many for each positive: rank r is above r − 1 ranks, not r.": (
                lambda ranks, n: (
                    (count_concordant_pairs(ranks, n) / len(ranks) + 1) / (n - len(ranks))
                )
            ),
            "`n` counts both classes. How many pairs of a positive and a negative are there?": (
                lambda ranks, n: count_concordant_pairs(ranks, n) / (len(ranks) * n)
            ),
            "This is the share of discordant pairs. Here rank 1 is the lowest score.": (
                lambda ranks, n: (
                    1 - count_concordant_pairs(ranks, n) / (len(ranks) * (n - len(ranks)))
                )
            ),
            "This counts the concordant pairs. The AUC is their share.": count_concordant_pairs,
        },
    ),
    Quiz(
        id="06-what-auc-means",
        correct="c",
        why={
            "a": "That is the accuracy, which needs a threshold and depends on the prevalence. "
            "The AUC uses neither.",
            "b": "That is the precision. For a rare disease it can be tiny, even with a high AUC.",
            "c": "The AUC is about pairs, one patient from each class, with ties counting half. "
            "It says how well the test orders patients, not how often a decision is right.",
            "d": "That is the TPR of one point. The curve passes through every TPR from 0 to 1, "
            "and which point is best depends on the costs.",
        },
    ),
    Exercise(
        id="06-from-lift-to-roc",
        function="roc_point",
        cases=[(0.1, 4, 0.2), (0.4, 2, 0.001), (0.3, 1.5, 0.488), (0.25, 1, 0.1)],
        expected=lambda share, lift, prevalence: (
            share * (1 - lift * prevalence) / (1 - prevalence),
            share * lift,
        ),
        mistakes={
            "Your FPR is the share, which counts the positives contacted as well.": (
                lambda share, lift, prevalence: (share, share * lift)
            ),
            "You divide the false positives by n. The FPR divides by the number of negatives.": (
                lambda share, lift, prevalence: (share * (1 - lift * prevalence), share * lift)
            ),
            "Both values are right, in the wrong order.": (
                lambda share, lift, prevalence: (
                    share * lift,
                    share * (1 - lift * prevalence) / (1 - prevalence),
                )
            ),
        },
    ),
    Quiz(
        id="06-screening",
        correct="a",
        why={
            "a": "TPR and FPR each use one class, so the curve and its area do not change. But "
            "there are now 999 healthy people for each ill one, so the false positives far "
            "outnumber the true positives.",
            "b": "The AUC compares one ill person with one healthy person. Does that comparison "
            "depend on the size of each class?",
            "c": "The number of false positives rises, and so does the number of negatives that "
            "it is divided by.",
            "d": "The measures that look within one true class do stay the same. Does every "
            "measure in the list do that?",
        },
    ),
    Exercise(
        id="06-tree-auc",
        function="tree_auc",
        cases=[
            (np.array([4 / 7, 2 / 3]), np.array([4, 2]), np.array([3, 1])),
            (np.array([0.1, 0.8, 0.4]), np.array([5, 12, 8]), np.array([60, 4, 11])),
            (np.array([0.3, 0.05, 0.6, 0.5]), np.array([9, 2, 3, 6]), np.array([7, 40, 5, 2])),
        ],
        expected=lambda scores, positives, negatives: compute_leaf_auc(
            scores, positives, negatives
        ),
        mistakes={
            "You give nothing for a positive and a negative in the same leaf. They are tied.": (
                lambda scores, positives, negatives: compute_leaf_auc(
                    scores, positives, negatives, tie=0
                )
            ),
            "You add rectangles as tall as the end of each step, but the steps are diagonal.": (
                lambda scores, positives, negatives: compute_leaf_auc(
                    scores, positives, negatives, tie=1
                )
            ),
            "Your curve starts at the end of the first leaf. Add the point (0, 0) before you "
            "compute the area.": compute_area_without_origin,
            "You take the leaves in the order given. Sort them first.": (
                lambda scores, positives, negatives: compute_leaf_auc(
                    -np.arange(len(scores)), positives, negatives
                )
            ),
            "You start from the lowest score, which gives the area above the curve.": (
                lambda scores, positives, negatives: compute_leaf_auc(-scores, positives, negatives)
            ),
            "You order the leaves by their test counts, which is data leakage. Use the scores "
            "that the tree learnt.": (
                lambda scores, positives, negatives: compute_leaf_auc(
                    positives / negatives, positives, negatives
                )
            ),
        },
    ),
    Quiz(
        id="06-below-a-half",
        correct="b",
        why={
            "a": "A score with no information orders half of the pairs correctly. This one orders "
            "88% of them wrongly, which needs information.",
            "b": "Reversed, the score has an AUC of 0.88. Look for the wrong column of "
            "`predict_proba`, or the wrong `pos_label`, and fix the cause.",
            "c": "The AUC uses all the thresholds at once, so no choice of one can change it.",
            "d": "Rare positives lower the precision. The AUC is built from rates within each "
            "class, and does not depend on the prevalence.",
        },
    ),
    Exercise(
        id="06-choose-threshold",
        function="choose_threshold",
        cases=[
            make_screening_case(LogisticRegression(), ("yes", "no"), min_tpr=0.75, seed=0),
            make_screening_case(GaussianNB(), ("ill", "well"), min_tpr=0.83, seed=1),
            make_screening_case(LinearDiscriminantAnalysis(), ("ill", "well"), min_tpr=0.2, seed=2),
        ],
        expected=lambda estimator, X_train, y_train, X_valid, y_valid, pos_label, min_tpr: (
            select_threshold(estimator, X_train, y_train, X_valid, y_valid, pos_label, min_tpr)
        ),
        mistakes={
            "`roc_curve` has dropped the threshold that you need. Pass "
            "`drop_intermediate=False`.": partial(select_threshold, drop_intermediate=True),
            "You always take column 1. Find `pos_label` in `classes_`.": partial(
                select_threshold, column=1
            ),
            "You always take column 1, and `roc_curve` also drops thresholds. Use `classes_`, and "
            "`drop_intermediate=False`.": partial(
                select_threshold, column=1, drop_intermediate=True
            ),
            "A TPR equal to `min_tpr` is enough. Use `>=`.": partial(
                select_threshold, select=lambda tpr, min_tpr: np.argmax(tpr > min_tpr)
            ),
            "You take the TPR that is nearest to `min_tpr`, but it may be lower.": partial(
                select_threshold, select=lambda tpr, min_tpr: np.abs(tpr - min_tpr).argmin()
            ),
            "This is the lowest threshold. `roc_curve` returns them in decreasing order.": partial(
                select_threshold, select=lambda tpr, min_tpr: -1
            ),
            "You choose the threshold on the training set. Use the validation set.": (
                lambda estimator, X, y, X_valid, y_valid, *rest: select_threshold(
                    estimator, X, y, X, y, *rest
                )
            ),
            "Both values are right, in the wrong order. The threshold comes first.": (
                lambda *case: select_threshold(*case)[::-1]
            ),
        },
    ),
]
