"""Checks for lab 04, from costs to a threshold."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import sem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from coursekit.course.exercises import BehaviorExercise, Exercise, Function, require

from .probes import check_number, check_tuple, describe_result

type Array = NDArray[Any]
type Prices = dict[str, float]

MALIGNANT, BENIGN = 0, 1


def make_patients(row_count: int, seed: int) -> tuple[pd.DataFrame, Array, Array]:
    """Return the features, the target, and the true probability of the class `MALIGNANT`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (row_count, 2)), columns=["radius", "smoothness"])
    probabilities = expit(X.to_numpy() @ [1.5, 2.5] - 1.7)
    y = np.where(rng.random(row_count) < probabilities, MALIGNANT, BENIGN)
    return X, y, probabilities


SHAPE_HINT = "Return one probability for each test patient: a single column of `predict_proba`."
LABELS_HINT = "These are predicted classes. A threshold needs probabilities: use `predict_proba`."
RANGE_HINT = "A probability lies between 0 and 1. Use `predict_proba`, not `decision_function`."
COLUMN_HINT = (
    "These are the probabilities of a benign tumour. Here malignant is coded 0, and the columns "
    "of `predict_proba` follow the sorted labels."
)
LEAK_HINT = (
    "A patient's probability depends on the other test patients. Fit the scaler on the training "
    "set only: a pipeline does this for you."
)
CALIBRATION_HINT = (
    "These probabilities are far from the true ones, so a threshold computed from costs would "
    "not apply. Fit a logistic regression on all the features, with no class weights, and "
    "transform `X_test` with the same scaler as `X_train`."
)
SCALING_HINT = (
    "The probabilities change with the units of a feature, because the penalty depends on the "
    "size of the coefficients. Standardise the features."
)


def verify_probabilities(predict_malignancy: Function) -> str:
    def predict(X_train: pd.DataFrame, y_train: Array, X_test: pd.DataFrame) -> Array:
        result = np.asarray(predict_malignancy(X_train.copy(), y_train.copy(), X_test.copy()))
        require(result.shape == (len(X_test),), SHAPE_HINT, f"returned shape {result.shape}")
        return result

    for seed in (0, 2):
        X, y, _ = make_patients(1500, seed)
        X_test, _, truth = make_patients(100, seed + 1)
        result = predict(X, y, X_test)
        require(not np.isin(result, [0, 1]).all(), LABELS_HINT)
        require(((result >= 0) & (result <= 1)).all(), RANGE_HINT)
        require(np.cov(result, truth)[0, 1] > -0.01, COLUMN_HINT)
        # Outliers in the test set move any scaler that is fitted on it.
        with_outliers = predict(X, y, pd.concat([X_test, 300 * X_test], ignore_index=True))
        require(np.abs(with_outliers[:100] - result).mean() < 0.04, LEAK_HINT)
        require(np.abs(result - truth).mean() < 0.06, CALIBRATION_HINT)
        rescaled = predict(X * [1, 0.02], y, X_test * [1, 0.02])
        require(np.abs(rescaled - result).mean() < 0.04, SCALING_HINT)
    return "They are calibrated probabilities of malignancy, learned from the training set alone."


def predict_with(
    X_train: Any,
    y_train: Any,
    X_test: Any,
    *,
    scaler: Any = StandardScaler,
    method: str = "predict_proba",
    index: Any = np.s_[:, MALIGNANT],
    **options: Any,
) -> Array:
    model = make_pipeline(scaler(), LogisticRegression(**options)).fit(X_train, y_train)
    return getattr(model, method)(X_test)[index]


def predict_with_shared_scaler(X_train: Any, y_train: Any, X_test: Any) -> Array:
    scaler = StandardScaler().fit(pd.concat([X_train, X_test]))
    model = LogisticRegression().fit(scaler.transform(X_train), y_train)
    return model.predict_proba(scaler.transform(X_test))[:, MALIGNANT]


PRICE_LISTS: list[Prices] = [
    {"biopsy": 900, "visit": 300, "early": 4000, "late": 9000},
    {"biopsy": 50, "visit": 10, "early": 100, "late": 260},
    {"biopsy": 2000, "visit": 150, "early": 12_000, "late": 60_000},
]


