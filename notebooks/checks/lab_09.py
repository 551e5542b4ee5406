"""Checks for lab 09, class weights, thresholds and calibration."""

from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import NOT_FITTED_HINT, check_fitted, check_number, describe_result


def make_data(seed: int) -> tuple[Any, Any, Any]:
    """Return the features, the labels and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 1))
    probabilities = expit(1.5 * X[:, 0] - 1.2)
    return X, rng.binomial(1, probabilities), probabilities


SWAP_HINT = "The costs are exchanged. A false negative, a missed positive, costs `cost_ratio`."
TOTAL_HINT = "This is the total cost. Divide it by the number of people."
COST_HINT = "Add `cost_ratio` for each false negative and 1 for each false positive, then average."


def compute_cost(y: Any, predicted: Any, ratio: float) -> float:
    return float(np.mean(ratio * (y > predicted) + (y < predicted)))


def verify_cost(compute_mean_cost: Function) -> str:
    for seed, ratio in enumerate((4, 2.5)):
        _, y, probabilities = make_data(seed)
        predicted = (probabilities > 0.5).astype(int)
        result = check_number(compute_mean_cost(y, predicted, ratio))
        expected = compute_cost(y, predicted, ratio)
        require(not np.isclose(result, compute_cost(predicted, y, ratio)), SWAP_HINT)
        require(not np.isclose(result, expected * len(y)), TOTAL_HINT)
        require(np.isclose(result, expected), COST_HINT, describe_result(result, expected))
    return "Each kind of error has its own cost."


UNWEIGHTED_HINT = "The probabilities are those of a model without weights."
CLASS_HINT = "The larger weight is on the negative class. Put it on class 1."
RATIO_HINT = 'Weight by the argument `cost_ratio`, not by a constant or by "balanced".'


def verify_weights(fit_weighted: Function) -> str:
    for seed, ratio in enumerate((9, 2)):
        X, y, _ = make_data(seed)
        weighted = check_fitted(fit_weighted(X, y, ratio)).predict_proba(X)[:, 1]
        plain = LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
        shift = np.median(logit(weighted) - logit(plain))
        require(abs(shift) > 0.1, UNWEIGHTED_HINT)
        require(shift > 0, CLASS_HINT)
        require(abs(shift - np.log(ratio)) < 0.25, RATIO_HINT)
    return "The weights multiply the odds by about `cost_ratio`."


def make_weighted_fit(class_weight: Any) -> Function:
    return lambda X, y, ratio: LogisticRegression(class_weight=class_weight).fit(X, y)


SHAPE_HINT = "Return one decision, 0 or 1, for each probability."
DEFAULT_HINT = "A threshold of 0.5 is best only when both errors cost the same."
THRESHOLD_HINT = (
    "For a probability p, contacting costs 1 - p on average, and not contacting costs p times "
    "the argument `cost_ratio`."
)


def verify_decisions(decide_contacts: Function) -> str:
    for seed, ratio in enumerate((4, 9, 0.5)):
        p = make_data(seed)[2]
        decisions = np.asarray(decide_contacts(p, ratio))
        require(decisions.shape == p.shape and np.isin(decisions, (0, 1)).all(), SHAPE_HINT)
        require((decisions != (p > 0.5)).any(), DEFAULT_HINT)
        require((decisions == (ratio * p > 1 - p)).all(), THRESHOLD_HINT)
    return "Each person gets the decision with the lower expected cost."


BIAS_HINT = (
    "The probabilities of a weighted model are still too high. Recalibrate, without weights."
)
LEAK_HINT = (
    "A model that overfits is still overconfident. Fit the calibration on observations that the "
    "model was not fitted on."
)
MODEL_HINT = "The probabilities do not follow the scores of `model`. Recalibrate that classifier."


def verify_calibration(fit_calibrated: Function) -> str:
    X, y, _ = make_data(0)
    X_test, y_test, truth = make_data(1)
    model = check_fitted(fit_calibrated(LogisticRegression(class_weight={1: 9}), X, y))
    p = model.predict_proba(X_test)[:, 1]
    require(abs(p.mean() - truth.mean()) < 0.08, BIAS_HINT)
    require(np.abs(p - truth).mean() < 0.1, MODEL_HINT)
    X, y, _ = make_data(2)
    p = check_fitted(fit_calibrated(KNeighborsClassifier(1), X, y)).predict_proba(X_test)[:, 1]
    require(np.mean((p - y_test) ** 2) < 0.23, LEAK_HINT)
    require(np.abs(p - truth).mean() > 0.06, MODEL_HINT)
    return "It recalibrates both a weighted model and a model that overfits."


QUESTIONS = [
    BehaviorExercise(
        id="lab09-cost",
        function="compute_mean_cost",
        verify=verify_cost,
        mistakes={
            SWAP_HINT: lambda y, predicted, ratio: compute_cost(predicted, y, ratio),
            TOTAL_HINT: lambda y, predicted, ratio: len(y) * compute_cost(y, predicted, ratio),
            COST_HINT: lambda y, predicted, ratio: np.mean(y != predicted),
        },
        alternatives=[
            compute_cost,
            lambda y, p, ratio: confusion_matrix(y, p).ravel() @ [0, 1, ratio, 0] / len(y),
        ],
    ),
    BehaviorExercise(
        id="lab09-weights",
        function="fit_weighted",
        verify=verify_weights,
        mistakes={
            NOT_FITTED_HINT: lambda X, y, ratio: LogisticRegression(),
            UNWEIGHTED_HINT: make_weighted_fit(None),
            CLASS_HINT: make_weighted_fit({0: 9}),
            RATIO_HINT: make_weighted_fit("balanced"),
        },
        alternatives=[
            lambda X, y, r: LogisticRegression().fit(X, y, sample_weight=np.where(y, r, 1)),
            lambda X, y, r: LogisticRegression(class_weight={0: 1 / r, 1: 1}).fit(X, y),
        ],
    ),
    BehaviorExercise(
        id="lab09-threshold",
        function="decide_contacts",
        verify=verify_decisions,
        mistakes={
            SHAPE_HINT: lambda p, ratio: 1 / (1 + ratio),
            DEFAULT_HINT: lambda p, ratio: p > 0.5,
            THRESHOLD_HINT: lambda p, ratio: p > 1 / ratio,
        },
        alternatives=[
            lambda p, ratio: p / (1 - p) >= 1 / ratio,
            lambda p, ratio: np.argmin([ratio * p, 1 - p], axis=0).tolist(),
        ],
    ),
    BehaviorExercise(
        id="lab09-calibration",
        function="fit_calibrated",
        verify=verify_calibration,
        mistakes={
            BIAS_HINT: lambda model, X, y: model.fit(X, y),
            LEAK_HINT: lambda m, X, y: CalibratedClassifierCV(FrozenEstimator(m.fit(X, y))).fit(
                X, y
            ),
            MODEL_HINT: lambda model, X, y: LogisticRegression().fit(X, y),
        },
        alternatives=[
            lambda m, X, y: CalibratedClassifierCV(m, method="isotonic", cv=3).fit(X, y),
            lambda m, X, y: CalibratedClassifierCV(FrozenEstimator(m.fit(X[::2], y[::2]))).fit(
                X[1::2], y[1::2]
            ),
        ],
    ),
]
