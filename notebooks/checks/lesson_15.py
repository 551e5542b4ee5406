"""Checks for lesson 15, the concentration of ozone."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require


def count_connections(layer_sizes: list[int]) -> int:
    return sum(before * after for before, after in pairwise(layer_sizes))


def compute_half_width(s: float, df: int, variance_factor: float, level: float = 0.975) -> float:
    return float(stdtrit(df, level) * s * variance_factor**0.5)


def select_outside(y: np.ndarray, predicted: np.ndarray, epsilon: float) -> np.ndarray:
    """Return the absolute residuals that exceed `epsilon`."""
    residuals = np.abs(y - predicted)
    return residuals[residuals > epsilon]


def compute_holm_products(p_values: np.ndarray) -> np.ndarray:
    """Multiply each p-value by the number of p-values that are at least as large."""
    return np.array([p * np.sum(p_values >= p) for p in p_values])


def apply_holm(p_values: np.ndarray, level: float) -> np.ndarray:
    products = compute_holm_products(p_values)
    return np.array([products[p_values <= p].max() <= level for p in p_values])


def build_svr(C: float, gamma: float, *, steps: str = "features log target") -> Any:
    """`steps` names the transformations: standardised features, log, standardised target."""
    model = SVR(C=C, gamma=gamma)
    model = make_pipeline(StandardScaler(), model) if "features" in steps else model
    if "target" in steps:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    if "log" in steps:
        model = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    return model


def build_svr_with_target_pipeline(C: float, gamma: float) -> Any:
    transformer = make_pipeline(FunctionTransformer(np.log, np.exp), StandardScaler())
    model = TransformedTargetRegressor(SVR(C=C, gamma=gamma), transformer=transformer)
    return make_pipeline(StandardScaler(), model)


SVR_MISTAKES: dict[str, Callable[..., Any]] = {
    "The features are not standardised, so the one with the largest values decides every "
    "distance.": partial(build_svr, steps="log target"),
    "The logarithm of the target is not standardised, so `epsilon` and `C` depend on its spread. "
    "Take the logarithm first, and then standardise it.": partial(build_svr, steps="features log"),
    "The target is standardised, but you do not take its logarithm.": partial(
        build_svr, steps="features target"
    ),
    "The target is not transformed. The steps of a pipeline change only X: use "
    "`TransformedTargetRegressor`.": partial(build_svr, steps="features"),
    "Pass both `C` and `gamma` to the `SVR`.": lambda C, gamma: build_svr(1, gamma),
}
SVR_GENERAL_HINT = (
    "The predictions differ from the expected ones. The SVR must receive standardised features "
    "and the standardised logarithm of y, and keep its default `epsilon`."
)


def verify_log_svr(make_log_svr: Callable[..., Any]) -> str:
    rng = np.random.default_rng(0)
    standard = rng.normal(size=(80, 2))
    X = standard * [1, 300] + [0, 5000]
    y = 50 * np.exp(0.2 * (np.sin(2 * standard[:, 0]) + standard[:, 1] + rng.normal(0, 0.3, 80)))

    def predict_test_set(model: Any) -> np.ndarray:
        return np.ravel(clone(model).fit(X[:60], y[:60]).predict(X[60:]))

    for C, gamma in [(8, 0.2), (0.3, 1.5)]:
        model = make_log_svr(C, gamma)
        require(hasattr(model, "fit"), "Return the estimator itself, before any call of `fit`.")
        matches = partial(np.allclose, predict_test_set(model), rtol=0.002)
        if matches(predict_test_set(build_svr(C, gamma))):
            continue
        for hint, build_mistake in SVR_MISTAKES.items():
            require(not matches(predict_test_set(build_mistake(C, gamma))), hint)
        require(False, SVR_GENERAL_HINT)
    return "The features and the logarithm of the target are standardised inside each fit."


QUESTIONS = [
    Exercise(
        id="15-count-weights",
        function="count_weights",
        cases=[(1, [3]), (9, [12]), (4, [5, 2]), (10, [8, 6, 3])],
        expected=lambda p, sizes: count_connections([p, *sizes, 1]) + sum(sizes) + 1,
        mistakes={
            "You count only the weights between layers. Each unit also has an intercept, and so "
            "does the output.": lambda p, sizes: count_connections([p, *sizes, 1]),
            "One parameter is missing. The output has an intercept too.": (
                lambda p, sizes: count_connections([p, *sizes, 1]) + sum(sizes)
            ),
            "You stop at the last hidden layer. The output has parameters of its own.": (
                lambda p, sizes: count_connections([p, *sizes]) + sum(sizes)
            ),
            "This is right for one hidden layer. The inputs of a second layer are the units of "
            "the first, not the features.": lambda p, sizes: (p + 1) * sum(sizes) + sizes[-1] + 1,
        },
    ),
    Exercise(
        id="15-tube-loss",
        function="tube_loss",
        cases=[
            (np.array([10.0, 12.0, 20.0, 7.0]), np.array([11.0, 17.0, 16.0, 7.5]), 2),
            (np.array([3.0, 5.0, 9.0, 4.0, 1.0]), np.array([3.2, 8.0, 6.5, 2.0, 1.1]), 0.5),
            (np.array([6.0, 2.0, 9.0]), np.array([4.0, 3.0, 1.0]), 2),
            (np.array([140.0, 95.0, 180.0]), np.array([150.0, 99.0, 135.0]), 6),
        ],
        expected=lambda y, predicted, epsilon: (
            (select_outside(y, predicted, epsilon) - epsilon).sum() / len(y),
            len(select_outside(y, predicted, epsilon)),
        ),
        mistakes={
            "The loss is the distance to the edge of the tube, not to the curve.": lambda y, f, e: (
                select_outside(y, f, e).sum() / len(y),
                len(select_outside(y, f, e)),
            ),
            "You average over the observations outside the tube. Those inside count too, with a "
            "loss of 0.": lambda y, f, e: (
                np.mean(select_outside(y, f, e) - e),
                len(select_outside(y, f, e)),
            ),
            "Your first value is the total loss. Return the mean.": lambda y, f, e: (
                np.sum(select_outside(y, f, e) - e),
                len(select_outside(y, f, e)),
            ),
            "An observation exactly on the edge of the tube is not outside it.": lambda y, f, e: (
                np.sum(select_outside(y, f, e) - e) / len(y),
                np.sum(abs(y - f) >= e),
            ),
            "You count only the observations above the tube. Use the absolute residual.": (
                lambda y, f, e: (np.maximum(0, y - f - e).mean(), np.sum(y - f > e))
            ),
            "Your loss is negative inside the tube. It must be 0 there.": (
                lambda y, f, e: (np.mean(np.abs(y - f) - e), len(select_outside(y, f, e)))
            ),
        },
    ),
    Exercise(
        id="15-margin-of-error",
        function="margin_of_error",
        cases=[(2.0, 50, 0.2), (2.0, 5000, 0.2), (0.03, 5, 0.5), (40.0, 10, 0.1)],
        expected=lambda s, n_splits, test_share: compute_half_width(
            s, n_splits - 1, 1 / n_splits + 1 / (1 - test_share) - 1
        ),
        mistakes={
            "This is the half-width without the correction. It tends to 0 as the number of "
            "splits grows.": lambda s, j, share: compute_half_width(s, j - 1, 1 / j),
            "The correction divides the size of the test set by that of the training set, not "
            "by the total.": lambda s, j, share: compute_half_width(s, j - 1, 1 / j + share),
            "You use the Gaussian quantile. With few splits, Student's is larger.": (
                lambda s, j, share: ndtri(0.975) * s * (1 / j + share / (1 - share)) ** 0.5
            ),
            "Check the degrees of freedom: there are J − 1 of them.": (
                lambda s, j, share: compute_half_width(s, j, 1 / j + share / (1 - share))
            ),
            "A 95% interval leaves 2.5% on each side, so it needs the 97.5% quantile.": (
                lambda s, j, share: compute_half_width(s, j - 1, 1 / j + share / (1 - share), 0.95)
            ),
            "This is the standard error. Multiply it by Student's quantile.": (
                lambda s, j, share: s * (1 / j + share / (1 - share)) ** 0.5
            ),
            "`s` is a standard deviation, and you treat it as a variance.": (
                lambda s, j, share: compute_half_width(s**0.5, j - 1, 1 / j + share / (1 - share))
            ),
        },
    ),
    Quiz(
        id="15-not-significant",
        correct="c",
        why={
            "a": "Failing to find a difference does not show that there is none. The confidence "
            "interval contains 0, but it also contains differences of more than 3%.",
            "b": "A p-value assumes equal risks, and says how often a difference this large would "
            "then appear. It is not the probability that the assumption is true.",
            "c": "A difference of this size often arises by chance, and it could also be real. "
            "Report the confidence interval, and choose for other reasons or collect more data.",
            "d": "More splits reduce only the 1/J in the variance. With a test set of one fifth, "
            "the factor goes from 0.27 to 0.25, and the p-value hardly changes.",
        },
    ),
    Exercise(
        id="15-holm",
        function="holm_discoveries",
        cases=[
            (np.array([0.3, 0.001, 0.015, 0.04]), 0.05),
            (np.array([0.04, 0.03, 0.002]), 0.05),
            (np.array([0.08, 0.011, 0.045, 0.019, 0.03]), 0.1),
            (np.array([0.02, 0.6, 0.03]), 0.05),
            (np.array([0.5, 0.125]), 0.25),
        ],
        expected=apply_holm,
        mistakes={
            "You compare each p-value with the level, and ignore the number of tests.": (
                lambda p, level: p <= level
            ),
            "This is the Bonferroni correction. Holm's multiplier falls by one at each step.": (
                lambda p, level: p * len(p) <= level
            ),
            "You continue after a product above the level. Stop there: no larger p-value is "
            "significant.": lambda p, level: compute_holm_products(p) <= level,
            "A product equal to the level is still significant. Stop only at one above it.": (
                lambda p, level: apply_holm(p, level - 1e-9)
            ),
            "Your answers are in sorted order. Put each one at the index of its p-value.": (
                lambda p, level: apply_holm(np.sort(p), level)
            ),
        },
    ),
    Quiz(
        id="15-next-year",
        correct="a",
        why={
            "a": "It imitates the real use: a whole new year, predicted from the past alone. Any "
            "change from year to year then appears in the error. `TimeSeriesSplit` makes such "
            "splits.",
            "b": "However long the record, a random split trains on days from the test day's own "
            "week and year. Next year's model will have seen none of those.",
            "c": "Leaving out one day keeps all its neighbours, and all the later years, in the "
            "training set. It has the same fault as a random split.",
            "d": "The correction allows for splits that share observations, and changes only the "
            "standard error. It does nothing for a mean error that is too low.",
        },
    ),
    Quiz(
        id="15-constant-predictions",
        correct="c",
        why={
            "a": "The steps of a pipeline transform only X. The target reaches the SVR unchanged.",
            "b": "The features are standardised, so the distances and the default `gamma` are the "
            "same as before. Only the target has changed.",
            "c": "The default `epsilon` is 0.1, in the unit of the target. Every residual of a "
            "constant is now smaller, so the loss is 0 and the penalty selects a constant. "
            "Standardise the target.",
            "d": "A target in other units holds the same information. A linear regression would "
            "give the same predictions, in the new unit.",
        },
    ),
    BehaviorExercise(
        id="15-log-svr",
        function="make_log_svr",
        verify=verify_log_svr,
        mistakes=SVR_MISTAKES | {SVR_GENERAL_HINT: lambda C, gamma: SVR(C=C, gamma=gamma)},
        alternatives=[build_svr, build_svr_with_target_pipeline],
    ),
]