def compute_threshold(prices: Prices) -> float:
    return (prices["biopsy"] - prices["visit"]) / (prices["late"] - prices["early"])


def solve_threshold(prices: Prices) -> float:
    def compute_difference(probability: float) -> float:
        referral_cost = prices["biopsy"] + probability * prices["early"]
        return referral_cost - prices["visit"] - probability * prices["late"]

    return brentq(compute_difference, 0, 1)


def divide_regrets(fp_regret: float, fn_regret: float) -> float:
    return fp_regret / (fp_regret + fn_regret)


THRESHOLD_MISTAKES: dict[str, Callable[[Prices], float]] = {
    "The two regrets are swapped. A costly false negative must lower the threshold on the "
    "probability of malignancy.": lambda prices: 1 - compute_threshold(prices),
    "A patient who is not referred still has a visit, whatever the tumour is.": lambda prices: (
        compute_threshold(prices | {"visit": 0})
    ),
    "A cancer that is found early must be treated too, so a true positive has a cost.": (
        lambda prices: compute_threshold(prices | {"early": 0})
    ),
    "You used the costs of the two errors. Use their regrets: subtract the cost of the right "
    "decision for the same patient.": lambda prices: divide_regrets(
        prices["biopsy"], prices["visit"] + prices["late"]
    ),
    "A patient with a cancer also pays for the biopsy or the visit. Add these to the costs of a "
    "true positive and of a false negative.": lambda prices: divide_regrets(
        prices["biopsy"] - prices["visit"], prices["late"] - prices["early"]
    ),
}
THRESHOLD_HINT = (
    "At your threshold the two decisions do not have the same expected cost. Write down the cost "
    "of each of the four outcomes, then the two regrets."
)


def verify_threshold(answer: Function) -> str:
    for prices in PRICE_LISTS:
        result, expected = check_number(answer(dict(prices))), compute_threshold(prices)
        detail = f"prices = {prices}\n{describe_result(result, expected)}"
        for hint, mistake in THRESHOLD_MISTAKES.items():
            require(not np.isclose(result, mistake(prices)), hint, detail)
        require(abs(result - expected) < 0.001, THRESHOLD_HINT, detail)
    return "At your threshold both decisions have the same expected cost, for three price lists."


def compute_patient_costs(y_true: Array, is_referred: Array, prices: Prices) -> Array:
    examination = np.where(is_referred, prices["biopsy"], prices["visit"])
    treatment = np.where(is_referred, prices["early"], prices["late"])
    return examination + (y_true == MALIGNANT) * treatment


def compute_swapped_costs(y_true: Array, is_referred: Array, prices: Prices) -> Array:
    return compute_patient_costs(y_true, ~is_referred, prices)


def compute_costs_without_examination(y_true: Array, is_referred: Array, prices: Prices) -> Array:
    examination = np.where(is_referred, prices["biopsy"], prices["visit"])
    treatment = np.where(is_referred, prices["early"], prices["late"])
    return np.where(y_true == MALIGNANT, treatment, examination)


def compute_costs_with_bitwise_not(y_true: Array, is_referred: Array, prices: Prices) -> Array:
    examination = np.where(is_referred, prices["biopsy"], prices["visit"])
    return examination + ~y_true * np.where(is_referred, prices["early"], prices["late"])


def compute_costs_with_constants(y_true: Array, is_referred: Array, prices: Prices) -> Array:
    constants: Prices = {"biopsy": 1200, "visit": 200, "early": 10_000, "late": 30_000}
    return compute_patient_costs(y_true, is_referred, constants)


ARRAY_HINT = "Return two numbers, not arrays. The saving is the mean over the patients."
SAVING_SIGN_HINT = "The sign is reversed. The saving is positive when the new policy costs less."
TOTAL_HINT = "This is the total saving. Return the saving per patient."
SAVING_HINT = "The first value is not the mean of `current_costs - new_costs`."
UNPAIRED_HINT = (
    "You treated the two arrays as independent samples, but they describe the same patients. "
    "Subtract first, then compute the standard error of the differences."
)
DEVIATION_HINT = "This is the standard deviation of one patient's saving. Divide it by √n."
STANDARD_ERROR_HINT = "The second value is not the standard error of the mean of the differences."


