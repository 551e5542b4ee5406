"""Checks for lesson 04, confusion and cost."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, WrongAnswerError, require

TP, FN, FP, TN = range(4)


def count_cells(truth: Any, predicted: Any, weights: Any = None) -> Any:
    """Return TP, FN, FP and TN, in that order."""
    return np.bincount(2 * ~truth + ~predicted, weights, minlength=4)


def merge_classes(matrix: Any, k: int) -> Any:
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    return count_cells(rows == k, columns == k, matrix.ravel())


def make_labels(initials: str) -> Any:
    return np.array(["ill" if letter == "i" else "well" for letter in initials])


def compute_threshold(costs: dict[str, float]) -> float:
    return (costs["fp"] - costs["tn"]) / (costs["fp"] - costs["tn"] + costs["fn"] - costs["tp"])


def fit_thresholded(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    pos_label: Any,
    costs: dict[str, float],
    *,
    get_threshold: Callable[..., float] = compute_threshold,
    use_pos_label: bool = True,
) -> Any:
    """The defaults give the right answer."""
    return FixedThresholdClassifier(
        estimator, threshold=get_threshold(costs), pos_label=pos_label if use_pos_label else None
    ).fit(X, y)


NOT_A_CLASSIFIER_HINT = "Return a classifier, which has a `predict` method."
NOT_FITTED_HINT = "Your classifier is not fitted. Call its `fit` before you return it."
WRONG_PREDICTIONS_HINT = (
    "Some predictions do not have the lower expected cost. Fit the given `estimator` on all the "
    "data, and apply the threshold t* to the probability of `pos_label`."
)
THRESHOLD_MISTAKES = {
    "Your threshold applies to the label that sorts last. Pass `pos_label`.": partial(
        fit_thresholded, use_pos_label=False
    ),
    "Your classifier still uses the threshold 1/2.": partial(
        fit_thresholded, get_threshold=lambda costs: 0.5
    ),
    "Your threshold ignores the costs of the right predictions. Use the two regrets.": partial(
        fit_thresholded, get_threshold=lambda costs: costs["fp"] / (costs["fp"] + costs["fn"])
    ),
    "The two regrets are swapped. A costly false negative must lower the threshold.": partial(
        fit_thresholded, get_threshold=lambda costs: 1 - compute_threshold(costs)
    ),
    "Your threshold is the ratio of the two regrets. Divide by their sum.": partial(
        fit_thresholded, get_threshold=lambda c: (c["fp"] - c["tn"]) / (c["fn"] - c["tp"])
    ),
}


def verify_cost_classifier(fit_classifier: Callable[..., Any]) -> str:
    rng = np.random.default_rng(0)
    grid = np.linspace(-4, 6, 401).reshape(-1, 1)
    cases: list[tuple[Any, Any, Any, dict[str, float]]] = [
        (LogisticRegression(), "yes", "no", {"tp": -20, "fn": 30, "fp": 12, "tn": 2}),
        (GaussianNB(), "fraud", "honest", {"tp": 5, "fn": 45, "fp": 4, "tn": -1}),
        (LinearDiscriminantAnalysis(), 1, 0, {"tp": -1, "fn": 2, "fp": 9, "tn": 0}),
    ]
    for estimator, pos_label, neg_label, costs in cases:
        is_positive = rng.permutation(120) < 40
        X = rng.normal(2 * is_positive, 1).reshape(-1, 1)
        y = np.where(is_positive, pos_label, neg_label)
        model = fit_classifier(clone(estimator), X.copy(), y.copy(), pos_label, dict(costs))
        require(hasattr(model, "predict"), NOT_A_CLASSIFIER_HINT)
        try:
            predicted = model.predict(grid)
        except NotFittedError as error:
            raise WrongAnswerError(NOT_FITTED_HINT) from error
        arguments = estimator, X, y, pos_label, costs
        if np.array_equal(predicted, fit_thresholded(*arguments).predict(grid)):
            continue
        detail = f"pos_label={pos_label!r}, costs={costs}"
        for hint, mistake in THRESHOLD_MISTAKES.items():
            require(not np.array_equal(predicted, mistake(*arguments).predict(grid)), hint, detail)
        raise WrongAnswerError(WRONG_PREDICTIONS_HINT, detail)
    return "On three problems, every prediction has the lower expected cost."


QUESTIONS = [
    Quiz(
        id="04-read-the-labels",
        correct="b",
        why={
            "a": "That would be so in this course's layout. Which class does scikit-learn list "
            "first?",
            "b": "Class 0 comes first, so the frauds are the second row. Of those 4, the model "
            "predicted 1 as honest. The 6 are false positives.",
            "c": "That is all the errors. Only one of the two kinds is an undetected fraud.",
            "d": "This count is on the diagonal, so these predictions were right.",
        },
    ),
    Exercise(
        id="04-count-outcomes",
        function="count_outcomes",
        cases=[
            (make_labels("iwiwwiw"), np.array([0.9, 0.8, 0.7, 0.6, 0.2, 0.1, 0.55]), 0.5),
            (make_labels("wiiwww"), np.array([0.3, 0.3, 0.8, 0.1, 0.2, 0.05]), 0.3),
            (make_labels("iiiww"), np.array([0.6, 0.95, 0.4, 0.7, 0.1]), 0.9),
        ],
        expected=lambda labels, scores, t: tuple(count_cells(labels == "ill", scores >= t)),
        mistakes={
            "A score equal to the threshold counts as positive.": (
                lambda labels, scores, t: tuple(count_cells(labels == "ill", scores > t))
            ),
            "Your FN and FP are swapped. A false negative is a positive observation that is "
            "predicted negative.": (
                lambda labels, scores, t: tuple(count_cells(scores >= t, labels == "ill"))
            ),
            "This is scikit-learn's order, which starts with the true negatives.": (
                lambda labels, scores, t: tuple(count_cells(labels == "ill", scores >= t)[::-1])
            ),
            "You treat `well` as the positive class. Positive is what we are looking for.": (
                lambda labels, scores, t: tuple(count_cells(labels == "well", scores >= t))
            ),
            "You compare the scores with 0.5. Use the threshold `t`.": (
                lambda labels, scores, t: tuple(count_cells(labels == "ill", scores >= 0.5))
            ),
        },
    ),
    Exercise(
        id="04-accuracy-at",
        function="accuracy_at",
        cases=[(0.9, 0.2, 0.1), (0.0, 0.0, 0.03), (0.6, 0.05, 0.5), (0.75, 0.4, 0.8)],
        expected=lambda tpr, fpr, prevalence: 1 - fpr - prevalence * (1 - tpr - fpr),
        mistakes={
            "This is the share of positive predictions. Which negatives are predicted right?": (
                lambda tpr, fpr, prevalence: prevalence * tpr + (1 - prevalence) * fpr
            ),
            "This is the balanced accuracy. The accuracy weights each class by its size.": (
                lambda tpr, fpr, prevalence: (tpr + 1 - fpr) / 2
            ),
            "Your weights are swapped: the prevalence is the share of positives.": (
                lambda tpr, fpr, prevalence: (1 - prevalence) * tpr + prevalence * (1 - fpr)
            ),
            "This is the error rate.": (
                lambda tpr, fpr, prevalence: prevalence * (1 - tpr) + (1 - prevalence) * fpr
            ),
        },
    ),
    Quiz(
        id="04-fraud-detector",
        correct="c",
        why={
            "a": "That would be its TPR. Frauds are so few that a detector could detect none "
            "and still reach this accuracy.",
            "b": "Accepting everything is indeed right more often, 99.9% of the time. But do its "
            "errors cost the same as the detector's?",
            "c": "It makes 5 errors in 1,000 payments, against 1. If all 5 are false positives, "
            "the bank may save money. You need the confusion matrix and the costs.",
            "d": "In 1,000 payments it makes 5 errors, and at most 1 is a false negative. So at "
            "least 4 are false positives, against at most 1 true positive.",
        },
    ),
    Exercise(
        id="04-tipping-cost",
        function="tipping_cost",
        cases=[
            ((150, 40, 60, 250), (145, 45, 5, 305)),
            ((10, 20, 4, 66), (26, 4, 44, 26)),
            ((45, 5, 12, 38), (25, 25, 2, 48)),
        ],
        expected=lambda a, b: abs(a[TN] - b[TN]) / abs(a[TP] - b[TP]),
        mistakes={
            "Your ratio is inverted, or you read the counts in another order than "
            "(TP, FN, FP, TN). How many false positives cost as much as one false negative?": (
                lambda a, b: (b[FN] - a[FN]) / (a[FP] - b[FP])
            ),
            "The size is right, but the cost must be positive here. Check the signs "
            "when you move terms across the equation.": (
                lambda a, b: (a[FP] - b[FP]) / (a[FN] - b[FN])
            ),
            "You round down with `//`. The cost need not be a whole number.": (
                lambda a, b: (a[FP] - b[FP]) // (b[FN] - a[FN])
            ),
        },
    ),
    Exercise(
        id="04-refusal-threshold",
        function="refusal_threshold",
        cases=[(0.05, 0.0), (0.1, 0.6), (0.03, 0.9), (0.25, 0.3)],
        expected=lambda interest, recovered: 1 / (1 + (1 - recovered) / interest),
        mistakes={
            "This threshold is for the probability of repayment, not of default.": (
                lambda interest, recovered: (1 - recovered) / (interest + 1 - recovered)
            ),
            "`recovered` is what the bank gets back. What does it lose?": (
                lambda interest, recovered: interest / (interest + recovered)
            ),
            "This is the ratio of the two regrets, which is the odds of default, not the "
            "probability. Only a client who repays brings in interest.": (
                lambda interest, recovered: interest / (1 - recovered)
            ),
            "You assume that a default loses the whole euro, but a part is recovered.": (
                lambda interest, recovered: interest / (interest + 1)
            ),
        },
    ),
    Quiz(
        id="04-a-tax-on-positives",
        correct="a",
        why={
            "a": "The tax adds the same amount to a false negative and to a true positive, so the "
            "regret is unchanged. You pay more, but no decision can avoid it.",
            "b": "A false negative does cost 50 more. What has happened to the cost of detecting "
            "the same observation, and so to the regret?",
            "c": "A true positive does cost 50 more. But would you avoid the tax by predicting "
            "negative for that observation?",
            "d": "The prevalence sets the total amount of tax. It is not in the formula for the "
            "threshold, because a calibrated score has already taken it into account.",
        },
    ),
    Exercise(
        id="04-one-against-rest",
        function="one_against_rest",
        cases=[
            (np.array([[50, 8, 2], [5, 30, 10], [1, 4, 15]]), 2),
            (np.array([[9, 3, 0], [1, 7, 2], [4, 6, 11]]), 1),
            (np.array([[5, 1, 0, 2], [0, 6, 3, 1], [4, 2, 7, 0], [3, 0, 1, 8]]), 0),
        ],
        expected=lambda matrix, k: tuple(merge_classes(matrix, k)),
        mistakes={
            "Your FN and FP are swapped. The true classes are in the rows.": (
                lambda matrix, k: tuple(merge_classes(matrix.T, k))
            ),
            "Your TN is the rest of the diagonal. Once the other classes are merged, confusing "
            "two of them is no longer an error.": (
                lambda matrix, k: (*merge_classes(matrix, k)[:TN], matrix.trace() - matrix[k, k])
            ),
            "Your FN and FP are a whole row and a whole column, which include the TP.": (
                lambda matrix, k: (
                    matrix[k, k],
                    matrix[k].sum(),
                    matrix[:, k].sum(),
                    merge_classes(matrix, k)[TN],
                )
            ),
            "For TN you subtract the row and the column, and so subtract one cell twice.": (
                lambda matrix, k: (
                    *merge_classes(matrix, k)[:TN],
                    merge_classes(matrix, k)[TN] - matrix[k, k],
                )
            ),
        },
    ),
    BehaviorExercise(
        id="04-cost-classifier",
        function="fit_cost_classifier",
        verify=verify_cost_classifier,
        mistakes={
            **THRESHOLD_MISTAKES,
            NOT_A_CLASSIFIER_HINT: lambda estimator, X, y, *_: estimator.fit(X, y).predict(X),
            NOT_FITTED_HINT: lambda estimator, *_: FixedThresholdClassifier(estimator),
            WRONG_PREDICTIONS_HINT: partial(fit_thresholded, get_threshold=lambda costs: 0.3),
        },
        alternatives=[
            lambda estimator, X, y, pos_label, costs: fit_thresholded(
                FrozenEstimator(estimator.fit(X, y)), X, y, pos_label, costs
            ),
            lambda estimator, X, y, pos_label, costs: FixedThresholdClassifier(
                estimator, threshold=1 - compute_threshold(costs), pos_label=y[y != pos_label][0]
            ).fit(X, y),
        ],
    ),
]
