"""Checks for lab 10, the stability of selection by AIC and BIC."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import resample

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import check_number, describe_result


def make_data(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """AIC keeps `weak` and BIC removes it. `dose` and `proxy` are nearly collinear."""
    rng = np.random.default_rng(seed)
    # Orthogonal, centred columns make the t statistics independent of the seed.
    basis = np.linalg.qr(np.c_[np.ones(200), rng.normal(size=(200, 6))]).Q.T * 200**0.5
    _, dose, offset, weak, noise, strong, residual = basis
    X = pd.DataFrame({"noise": noise, "dose": dose, "proxy": dose + 0.02 * offset})
    X = X.assign(weak=weak, strong=strong)
    y = pd.Series(10 + dose + 0.13 * weak + (1 + seed) * strong + residual)
    return X.rename(columns=lambda name: f"{name}_{seed}"), y


def compute_score(X: Any, y: Any, criterion: str, *, intercept: bool = True) -> float:
    design = np.c_[np.ones(len(y)), X] if intercept else np.asarray(X)
    mse = np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)
    penalty = 2 if criterion == "aic" else np.log(len(y))
    return float(len(y) * (np.log(2 * np.pi * mse) + 1) + penalty * design.shape[1])


INTERCEPT_HINT = "The model has no intercept. statsmodels needs a constant column."
CRITERION_HINT = "The result must follow `criterion`: AIC and BIC have different penalties."
VALUE_HINT = "Return the criterion of the least-squares fit, as statsmodels reports it."


def verify_criterion(compute_criterion: Function) -> str:
    for seed, (criterion, other) in enumerate((("aic", "bic"), ("bic", "aic"))):
        X, y = make_data(seed)
        expected = compute_score(X, y, criterion)
        result = check_number(compute_criterion(X.copy(), y, criterion))
        require(
            not np.isclose(result, compute_score(X, y, criterion, intercept=False)), INTERCEPT_HINT
        )
        require(not np.isclose(result, compute_score(X, y, other)), CRITERION_HINT)
        require(np.isclose(result, expected), VALUE_HINT, describe_result(result, expected))
    return "Both criteria are those of a linear model with an intercept."


NAMES_HINT = "Return the names of the features that remain, without the constant."
COLLINEAR_HINT = "Two correlated features were both removed. Remove one, then compare again."
ORDER_HINT = "Try every removal before you choose one: the one that gives the lowest criterion."
EXCESS_HINT = (
    "A useful feature was removed. Use the argument `criterion`, and compare each removal with "
    "the current model, not with the full model."
)
STOP_HINT = "A useless feature remains. Lower is better: continue while the criterion falls."


def verify_selection(select_backward: Function) -> str:
    for seed, criterion in enumerate(("aic", "bic")):
        X, y = make_data(seed)
        # Both column orders, so that neither the first nor the last useful removal is the best.
        result = select_backward(X.iloc[:, ::-1].copy() if seed else X.copy(), y, criterion)
        require(np.iterable(result) and set(result) <= set(X), NAMES_HINT, describe_result(result))
        names = {name.partition("_")[0] for name in result}
        require(names & {"dose", "proxy"}, COLLINEAR_HINT)
        require("noise" not in names and not {"dose", "proxy"} <= names, STOP_HINT)
        require("dose" in names, ORDER_HINT)
        require("weak" in names or criterion == "bic", EXCESS_HINT)
        require("weak" not in names or criterion == "aic", CRITERION_HINT)
        require("strong" in names, NAMES_HINT)
    return "It keeps one of two correlated features, and BIC is stricter than AIC."


def select_recursively(X: pd.DataFrame, y: Any, criterion: str) -> list[str]:
    candidates = [X, *(X.drop(columns=name) for name in X)]
    best = min(candidates, key=lambda table: compute_score(table, y, criterion))
    return list(X) if best is X else select_recursively(best, y, criterion)


def select_by_first_improvement(X: pd.DataFrame, y: Any, criterion: str) -> list[str]:
    for name in list(X):
        if compute_score(X.drop(columns=name), y, criterion) < compute_score(X, y, criterion):
            X = X.drop(columns=name)
    return list(X)


def select_in_one_pass(X: pd.DataFrame, y: Any, criterion: str) -> list[str]:
    full_score = compute_score(X, y, criterion)
    return [name for name in X if compute_score(X.drop(columns=name), y, criterion) > full_score]


COUNT_HINT = "Call `select` once for each sample, and return the list of its results."
SAMPLE_HINT = "A bootstrap sample has as many rows as the data, drawn with replacement."
PAIRING_HINT = (
    "The targets no longer match their features. Use the same rows for `X` and `y`, and select "
    "both by position, with `.iloc`."
)
SEED_HINT = "Every sample is the same. Set the seed once, outside the loop."


def verify_resampling(repeat_selection: Function) -> str:
    for seed, count in enumerate((4, 7)):
        # A shuffled index, as in the lab, exposes a mix of labels and positions.
        X = make_data(seed)[0].sample(frac=1, random_state=seed)
        results = repeat_selection(lambda X, y: (np.array(X), np.array(y)), X, X.iloc[:, 0], count)
        require(isinstance(results, list | tuple) and len(results) == count, COUNT_HINT)
        for features, target in results:
            require(len(np.unique(target)) < len(target) == len(X), SAMPLE_HINT)
            require(np.array_equal(features[:, 0], target), PAIRING_HINT)
        require(len({target.tobytes() for _, target in results}) == count, SEED_HINT)
    return "Each selection runs on a new bootstrap sample of whole rows."


def repeat_with_resample(select: Function, X: Any, y: Any, count: int, **options: Any) -> list[Any]:
    return [select(*resample(X, y, **options)) for _ in range(count)]


LENGTH_HINT = "Return one value for each name in `features`, even if it is never selected."
MISSING_HINT = "A feature that is never selected has a share of 0, not a missing value."
SHARE_HINT = "Divide each count by the number of selections, and keep the order of `features`."


def verify_frequencies(compute_frequencies: Function) -> str:
    for selections, expected in (
        ([["bp", "age"], ["bp"], [], ["bp"]], [0, 0.75, 0.25]),
        ([["sex", "age"], ["age"]], [0.5, 0, 1]),
    ):
        result = compute_frequencies(selections, ["sex", "bp", "age"])
        values = np.asarray(list(result.values()) if isinstance(result, dict) else result)
        require(values.shape == (3,), LENGTH_HINT, describe_result(result))
        require(not pd.isna(values).any(), MISSING_HINT, describe_result(result))
        require(np.allclose(values, expected), SHARE_HINT, describe_result(result, expected))
    return "Each feature has the share of the selections that contain it."


QUESTIONS = [
    BehaviorExercise(
        id="lab10-criterion",
        function="compute_criterion",
        verify=verify_criterion,
        mistakes={
            INTERCEPT_HINT: partial(compute_score, intercept=False),
            CRITERION_HINT: lambda X, y, criterion: compute_score(X, y, "aic"),
            VALUE_HINT: lambda *data: -compute_score(*data),
        },
        alternatives=[compute_score, lambda X, y, c: compute_score(X - X.mean(), y, c)],
    ),
    BehaviorExercise(
        id="lab10-backward",
        function="select_backward",
        verify=verify_selection,
        mistakes={
            NAMES_HINT: lambda X, y, criterion: ["const", *select_recursively(X, y, criterion)],
            COLLINEAR_HINT: select_in_one_pass,
            ORDER_HINT: select_by_first_improvement,
            EXCESS_HINT: lambda X, y, criterion: select_recursively(X, y, "bic"),
            STOP_HINT: lambda X, y, criterion: list(X)[1:],
            CRITERION_HINT: lambda X, y, criterion: select_recursively(X, y, "aic"),
        },
        alternatives=[
            select_recursively,
            lambda X, y, c: pd.Index(select_recursively(X.iloc[:, ::-1], y, c)),
        ],
    ),
    BehaviorExercise(
        id="lab10-resample",
        function="repeat_selection",
        verify=verify_resampling,
        mistakes={
            COUNT_HINT: lambda select, X, y, count: [select(X, y)],
            SAMPLE_HINT: partial(repeat_with_resample, replace=False),
            PAIRING_HINT: lambda select, X, y, count: [select(resample(X), resample(y))] * count,
            SEED_HINT: partial(repeat_with_resample, random_state=0),
        },
        alternatives=[
            repeat_with_resample,
            lambda select, X, y, count: [
                select(s := X.sample(frac=1, replace=True), y[s.index]) for _ in range(count)
            ],
        ],
    ),
    BehaviorExercise(
        id="lab10-frequencies",
        function="compute_frequencies",
        verify=verify_frequencies,
        mistakes={
            LENGTH_HINT: lambda models, names: pd.Series(models).explode().value_counts(),
            MISSING_HINT: lambda models, names: (
                pd.Series(models).explode().value_counts().reindex(names)
            ),
            SHARE_HINT: lambda models, names: [sum(n in m for m in models) for n in names],
        },
        alternatives=[
            lambda models, names: {n: np.mean([n in m for m in models]) for n in names},
            lambda models, names: pd.DataFrame([[n in m for n in names] for m in models]).mean(),
        ],
    ),
]