def verify_saving(estimate_saving: Function) -> str:
    for row_count in (200, 350):
        rng = np.random.default_rng(row_count)
        current_costs = 1000 + 9000 * rng.integers(2, size=row_count)
        savings = rng.choice([-5000, 0, 800], row_count, p=[0.02, 0.48, 0.5])
        new_costs = current_costs - savings
        result = estimate_saving(current_costs.copy(), new_costs.copy())
        parts = check_tuple(result, "saving, standard_error")
        require(all(np.size(part) == 1 for part in parts), ARRAY_HINT, describe_result(result))
        saving, error = map(check_number, parts)
        detail = describe_result(result, (savings.mean(), sem(savings)))
        # The tolerance accepts a variance divided by n or by n - 1.
        is_close = partial(np.isclose, rtol=0.01)
        require(not is_close(saving, -savings.mean()), SAVING_SIGN_HINT)
        require(not is_close(saving, savings.sum()), TOTAL_HINT)
        require(is_close(saving, savings.mean()), SAVING_HINT, detail)
        require(not is_close(error, np.hypot(sem(current_costs), sem(new_costs))), UNPAIRED_HINT)
        require(not is_close(error, savings.std()), DEVIATION_HINT)
        require(is_close(error, sem(savings)), STANDARD_ERROR_HINT, detail)
    return "It compares the two policies patient by patient."


def make_saving(compute_error: Callable[[Array, Array], float]) -> Function:
    return lambda current, new: (current.mean() - new.mean(), compute_error(current, new))


CLASS_HINT = "This threshold was computed from the benign tumours. Malignant is coded 0."
TOO_HIGH_HINT = (
    "This threshold refers too few of the malignant tumours. A patient is referred when the "
    "probability is at least the threshold, and the TPR must be at least `min_tpr`."
)
TOO_LOW_HINT = (
    "A higher threshold also reaches `min_tpr`, and refers fewer patients. Compare with `>=`, "
    "both the probability with the threshold and the TPR with `min_tpr`."
)


def find_threshold(y: Array, probabilities: Array, min_tpr: float, label: int = MALIGNANT) -> float:
    descending = np.sort(probabilities[y == label])[::-1]
    return descending[int(np.ceil(min_tpr * len(descending))) - 1]


def verify_constraint(find_tpr_threshold: Function) -> str:
    # 0.75 of the 20 positives is an integer, which separates `>=` from `>`.
    for seed, min_tpr in enumerate([0.88, 0.75, 1]):
        rng = np.random.default_rng(seed)
        # Probabilities 0.01 apart let a search on a fine grid find the same referrals.
        probabilities = rng.permutation(np.arange(0.105, 0.9, 0.01))
        y = np.full(len(probabilities), BENIGN)
        y[np.argsort(probabilities + rng.normal(0, 0.2, len(y)))[-20:]] = MALIGNANT
        result = check_number(find_tpr_threshold(y.copy(), probabilities.copy(), min_tpr))
        count, expected_count, benign_count = (
            np.sum(probabilities >= threshold)
            for threshold in (
                result,
                find_threshold(y, probabilities, min_tpr),
                find_threshold(y, probabilities, min_tpr, BENIGN),
            )
        )
        tpr = np.mean(probabilities[y == MALIGNANT] >= result)
        detail = f"min_tpr = {min_tpr}: the threshold {result:.3f} has a TPR of {tpr:.2f}"
        require(count != benign_count, CLASS_HINT)
        require(tpr >= min_tpr, TOO_HIGH_HINT, detail)
        require(count == expected_count, TOO_LOW_HINT, detail)
    return "It reaches the required TPR with the fewest referrals."


def search_threshold_grid(y: Array, probabilities: Array, min_tpr: float) -> float:
    positives = probabilities[y == MALIGNANT]
    return max(t for t in np.linspace(0, 1, 501) if np.mean(positives >= t) >= min_tpr)


