"""Checks for lesson 09, precision, recall and calibration."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import coursekit as ck
from coursekit.course.exercises import Exercise, Quiz


def compute_f_score(retrieved: set[int], relevant: set[int], weight: float) -> float:
    return (1 + weight) * len(retrieved & relevant) / (weight * len(relevant) + len(retrieved))


def find_best_peirce(y: Any, scores: Any) -> tuple[float, float]:
    curve = ck.rank(y, scores).roc().set_index("threshold")
    peirce_scores = curve["tpr"] - curve["fpr"]
    return peirce_scores.index[peirce_scores.argmax()], peirce_scores.max()


def compute_precisions(ranks: list[int]) -> Any:
    return np.arange(1, len(ranks) + 1) / np.array(ranks)


def compute_average_precision(ranks: list[int], n_relevant: int) -> float:
    all_ranks = np.arange(1, max(ranks) + 2)
    return ck.rank(np.isin(all_ranks, ranks), -all_ranks).in_corpus(n_relevant).average_precision


def compute_log_loss(truth: list[str], probabilities: Any, classes: list[str]) -> float:
    is_true_class = np.array(truth)[:, None] == np.array(classes)
    return float(-(is_true_class * np.log(probabilities)).sum() / len(truth))


def find_best_with_integer_mask(y: Any, scores: Any) -> tuple[float, float]:
    def compute_peirce(threshold: float) -> float:
        return float(np.mean(scores[y] >= threshold) - np.mean(scores[~y] >= threshold))

    best_threshold = max(scores, key=compute_peirce)
    return best_threshold, compute_peirce(best_threshold)


def make_threshold_case(estimator: Any, min_precision: float, seed: int) -> tuple[Any, ...]:
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(90, 2)).round(2)
    y = (X[:, 0] + generator.normal(size=90) > 0.6).astype(int)
    return estimator, X, y, StratifiedKFold(3, shuffle=True, random_state=seed), min_precision


def select_threshold(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any,
    min_precision: float,
    *,
    is_out_of_fold: bool = True,
    find_index: Any = np.argmax,
) -> tuple[float, float]:
    """The defaults give the right answer. `find_index` takes the mask of admissible thresholds."""
    if is_out_of_fold:
        scores = cross_val_predict(estimator, X, y, cv=cv, method="predict_proba")[:, 1]
    else:
        scores = clone(estimator).fit(X, y).predict_proba(X)[:, 1]
    thresholds = np.unique(scores)
    threshold = thresholds[
        find_index(np.array([y[scores >= t].mean() >= min_precision for t in thresholds]))
    ]
    return threshold, np.mean(scores[y == 1] >= threshold)


QUESTIONS = [
    Exercise(
        id="09-f-beta",
        function="f_beta",
        cases=[
            ({1, 2, 3, 4, 5}, {2, 4}, 1),
            ({1, 2, 3}, {2, 3, 5, 7, 11, 13, 17}, 2),
            ({4, 8, 12, 16}, {8, 9, 10}, 0.5),
            ({1, 3}, {2, 4, 6}, 1),
        ],
        expected=lambda retrieved, relevant, beta: compute_f_score(retrieved, relevant, beta**2),
        mistakes={
            "Precision and recall are swapped. A large β should favour recall.": (
                lambda retrieved, relevant, beta: compute_f_score(relevant, retrieved, beta**2)
            ),
            "The weight in the formula is β², not β.": compute_f_score,
            "This is F1, whatever β may be.": (
                lambda retrieved, relevant, beta: compute_f_score(retrieved, relevant, 1)
            ),
            "A perfect engine should score 1. Where did the factor 1 + β² go?": (
                lambda retrieved, relevant, beta: (
                    compute_f_score(retrieved, relevant, beta**2) / (1 + beta**2)
                )
            ),
        },
    ),
    Exercise(
        id="09-best-peirce",
        function="best_peirce",
        cases=[
            (np.array([1, 0, 1, 0, 0, 0, 0, 0, 1]), np.array([9, 8, 6, 7, 3, 2, 1, 1, 5])),
            (np.array([1, 1, 0, 0, 1, 0, 0]), np.array([0.9, 0.6, 0.6, 0.4, 0.1, 0.3, 0.2])),
            (np.array([0, 1, 1, 0, 1]), np.array([0.2, 0.7, 0.5, 0.4, 0.3])),
        ],
        expected=lambda y, scores: find_best_peirce(y, scores),
        mistakes={
            "Sensitivity plus specificity picks the right threshold, but gives 1 to a random "
            "classifier. Subtract 1.": lambda y, scores: tuple(
                np.add(find_best_peirce(y, scores), (0, 1))
            ),
            "Your threshold is one score too low. An observation whose score equals the threshold "
            "is predicted positive.": lambda y, scores: (
                scores[scores < find_best_peirce(y, scores)[0]].max(),
                find_best_peirce(y, scores)[1],
            ),
            "`y` holds integers, so `scores[y]` selects by index, and `~y` is −1 or −2. Make "
            "Boolean masks with `y == 1` and `y == 0`.": find_best_with_integer_mask,
            "Both values are right, in the wrong order.": (
                lambda y, scores: find_best_peirce(y, scores)[::-1]
            ),
        },
    ),
    Exercise(
        id="09-average-precision",
        function="ap_from_ranks",
        cases=[([1, 3, 6], 3), ([5, 2, 9, 1], 6), ([4], 2), ([10, 2, 3], 8)],
        expected=lambda ranks, n_relevant: compute_average_precision(ranks, n_relevant),
        mistakes={
            "You average over the documents that were found. Those never found count too.": (
                lambda ranks, n_relevant: compute_precisions(sorted(ranks)).mean()
            ),
            "The ranks come in no particular order, so sort them first.": (
                lambda ranks, n_relevant: compute_precisions(ranks).sum() / n_relevant
            ),
            "The precision at a rank counts all the relevant documents so far, not just one.": (
                lambda ranks, n_relevant: sum(1 / rank for rank in ranks) / n_relevant
            ),
            "Your count of documents found starts at 0. It should include the one just found.": (
                lambda ranks, n_relevant: (np.arange(len(ranks)) / sorted(ranks)).sum() / n_relevant
            ),
        },
    ),
    Quiz(
        id="09-two-test-sets",
        correct="c",
        why={
            "a": "It needs no threshold, but it is made of precisions. What did the slider do to "
            "the curve, while the scores stayed the same?",
            "b": "The baselines do differ, but dividing by them does not correct that. On a "
            "balanced test set, even a perfect model is only twice its baseline.",
            "c": "One and the same model could give both numbers. Test both on the same data, or "
            "at least reweight the classes to a common prevalence.",
            "d": "A balanced test set leaves out nearly all the honest payments that could "
            "be false positives, so every precision is too high.",
        },
    ),
    Exercise(
        id="09-log-loss",
        function="mean_charge",
        cases=[
            (
                ["rain", "dry", "dry"],
                np.array([[0.9, 0.1], [0.7, 0.3], [0.2, 0.8]]),
                ["rain", "dry"],
            ),
            (
                ["low", "peak", "medium", "low"],
                np.array([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4], [0.3, 0.6, 0.1], [0.2, 0.5, 0.3]]),
                ["low", "medium", "peak"],
            ),
            (["b", "a"], np.array([[0.25, 0.15, 0.6], [0.05, 0.9, 0.05]]), ["c", "a", "b"]),
        ],
        expected=lambda truth, probabilities, classes: compute_log_loss(
            truth, probabilities, classes
        ),
        mistakes={
            "You take the columns in alphabetical order. They follow `classes`.": (
                lambda truth, p, classes: compute_log_loss(truth, p, sorted(classes))
            ),
            "You use the probability of the predicted class. Use that of the true "
            "class.": lambda truth, p, classes: -np.log(p.max(axis=1)).mean(),
            "You average over all the cells of the table. Add up over the classes, and average "
            "over the observations only.": lambda truth, p, classes: (
                compute_log_loss(truth, p, classes) / len(classes)
            ),
            "This is the total loss. We want its mean over the observations.": (
                lambda truth, p, classes: compute_log_loss(truth, p, classes) * len(truth)
            ),
            "The logarithm of a probability is negative, and a loss should not be.": (
                lambda truth, p, classes: -compute_log_loss(truth, p, classes)
            ),
        },
    ),
    Quiz(
        id="09-right-total",
        correct="a",
        why={
            "a": "Calibration must hold at every level of the forecast. An overconfident model "
            "can be too high at the top, too low at the bottom, and right in total. Draw "
            "the reliability diagram.",
            "b": "A calibrated model does get the total right. But suppose that it said 1 for "
            "500 clients picked at random, and 0 for the rest.",
            "c": "The AUC sees only the order. Stretch the log odds, then shift them until the "
            "total is right again: the AUC stays, and what does the diagram do?",
            "d": "That model does hit the total, but so do others. In lesson 08, add up the "
            "probabilities of the logistic regression on the data as given.",
        },
    ),
    Quiz(
        id="09-premiums",
        correct="d",
        why={
            "a": "F1 evaluates yes-or-no answers at one threshold. The insurer takes no such "
            "decision: what does it do with the model's output?",
            "b": "A model that halves every probability keeps its AUC, and would halve every "
            "price.",
            "c": "That is true, but it too evaluates yes-or-no answers. It cannot tell a "
            "forecast of 2% from one of 4%.",
            "d": "The price uses the value of the probability, so the measure must too. The "
            "diagram then shows which clients pay too much.",
        },
    ),
    Exercise(
        id="09-skill",
        function="skill",
        cases=[
            (np.array([3.0, 5, 4, 9, 7]), np.array([6.0, 4, 5, 7, 7])),
            (np.array([10.0, 11, 13, 12]), np.array([10.0, 14, 10, 13])),
            (np.array([2.0, 8, 1, 6, 6, 0]), np.array([7.0, 7, 2, 3, 6, 1])),
        ],
        expected=lambda y, predicted: 1 - abs(y - predicted)[1:].sum() / abs(np.diff(y)).sum(),
        mistakes={
            "This is the ratio of the errors. The skill is 1 minus this ratio.": (
                lambda y, p: abs(y - p)[1:].sum() / abs(np.diff(y)).sum()
            ),
            "You compare each day with the model's prediction for the day before. `predicted[i]` "
            "belongs to `y[i]`, so use `predicted[1:]`.": lambda y, p: (
                1 - abs(y[1:] - p[:-1]).sum() / abs(np.diff(y)).sum()
            ),
            "The model's MAE includes the first day, but the baseline's does not. Leave it out.": (
                lambda y, p: 1 - abs(y - p).mean() / abs(np.diff(y)).mean()
            ),
            "You square the errors. This skill is built on absolute errors.": (
                lambda y, p: 1 - ((y - p)[1:] ** 2).sum() / (np.diff(y) ** 2).sum()
            ),
            "Your baseline predicts the mean. It should repeat the previous value.": (
                lambda y, p: 1 - abs(y - p)[1:].sum() / abs(y[1:] - y[1:].mean()).sum()
            ),
        },
    ),
    Exercise(
        id="09-precision-threshold",
        function="choose_threshold",
        cases=[
            make_threshold_case(LogisticRegression(), 0.61, seed=0),
            make_threshold_case(GaussianNB(), 0.72, seed=1),
            make_threshold_case(LogisticRegression(), 0.53, seed=2),
        ],
        expected=lambda estimator, X, y, cv, min_precision: select_threshold(
            estimator, X, y, cv, min_precision
        ),
        mistakes={
            "These probabilities come from the training data, so their precision is optimistic. "
            "Use `cross_val_predict`.": partial(select_threshold, is_out_of_fold=False),
            "This is the highest threshold with enough precision. The lowest finds more "
            "positives.": partial(
                select_threshold, find_index=lambda mask: np.flatnonzero(mask)[-1]
            ),
            "Your index is one too low. The point without a threshold is the last one, not the "
            "first.": partial(select_threshold, find_index=lambda mask: mask.argmax() - 1),
            "You stop where the precision first falls below the limit. It can rise again at a "
            "lower threshold.": partial(
                select_threshold,
                find_index=lambda mask: min(np.flatnonzero(~mask)[-1] + 1, len(mask) - 1),
            ),
            "Both values are right, in the wrong order.": lambda *case: select_threshold(*case)[
                ::-1
            ],
        },
    ),
]
