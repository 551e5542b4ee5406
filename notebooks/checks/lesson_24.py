"""Checks for lesson 24, shift and subgroups."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require

from .probes import RecordingClassifier, check_number, describe_result, record_fits

NOT_FITTED_HINT = "Use the `classifier` that your function receives."
TRAINING_HINT = (
    "The classifier is scored on rows that it was fitted on, so it can find a shift where there is "
    "none. Use cross-validation."
)
NO_SHIFT_HINT = (
    "With no shift, your result is far from 0.5. Is it the accuracy? With sets of unequal sizes, "
    "only the AUC has a baseline of 0.5. Also check that the folds are stratified."
)
REVERSED_HINT = "Your AUC is below 0.5. Use column 1 of `predict_proba`, that of the label 1."
LABELS_HINT = (
    "Your AUC is too low for this shift. Compute it from probabilities, not from predicted labels."
)
TOO_HIGH_HINT = "Your AUC is too high for this shift. Is the domain label among the features?"


def make_reweighting_case(errors: str, groups: str, new_groups: str) -> tuple[np.ndarray, ...]:
    return np.array(list(errors), dtype=int), np.array(list(groups)), np.array(list(new_groups))


def compute_shares(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each item of `groups`, the share of `values` that equal it."""
    return (groups[:, None] == values).mean(axis=1)


def verify_shift_measure(measure_shift: Callable[..., Any]) -> str:
    rng = np.random.default_rng(0)
    X_source, X_new = rng.normal(size=(1500, 2)), rng.normal(size=(500, 2))

    def measure_offset(offset: float) -> float:
        classifier = RecordingClassifier(LinearDiscriminantAnalysis())
        return check_number(
            measure_shift(classifier, X_source.copy(), X_new + np.array([offset, 0]))
        )

    with record_fits() as records:
        unshifted_auc = measure_offset(0)
    require(records, NOT_FITTED_HINT)
    for record in records:
        is_reused = any(np.isin(rows[:, 0], record.X[:, 0]).any() for rows in record.predicted)
        require(not is_reused, TRAINING_HINT)
    require(abs(unshifted_auc - 0.5) < 0.08, NO_SHIFT_HINT, describe_result(unshifted_auc))
    # An offset of one standard deviation has a true AUC of Φ(1/√2) = 0.76.
    auc = measure_offset(1)
    detail = describe_result(auc, 0.76)
    require(auc > 0.4, REVERSED_HINT, detail)
    require(auc > 0.7, LABELS_HINT, detail)
    require(auc < 0.82, TOO_HIGH_HINT, detail)
    return f"The held-out AUC is {unshifted_auc:.2f} with no shift, and {auc:.2f} with one."


