"""Checks for lesson 10, optimism and penalties."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
lazy import statsmodels.api as sm

from coursekit.course.exercises import Exercise, Quiz

FloatArray = NDArray[np.float64]


def compute_mses(y: FloatArray, predictions: FloatArray) -> list[float]:
    return [float((row - y) @ (row - y)) / len(y) for row in predictions]


def find_best_index(y: FloatArray, predictions: FloatArray) -> int:
    return int(np.argmin(compute_mses(y, predictions)))


def compute_covariances(ys: FloatArray, fitted: FloatArray, ddof: int = 0) -> FloatArray:
    return np.array([np.cov(a, b, ddof=ddof)[0, 1] for a, b in zip(ys.T, fitted.T, strict=True)])


def compute_deviance(y: FloatArray, proba: FloatArray) -> float:
    return float(-2 * np.log(np.prod(proba**y * (1 - proba) ** (1 - y))))


def compute_criteria(deviance: float, k: int, n: int) -> tuple[float, float]:
    return deviance + 2 * k, deviance + k * np.log(n)


def select_forward(scores: dict[str, float], current: str = "", max_size: int = 3) -> str:
    larger = ("".join(sorted({*current, letter})) for letter in max(scores, key=len))
    best = min([current, *larger], key=lambda subset: scores[subset])
    return (
        current
        if best == current or len(current) == max_size
        else select_forward(scores, best, max_size)
    )


def select_best_of_each_size(scores: dict[str, float]) -> str:
    current = ""
    for size in range(1, len(max(scores, key=len)) + 1):
        best = min((subset for subset in scores if len(subset) == size), key=scores.__getitem__)
        if scores[best] >= scores[current]:
            break
        current = best
    return current


def make_subset_case(*values: float) -> tuple[dict[str, float]]:
    return (dict(zip(["", "a", "b", "c", "ab", "ac", "bc", "abc"], values, strict=True)),)


def make_arrays(*values: object) -> tuple[FloatArray, ...]:
    return tuple(np.array(value, dtype=float) for value in values)


def make_logistic_case(
    seed: int, subsets: list[list[str]]
) -> tuple[pd.DataFrame, NDArray[np.int64], list[list[str]]]:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(80, 3)).round(1), columns=["a", "b", "c"])
    return X, rng.binomial(1, expit(-1 + 1.5 * X["a"] + 0.8 * X["b"])), subsets


def select_subset(
    X: pd.DataFrame,
    y: NDArray[np.int64],
    subsets: list[list[str]],
    *,
    criterion: str = "bic",
    model_name: str = "Logit",
    has_intercept: bool = True,
    reference_rank: int | None = 1,
) -> tuple[int, float]:
    """The defaults give the right answer. `reference_rank=None` returns the minimum itself."""
    designs = [X[names].assign(intercept=1.0) if has_intercept else X[names] for names in subsets]
    fits = [getattr(sm, model_name)(y, design).fit(disp=False) for design in designs]
    values = np.array([getattr(fit, criterion) for fit in fits])
    if reference_rank is None:
        return int(values.argmin()), values.min()
    return int(values.argmin()), np.sort(values)[reference_rank] - values.min()


QUESTIONS = [
    Exercise(
        id="10-choose-and-report",
        function="choose_and_report",
        cases=[
            make_arrays([1, 2], [[1, 3], [3, 4]], [2, 5], [[4, 6], [2, 4]]),
            make_arrays(
                [0, 4], [[3, 3], [1, 6], [0, 3]], [1, 2, 3], [[1, 2, 4], [0, 0, 0], [3, 2, 1]]
            ),
            make_arrays([5, 6, 7], [[5, 6, 10], [6, 8, 8]], [4, 8], [[1, 8], [5, 6]]),
        ],
        expected=lambda y_valid, valid_predictions, y_test, test_predictions: (
            best := find_best_index(y_valid, valid_predictions),
            compute_mses(y_test, test_predictions)[best],
        ),
        mistakes={
            "The choice is right, but you report the validation error, which selected it.": (
                lambda yv, v, yt, t: (find_best_index(yv, v), min(compute_mses(yv, v)))
            ),
            "You choose on the test set, so no data is left for an unbiased estimate.": (
                lambda yv, v, yt, t: (find_best_index(yt, t), min(compute_mses(yt, t)))
            ),
            "You report the lowest test error, which may belong to another candidate.": (
                lambda yv, v, yt, t: (find_best_index(yv, v), min(compute_mses(yt, t)))
            ),
            "Your second value is a sum of squares, not a mean.": (
                lambda yv, v, yt, t: (
                    find_best_index(yv, v),
                    len(yt) * compute_mses(yt, t)[find_best_index(yv, v)],
                )
            ),
        },
    ),
    Exercise(
        id="10-effective-df",
        function="effective_df",
        cases=[
            (*make_arrays([[1, 5], [3, 2], [2, 8]], [[3, 3], [2.5, 2.5], [5, 5]]), 2),
            (*make_arrays([[0, 4, 1], [2, 1, 5]], [[1, 3, 2], [2, 2, 4]]), 1.5),
            (*make_arrays([[1, 2], [2, 4], [0, 3], [1, 3]], [[1, 2], [1, 3], [0, 3], [2, 2]]), 0.5),
        ],
        expected=lambda ys, fitted, sigma: compute_covariances(ys, fitted).sum() / sigma**2,
        mistakes={
            "`sigma` is a standard deviation, and the formula divides by a variance.": (
                lambda ys, fitted, sigma: compute_covariances(ys, fitted).sum() / sigma
            ),
            "You average over the observations. The formula adds their covariances.": (
                lambda ys, fitted, sigma: compute_covariances(ys, fitted).mean() / sigma**2
            ),
            "Your covariances run along the rows. Each one needs one column of both arrays.": (
                lambda ys, fitted, sigma: compute_covariances(ys.T, fitted.T).sum() / sigma**2
            ),
            "Your covariances divide by one less than the number of samples, as `np.cov` does.": (
                lambda ys, fitted, sigma: compute_covariances(ys, fitted, ddof=1).sum() / sigma**2
            ),
            "A covariance multiplies deviations from the mean, not the values themselves.": (
                lambda ys, fitted, sigma: (ys * fitted).mean(axis=0).sum() / sigma**2
            ),
        },
    ),
    Exercise(
        id="10-cp",
        function="cp_values",
        cases=[
            (np.array([40.0, 18.0, 14.0]), np.array([1, 2, 3]), 10, 2),
            (np.array([90.0, 30.0, 24.0, 20.0]), np.array([2, 4, 8, 15]), 20, 2),
            (np.array([12.0, 50.0]), np.array([6, 2]), 30, 0),
        ],
        expected=lambda rss, d, n, reference: (rss + 2 * d * (rss / (n - d))[reference]) / n,
        mistakes={
            "This is Mallows' original form, RSS/σ² − n + 2d, which many textbooks use. It gives "
            "the same ranking, but the exercise asks for the estimate of the MSE.": (
                lambda rss, d, n, ref: rss / (rss / (n - d))[ref] - n + 2 * d
            ),
            "Each candidate uses its own noise estimate. They should all share one.": (
                lambda rss, d, n, ref: (rss + 2 * d * rss / (n - d)) / n
            ),
            "Your noise estimate is a training MSE, which is itself optimistic.": (
                lambda rss, d, n, ref: (rss + 2 * d * rss[ref] / n) / n
            ),
            "You divide the reference's RSS by each candidate's n − d. The noise estimate is one "
            "number, from the reference alone.": (
                lambda rss, d, n, ref: (rss + 2 * d * rss[ref] / (n - d)) / n
            ),
            "Your first term is a sum of squares, but the penalty is per observation.": (
                lambda rss, d, n, ref: rss + 2 * d * rss[ref] / (n - d[ref]) / n
            ),
            "Your penalty is half of the optimism. A parameter lowers the training error, and "
            "also raises the risk.": (
                lambda rss, d, n, ref: (rss + d * rss[ref] / (n - d[ref])) / n
            ),
        },
    ),
    Quiz(
        id="10-useless-column",
        correct="a",
        why={
            "a": "The feature fits σ²/n = 0.01 of noise, and that fitted noise is an error "
            "on new data. The optimism rises by 2σ²/n.",
            "b": "Its true coefficient is 0. But in this sample it has a chance correlation with "
            "the residuals, and least squares uses it.",
            "c": "The optimism does rise by 0.02. But the coefficient fitted to the "
            "new feature is pure noise, and it enters every new prediction.",
            "d": "Least squares could always give the new feature a coefficient of 0, so the "
            "training error cannot rise.",
        },
    ),
    Exercise(
        id="10-logistic",
        function="aic_and_bic",
        cases=[
            (np.array([1, 0, 1, 0]), np.array([0.9, 0.2, 0.6, 0.3]), 2),
            (np.array([0, 0, 1, 0, 1]), np.array([0.1, 0.5, 0.7, 0.4, 0.3]), 3),
            (np.array([1, 0, 0] * 3), np.full(9, 1 / 3), 1),
        ],
        expected=lambda y, proba, d: compute_criteria(compute_deviance(y, proba), d, len(y)),
        mistakes={
            "You count a σ among the parameters, but this model has none.": (
                lambda y, proba, d: compute_criteria(compute_deviance(y, proba), d + 1, len(y))
            ),
            "You take the mean log-likelihood, but these penalties go with the total.": (
                lambda y, proba, d: compute_criteria(compute_deviance(y, proba) / len(y), d, len(y))
            ),
            "Where y is 0, `proba` is the probability of what did not happen.": (
                lambda y, proba, d: compute_criteria(-2 * np.log(proba).sum(), d, len(y))
            ),
            "Your likelihood leaves out the observations where y is 0.": (
                lambda y, proba, d: compute_criteria(-2 * y @ np.log(proba), d, len(y))
            ),
            "You use the likelihood itself. The criteria take its logarithm.": (
                lambda y, proba, d: compute_criteria(
                    -2 * np.exp(-compute_deviance(y, proba) / 2), d, len(y)
                )
            ),
            "Check the factor in front of the log-likelihood.": (
                lambda y, proba, d: compute_criteria(compute_deviance(y, proba) / 2, d, len(y))
            ),
        },
    ),
    Quiz(
        id="10-aic-against-bic",
        correct="c",
        why={
            "a": "Their penalties per parameter are 2 and log n, which move further apart as n "
            "grows. Useless features still exceed the lower one.",
            "b": "Both criteria measure how well features predict. A feature can predict Y without "
            "causing it, and a cause can be left out if another feature is correlated with it.",
            "c": "Each lowers −2 log L by roughly 2 to 14, enough for AIC and not for BIC. A tiny "
            "real effect can do that, and so can luck. The two models will predict almost alike.",
            "d": "Consistency is about finding the true model, when it is a candidate. If "
            "the five have small real effects, leaving them out makes predictions slightly worse.",
        },
    ),
    Exercise(
        id="10-forward",
        function="forward_path",
        cases=[
            make_subset_case(50, 40, 44, 45, 38, 41, 30, 39),
            make_subset_case(20, 22, 23, 21, 24, 25, 26, 27),
            make_subset_case(60, 55, 58, 50, 54, 45, 47, 41),
            make_subset_case(35, 33, 30, 34, 31, 36, 32, 29),
        ],
        expected=lambda scores: select_forward(scores),
        error_hints={
            KeyError: "A key lists each of its features once, in alphabetical order. Sort the "
            "letters before you look it up."
        },
        mistakes={
            "This is the best of all the subsets. A forward search may never get there.": (
                lambda scores: min(scores, key=scores.get)
            ),
            "You jump to the best subset of the next size. It must keep the features that are "
            "already selected.": select_best_of_each_size,
            "You stop after the first feature. Continue while a move lowers the criterion.": (
                lambda scores: select_forward(scores, max_size=1)
            ),
            "You add every feature. Stop as soon as the best move is no improvement.": (
                lambda scores: max(scores, key=len)
            ),
            "You move towards a higher criterion, but lower is better.": (
                lambda scores: select_forward({subset: -value for subset, value in scores.items()})
            ),
        },
    ),
    Quiz(
        id="10-split-too-late",
        correct="d",
        why={
            "a": "The coefficients were. But fitting them is only the last step of the procedure. "
            "Which observations did the earlier step see?",
            "b": "BIC's penalty depends on n and on the number of features kept. It is the same "
            "whether they were selected among 10 features or among 10,000.",
            "c": "Halving the data does raise the error. But another effect lowers it, "
            "and with 200 candidate features it can be much larger.",
            "d": "The features were kept because they fitted all the data, test half included. "
            "This is data leakage. She must split first, and search on the training half.",
        },
    ),
    Exercise(
        id="10-select-by-bic",
        function="select_by_bic",
        cases=[
            make_logistic_case(0, [["c"], ["a"], ["a", "b"], ["a", "b", "c"]]),
            make_logistic_case(1, [["a", "c"], ["b"], ["a"]]),
            make_logistic_case(2, [["a", "b"], ["b", "c"], ["a", "b", "c"]]),
        ],
        expected=lambda X, y, subsets: select_subset(X, y, subsets),
        mistakes={
            "Your models have no intercept. statsmodels needs `sm.add_constant`.": partial(
                select_subset, has_intercept=False
            ),
            "You compare the AIC. The exercise asks for the BIC.": partial(
                select_subset, criterion="aic"
            ),
            "`sm.OLS` is a linear regression. For a target of 0s and 1s, use `sm.Logit`.": partial(
                select_subset, model_name="OLS"
            ),
            "You return the lowest BIC, which means nothing alone. Return a difference.": partial(
                select_subset, reference_rank=None
            ),
            "You compare with the highest BIC. Compare with the second lowest.": partial(
                select_subset, reference_rank=-1
            ),
        },
    ),
]
