"""Checks for lesson 22, several classes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from coursekit.course.exercises import Exercise, Quiz

LABELS = np.array(["oak", "ash", "pine", "elm"])


def compute_recalls(counts: np.ndarray) -> np.ndarray:
    return np.diag(counts) / counts.sum(axis=1)


def compute_f1_scores(counts: np.ndarray) -> np.ndarray:
    return stats.hmean([compute_recalls(counts), compute_recalls(counts.T)])


def make_top_k_case(row_count: int, class_count: int, k: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(row_count)
    classes = LABELS[:class_count]
    shares = np.arange(1, class_count + 1) / np.arange(class_count + 1).sum()
    probabilities = np.array([rng.permutation(shares) for _ in range(row_count)])
    return (
        np.array([rng.choice(classes, p=row) for row in probabilities]),
        probabilities,
        classes,
        k,
    )


def rank_true_classes(y: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Rank 1 is the most probable class of a row."""
    return stats.rankdata(-probabilities, axis=1)[y[:, None] == classes]


def draw_classes(sizes: list[int], spread: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = np.array([[0, 0], [2, 0], [0, 2], [2, 2]])
    return (centres[codes] + rng.normal(0, spread, (len(codes), 2))).round(3), LABELS[codes]


def make_comparison_case(first: Any, second: Any, seed: int) -> tuple[Any, ...]:
    X, y = draw_classes([50, 40, 30, 30], 1.1, seed)
    return first, second, X[:60], y[:60], X[60:], y[60:]


def compare_predictions(
    first: Any,
    second: Any,
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_test: np.ndarray,
    y_test: np.ndarray,
    *,
    sign: int = 1,
    count_trials: Callable[..., int] = lambda correct, labels: np.sum(correct[0] != correct[1]),
    count_successes: Callable[..., int] = lambda correct: np.sum(correct[0] > correct[1]),
    tail_count: int = 2,
) -> tuple[float, float]:
    """The defaults give the right answer. The callables take one row for each classifier."""
    labels = np.array([clone(m).fit(X_train, y_train).predict(X_test) for m in (first, second)])
    correct = labels == y_test
    null, successes = stats.binom(count_trials(correct, labels), 0.5), count_successes(correct)
    tail = min(null.cdf(successes), null.sf(successes - 1))
    return sign * (correct[1].mean() - correct[0].mean()), min(1, tail_count * tail)


def make_worst_class_case(estimator: Any, sizes: list[int], spread: float, seed: int) -> Any:
    cv = StratifiedKFold(3, shuffle=True, random_state=seed)
    return estimator, *draw_classes(sizes, spread, seed), cv


def select_class(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    cv: Any,
    *,
    is_out_of_fold: bool = True,
    normalize: Any = "index",
    excludes_diagonal: bool = True,
    convert_label: Callable[..., Any] = lambda label, labels: label,
) -> tuple[Any, float, Any]:
    """The defaults give the right answer."""
    predicted = (
        cross_val_predict(estimator, X, y, cv=cv)
        if is_out_of_fold
        else clone(estimator).fit(X, y).predict(X)
    )
    counts = pd.crosstab(y, predicted)
    shares = np.diag(pd.crosstab(y, predicted, normalize=normalize))
    labels = list(counts.index)
    worst = labels[shares.argmin()]
    other = counts.loc[worst].drop([worst] if excludes_diagonal else []).idxmax()
    return convert_label(worst, labels), shares.min(), convert_label(other, labels)


QUESTIONS = [
    Exercise(
        id="22-macro-f1",
        function="compute_macro_f1",
        cases=[
            (np.array([[8, 2], [4, 1]]),),
            (np.array([[50, 0, 0], [8, 2, 0], [1, 6, 3]]),),
            (np.array([[9, 5, 4, 2], [0, 3, 0, 0], [1, 0, 6, 1], [7, 0, 0, 1]]),),
        ],
        expected=lambda counts: compute_f1_scores(counts).mean(),
        mistakes={
            "This is the F1 of the macro precision and the macro recall. Compute the F1 of each "
            "class first, and average afterwards.": lambda counts: stats.hmean(
                [compute_recalls(counts).mean(), compute_recalls(counts.T).mean()]
            ),
            "This is the weighted average. In the macro average, each class counts equally.": (
                lambda counts: np.average(compute_f1_scores(counts), weights=counts.sum(axis=1))
            ),
            "You add up the counts before dividing. That is the micro average, or accuracy.": (
                lambda counts: np.trace(counts) / counts.sum()
            ),
            "This is the macro recall. The F1 needs the column totals as well as the row totals.": (
                lambda counts: compute_recalls(counts).mean()
            ),
            "These are the F1 scores of the classes. Return their mean.": compute_f1_scores,
        },
    ),
    Quiz(
        id="22-kappa-in-two-hospitals",
        correct="b",
        why={
            "a": "Kappa is computed from shares, not counts. Fewer patients make it less precise, "
            "but do not make it lower.",
            "b": "When one class dominates, guessing is often right, and most predictions of the "
            "rare classes are false positives. Kappa falls, as in the right panel of the figure.",
            "c": "The share of each disease that is recognised is its recall, and the recalls are "
            "the same.",
            "d": "Equal recalls give equal balanced accuracies. Kappa also depends on the shares "
            "of the classes.",
        },
    ),
    Exercise(
        id="22-top-k",
        function="compute_top_k_accuracy",
        cases=[make_top_k_case(*case) for case in [(5, 4, 2), (8, 3, 1), (30, 4, 3), (25, 4, 2)]],
        expected=lambda y, probabilities, classes, k: np.mean(
            rank_true_classes(y, probabilities, classes) <= k
        ),
        mistakes={
            "You keep the k least probable classes: `argsort` puts the smallest first.": (
                lambda y, p, classes, k: np.mean(rank_true_classes(y, -p, classes) <= k)
            ),
            "You assume that the columns are in sorted order. They follow `classes`.": (
                lambda y, p, classes, k: np.mean(rank_true_classes(y, p, np.sort(classes)) <= k)
            ),
            "You look only at the class of rank k. Any of the first k counts as correct.": (
                lambda y, p, classes, k: np.mean(rank_true_classes(y, p, classes) == k)
            ),
            "You divide by k too. An observation counts as 1 if any of its k labels is right.": (
                lambda y, p, classes, k: np.mean(rank_true_classes(y, p, classes) <= k) / k
            ),
            "No label ever matches. `argsort` gives column indices: look them up in `classes`.": (
                lambda y, p, classes, k: 0.0
            ),
        },
    ),
    Exercise(
        id="22-mcnemar",
        function="compare_classifiers",
        cases=[
            make_comparison_case(KNeighborsClassifier(1), LinearDiscriminantAnalysis(), seed=0),
            make_comparison_case(KNeighborsClassifier(9), KNeighborsClassifier(1), seed=1),
            make_comparison_case(KNeighborsClassifier(45), LinearDiscriminantAnalysis(), seed=2),
        ],
        expected=lambda first, second, X_train, y_train, X_test, y_test: compare_predictions(
            first, second, X_train, y_train, X_test, y_test
        ),
        mistakes={
            "The p-value is right. The difference is the second accuracy minus the first.": (
                partial(compare_predictions, sign=-1)
            ),
            "The number of trials is the number of discordant pairs, not the size of the test "
            "set.": partial(compare_predictions, count_trials=lambda correct, _: correct.shape[1]),
            "You count all observations with different predictions. With several classes, two "
            "different predictions can both be wrong, and that pair is not discordant.": partial(
                compare_predictions, count_trials=lambda _, labels: np.sum(labels[0] != labels[1])
            ),
            "You count every error. Leave out the observations on which both are wrong.": partial(
                compare_predictions,
                count_trials=lambda correct, _: np.sum(~correct),
                count_successes=lambda correct: np.sum(~correct[0]),
            ),
            "This p-value is one-sided. Either classifier could be the better one.": partial(
                compare_predictions, tail_count=1
            ),
        },
    ),
    Quiz(
        id="22-ten-fewer-errors",
        correct="c",
        why={
            "a": "If all 90 errors of B are also errors of A, the discordant pairs are 10 against "
            "0, and p = 0.002.",
            "b": "The test set is still a random sample. If they share no error, the discordant "
            "pairs are 100 against 90, and p is about 0.5.",
            "c": "With 90 errors in common, the discordant pairs are 10 against 0, and p = 0.002. "
            "With none in common, they are 100 against 90, and p is about 0.5.",
            "d": "McNemar's test uses only whether each prediction is right or wrong, for any "
            "number of classes.",
        },
    ),
    Exercise(
        id="22-worst-class",
        function="find_worst_class",
        cases=[
            make_worst_class_case(KNeighborsClassifier(3), [45, 30, 15], 1.2, seed=0),
            make_worst_class_case(LinearDiscriminantAnalysis(), [30, 24, 36, 27], 0.8, seed=1),
            make_worst_class_case(DecisionTreeClassifier(random_state=0), [21, 45, 30], 1, seed=2),
        ],
        expected=lambda estimator, X, y, cv: select_class(estimator, X, y, cv),
        mistakes={
            "These are predictions of the training set. Use `cross_val_predict` with `cv`.": (
                partial(select_class, is_out_of_fold=False)
            ),
            "This is the precision. Recall divides by the row totals, which count the true "
            "classes.": partial(select_class, normalize="columns"),
            "The largest value in a row can be the class itself. Leave out the diagonal when you "
            "look for the other class.": partial(select_class, excludes_diagonal=False),
            "You return indices. The rows and columns of the matrix follow `np.unique(y)`: "
            "return those labels.": partial(
                select_class, convert_label=lambda label, labels: labels.index(label)
            ),
            "Your labels are in order of first appearance. The rows and columns of the matrix "
            "are in sorted order: use `np.unique(y)`.": lambda estimator, X, y, cv: select_class(
                estimator,
                X,
                y,
                cv,
                convert_label=lambda label, labels: pd.unique(y)[labels.index(label)],
            ),
        },
    ),
]