QUESTIONS = [
    BehaviorExercise(
        id="lab04-probabilities",
        function="predict_malignancy",
        verify=verify_probabilities,
        mistakes={
            SHAPE_HINT: partial(predict_with, index=...),
            LABELS_HINT: partial(predict_with, method="predict", index=...),
            RANGE_HINT: partial(predict_with, method="decision_function", index=...),
            COLUMN_HINT: partial(predict_with, index=np.s_[:, BENIGN]),
            LEAK_HINT: predict_with_shared_scaler,
            CALIBRATION_HINT: partial(predict_with, class_weight="balanced"),
            SCALING_HINT: partial(predict_with, scaler=lambda: None),
        },
        alternatives=[
            partial(predict_with, scaler=MinMaxScaler),
            partial(predict_with, scaler=lambda: None, alpha=0),
            lambda X, y, X_test: predict_with(X, 1 - y, X_test, index=np.s_[:, 1], solver="saga"),
        ],
    ),
    BehaviorExercise(
        id="lab04-threshold",
        function="compute_threshold",
        verify=verify_threshold,
        mistakes={**THRESHOLD_MISTAKES, THRESHOLD_HINT: lambda prices: 0.5},
        alternatives=[compute_threshold, solve_threshold],
    ),
    Exercise(
        id="lab04-costs",
        function="compute_patient_costs",
        cases=[
            (np.array(labels), np.array(decisions, dtype=bool), prices)
            for labels, decisions, prices in zip(
                [[0, 0, 1, 1], [1, 0, 1, 0, 1], [1, 1, 0]],
                [[1, 0, 1, 0], [0, 0, 1, 1, 0], [1, 0, 0]],
                PRICE_LISTS,
                strict=True,
            )
        ],
        expected=compute_patient_costs,
        mistakes={
            "You add the treatment to the benign tumours. Malignant is coded 0.": lambda y, *rest: (
                compute_patient_costs(1 - y, *rest)
            ),
            "The decisions are swapped. `True` means a biopsy, and an early treatment if the "
            "tumour is malignant.": compute_swapped_costs,
            "A patient with a cancer pays for the biopsy or the visit, as well as for the "
            "treatment.": compute_costs_without_examination,
            "`y_true` holds integers, so `~y_true` gives -1 and -2, not booleans. Use "
            "`y_true == 0`.": compute_costs_with_bitwise_not,
            "You used the values of `PRICES`. Use the argument `prices`.": (
                compute_costs_with_constants
            ),
            "This is the total. Return one cost for each patient.": lambda *case: (
                compute_patient_costs(*case).sum()
            ),
        },
    ),
    BehaviorExercise(
        id="lab04-saving",
        function="estimate_saving",
        verify=verify_saving,
        mistakes={
            ARRAY_HINT: lambda current, new: (current - new, sem(current - new)),
            SAVING_SIGN_HINT: lambda current, new: (np.mean(new - current), sem(new - current)),
            TOTAL_HINT: lambda current, new: (np.sum(current - new), sem(current - new)),
            SAVING_HINT: lambda current, new: (new.mean(), sem(new)),
            UNPAIRED_HINT: make_saving(lambda current, new: np.hypot(sem(current), sem(new))),
            DEVIATION_HINT: make_saving(lambda current, new: np.std(current - new)),
            STANDARD_ERROR_HINT: make_saving(lambda current, new: sem(new)),
        },
        alternatives=[
            make_saving(lambda current, new: np.sqrt(np.var(current - new) / len(new))),
            make_saving(lambda current, new: pd.Series(current - new).sem()),
        ],
    ),
    BehaviorExercise(
        id="lab04-constraint",
        function="find_tpr_threshold",
        verify=verify_constraint,
        mistakes={
            CLASS_HINT: partial(find_threshold, label=BENIGN),
            TOO_HIGH_HINT: lambda y, scores, min_tpr: np.quantile(scores[y == 0], 1 - min_tpr),
            TOO_LOW_HINT: lambda y, scores, min_tpr: scores[y == MALIGNANT].min(),
        },
        alternatives=[find_threshold, search_threshold_grid],
    ),
]