def stack_domains(X_source: np.ndarray, X_new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.vstack([X_source, X_new]), np.repeat([0, 1], [len(X_source), len(X_new)])


def score_domains(classifier: Any, *domains: np.ndarray, scoring: str) -> float:
    return cross_val_score(classifier, *stack_domains(*domains), scoring=scoring).mean()


def score_training_rows(classifier: Any, *domains: np.ndarray) -> float:
    X, y = stack_domains(*domains)
    return roc_auc_score(y, classifier.fit(X, y).predict_proba(X)[:, 1])


def make_group_case(estimator: Any, seed: int) -> tuple[Any, ...]:
    """The subgroup "west" has no positive."""
    rng = np.random.default_rng(seed)
    subgroups = rng.permutation(np.repeat(["north", "south", "west"], [45, 35, 10]))
    y = ((rng.random(90) < 0.5) & (subgroups != "west")).astype(int)
    X = (rng.normal(size=(90, 2)) + y[:, None]).round(3)
    return estimator, X, y, subgroups, KFold(3, shuffle=True, random_state=seed)


def compute_group_recalls(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    subgroups: np.ndarray,
    cv: Any,
    *,
    is_out_of_fold: bool = True,
    select_rows: Callable[..., np.ndarray] = lambda y, predicted: y == 1,
    fill_value: float = np.nan,
) -> dict[str, float]:
    """The defaults give the right answer. `select_rows` gives the mask of the denominator."""
    predicted = (
        cross_val_predict(estimator, X, y, cv=cv)
        if is_out_of_fold
        else clone(estimator).fit(X, y).predict(X)
    )
    mask = select_rows(y, predicted)
    rates = pd.Series(predicted == y)[mask].groupby(subgroups[mask]).mean()
    return {str(name): float(rates.get(name, fill_value)) for name in np.unique(subgroups)}


def index_with_labels(
    estimator: Any, X: np.ndarray, y: np.ndarray, subgroups: np.ndarray, cv: Any
) -> dict[str, float]:
    """Uses the integer array `y` as an index, where a boolean mask is required."""
    predicted = cross_val_predict(estimator, X, y, cv=cv)
    masks = {str(name): subgroups == name for name in np.unique(subgroups)}
    return {name: predicted[mask][y[mask]].mean() for name, mask in masks.items()}


QUESTIONS = [
    Quiz(
        id="24-domain-auc",
        correct="c",
        why={
            "a": "The domain classifier never sees the target. After the simulated concept shift, "
            "its AUC was 0.5 and the error rate was far higher.",
            "b": "This AUC belongs to the domain classifier, not to the model. It says that old "
            "and new features cannot be told apart.",
            "c": "There is no sign of a change in p(x). Only new labels can show whether "
            "p(y | x) has changed.",
            "d": "There may have been one, but the AUC is also 0.5 when nothing has changed.",
        },
    ),
    Exercise(
        id="24-reweight",
        function="reweight_error",
        cases=[
            make_reweighting_case("000110", "aaaabb", "abbb"),
            make_reweighting_case("10011010", "abababcc", "ccaca"),
            make_reweighting_case("110100000", "aabbbcccc", "cbaaaab"),
        ],
        expected=lambda errors, groups, new_groups: np.average(
            errors, weights=compute_shares(new_groups, groups) / compute_shares(groups, groups)
        ),
        mistakes={
            "This is the error rate of the test set. The groups now have other shares.": (
                lambda errors, groups, new_groups: errors.mean()
            ),
            "The weight of an observation is the new share of its group divided by the old share. "
            "You use the new share alone.": lambda errors, groups, new_groups: np.average(
                errors, weights=compute_shares(new_groups, groups)
            ),
            "You give each group the same weight. Weight it by its share of `new_groups`.": (
                lambda errors, groups, new_groups: np.mean(
                    [errors[groups == group].mean() for group in np.unique(new_groups)]
                )
            ),
        },
    ),
    BehaviorExercise(
        id="24-domain-classifier",
        function="measure_shift",
        verify=verify_shift_measure,
        mistakes={
            NOT_FITTED_HINT: lambda _, *domains: score_domains(
                LinearDiscriminantAnalysis(), *domains, scoring="roc_auc"
            ),
            TRAINING_HINT: score_training_rows,
            NO_SHIFT_HINT: partial(score_domains, scoring="accuracy"),
            REVERSED_HINT: lambda *arguments: 1 - score_domains(*arguments, scoring="roc_auc"),
            # The AUC of predicted labels equals their balanced accuracy.
            LABELS_HINT: partial(score_domains, scoring="balanced_accuracy"),
        },
        alternatives=[
            partial(score_domains, scoring="roc_auc"),
            lambda classifier, source, new: score_domains(
                classifier, new, source, scoring="roc_auc"
            ),
        ],
    ),
    Quiz(
        id="24-six-positives",
        correct="d",
        why={
            "a": "Always answering no would be right for 394 of the 400, or 98.5%. With so low a "
            "base rate, accuracy says nothing about the positives.",
            "b": "Recall is computed on the positives alone. Its sample size is 6, not 400.",
            "c": "A difference that is not significant can still be large. The interval includes "
            "80%, but it also includes 20%.",
            "d": "The Wilson interval for 3 out of 6 runs from 19% to 81%. Report the counts and "
            "the interval, and collect more positives.",
        },
    ),
    Exercise(
        id="24-required-fpr",
        function="compute_required_fpr",
        cases=[(0.2, 0.6, 0.75), (0.5, 0.8, 0.9), (0.1, 0.8, 0.4), (0.3, 0.5, 0.7)],
        expected=lambda base_rate, tpr, precision: (
            (base_rate * tpr / precision - base_rate * tpr) / (1 - base_rate)
        ),
        mistakes={
            "This is the share of false positives among all people. The FPR is their share among "
            "the negatives.": lambda rate, tpr, precision: rate * tpr * (1 - precision) / precision,
            "This is the share of false positives among the predicted positives. The FPR is their "
            "share among the negatives.": lambda rate, tpr, precision: 1 - precision,
            "The odds of the precision are inverted. A higher precision needs a lower FPR.": (
                lambda rate, tpr, precision: tpr * rate / (1 - rate) * precision / (1 - precision)
            ),
            "The odds of the base rate are inverted. A lower base rate needs a lower FPR.": (
                lambda rate, tpr, precision: tpr * (1 - rate) / rate * (1 - precision) / precision
            ),
        },
    ),
    Exercise(
        id="24-recall-by-group",
        function="compute_recall_by_group",
        cases=[
            make_group_case(KNeighborsClassifier(1), seed=0),
            make_group_case(LinearDiscriminantAnalysis(), seed=1),
            make_group_case(KNeighborsClassifier(5), seed=2),
        ],
        expected=lambda estimator, X, y, subgroups, cv: compute_group_recalls(
            estimator, X, y, subgroups, cv
        ),
        mistakes={
            "These are predictions of the training set. Use `cross_val_predict` with `cv`.": (
                partial(compute_group_recalls, is_out_of_fold=False)
            ),
            "With no positive, the recall is unknown, not 0. Pass `zero_division=np.nan`.": (
                partial(compute_group_recalls, fill_value=0)
            ),
            "`y` holds integers, so `predicted[y]` selects the rows at indices 0 and 1. Select the "
            "positives with the boolean mask `y == 1`.": index_with_labels,
            "This is the accuracy. Recall uses only the positives of each subgroup.": partial(
                compute_group_recalls, select_rows=lambda y, predicted: y >= 0
            ),
            "This is the precision. `recall_score` takes the true labels first.": partial(
                compute_group_recalls, select_rows=lambda y, predicted: predicted == 1
            ),
        },
    ),
]
