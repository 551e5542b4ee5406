"""Checks for lesson 12, ridge and lasso."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import KFold

from coursekit.course.exercises import Exercise, Quiz

FloatArray = NDArray[np.float64]


def solve_ridge(
    X: FloatArray, y: FloatArray, lam: float, intercept_penalty: float = 0
) -> tuple[float, FloatArray]:
    """Least squares, with one extra row for each penalised coefficient."""
    penalty_rows = np.diag(np.sqrt([intercept_penalty, *[lam] * X.shape[1]]))
    design = np.vstack([np.column_stack([np.ones(len(y)), X]), penalty_rows])
    solution = np.linalg.lstsq(design, np.append(y, np.zeros(len(penalty_rows))))[0]
    return solution[0], solution[1:]


def compute_centred_products(X: FloatArray, y: FloatArray) -> FloatArray:
    return len(y) * np.cov(X.T, y, ddof=0)[-1, :-1]


def solve_ridge_without_identity(
    X: FloatArray, y: FloatArray, lam: float
) -> tuple[float, FloatArray]:
    slopes = np.linalg.solve(
        len(y) * np.cov(X.T, ddof=0) + np.atleast_2d(lam), compute_centred_products(X, y)
    )
    return y.mean() - X.mean(axis=0) @ slopes, slopes


def minimise_criterion(z: float, curvature: float, l1_weight: float) -> float:
    """Minimise curvature·β² − 2zβ + l1_weight·|β|, at 0 or at a stationary point."""
    candidates = [0, (z - l1_weight / 2) / curvature, (z + l1_weight / 2) / curvature]
    return min(candidates, key=lambda b: curvature * b**2 - 2 * z * b + l1_weight * abs(b))


def list_near_best(lambdas: FloatArray, errors: FloatArray, tolerances: Any) -> list[float]:
    """The λ, in increasing order, whose risk is within its tolerance of the lowest."""
    risks = errors.mean(axis=1)
    return sorted(lambdas[risks - risks.min() <= tolerances])


def compute_standard_errors(errors: FloatArray) -> FloatArray:
    return errors.std(axis=1) / np.sqrt(errors.shape[1] - 1)


def compute_best_se(errors: FloatArray) -> float:
    return float(compute_standard_errors(errors)[errors.sum(axis=1).argmin()])


def make_arrays(*values: object) -> tuple[FloatArray, ...]:
    return tuple(np.array(value, dtype=float) for value in values)


def make_regression_case(seed: int, coefficients: list[float]) -> tuple[Any, ...]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 8))
    y = (X @ coefficients + rng.normal(size=30)).round(2)
    frame = pd.DataFrame(X * np.geomspace(1, 1000, 8), columns=list("abcdefgh")).round(2)
    return frame, y, [0.1, 0.9], KFold(3, shuffle=True, random_state=seed)


def tune_elastic_net(
    X: pd.DataFrame,
    y: FloatArray,
    l1_ratios: list[float],
    cv: Any,
    *,
    standardise: bool = True,
    positive_only: bool = False,
) -> tuple[float, list[str]]:
    """The defaults give the right answer."""
    features = (X - X.mean()) / X.std(ddof=0) if standardise else X
    model = ElasticNetCV(l1_ratio=l1_ratios, cv=cv).fit(features, y)
    return model.l1_ratio_, list(X.columns[model.coef_ > 0 if positive_only else model.coef_ != 0])


DATASETS = [
    make_arrays([[1], [2], [6]], [4, 5, 12]),
    make_arrays([[1, 9], [2, 4], [4, 5], [5, 0]], [3, 8, 6, 15]),
    make_arrays([[0, 2], [1, 1], [3, 5], [2, 2], [4, 3]], [10, 7, 9, 4, 1]),
]

QUESTIONS = [
    Exercise(
        id="12-ridge-fit",
        function="ridge_fit",
        cases=[(*table, lam) for table, lam in zip(DATASETS, [2, 5, 0.5], strict=True)],
        expected=lambda X, y, lam: solve_ridge(X, y, lam),
        mistakes={
            "You add a column of ones and penalise its coefficient too. Do not penalise it.": (
                lambda X, y, lam: solve_ridge(X, y, lam, intercept_penalty=lam)
            ),
            "The coefficients are right. The mean of y is the intercept for centred features, but "
            "we need it for the features as given.": (
                lambda X, y, lam: (y.mean(), solve_ridge(X, y, lam)[1])
            ),
            "You add λ to every entry of the matrix. It belongs on the diagonal only.": (
                solve_ridge_without_identity
            ),
            "This is least squares: λ plays no part in your answer.": (
                lambda X, y, lam: solve_ridge(X, y, 0)
            ),
            "Your penalty is n times too strong. Our criterion has the sum of squares, not the "
            "mean.": lambda X, y, lam: solve_ridge(X, y, len(y) * lam),
        },
    ),
    Quiz(
        id="12-millimetres",
        correct="d",
        why={
            "a": "That is what least squares does. But ridge penalises the size of the "
            "coefficient, and the size has just changed.",
            "b": "The penalty is on the coefficient, not on the values. What coefficient does the "
            "feature now need, to have the same effect?",
            "c": "Its coefficient does look tiny, but it multiplies huge values. Ridge drops "
            "nothing.",
            "d": "The same effect now takes a coefficient 1,000 times smaller, whose square is a "
            "million times smaller. Without standardising, your units decide what gets shrunk.",
        },
    ),
    Exercise(
        id="12-lambda-max",
        function="lambda_max",
        cases=DATASETS,
        expected=lambda X, y: 2 * max(abs(compute_centred_products(X, y))),
        mistakes={
            "Look again at the threshold in the one-feature formula. It is not λ itself.": (
                lambda X, y: max(abs(compute_centred_products(X, y)))
            ),
            "A feature that falls as y rises can enter first too. Use absolute values.": (
                lambda X, y: 2 * max(compute_centred_products(X, y))
            ),
            "With every coefficient at zero, the intercept still fits the mean. Centre first.": (
                lambda X, y: 2 * max(abs(X.T @ y))
            ),
            "This is the value of scikit-learn's `alpha`. Our criterion is not divided by 2n.": (
                lambda X, y: max(abs(compute_centred_products(X, y))) / len(y)
            ),
        },
    ),
    Exercise(
        id="12-elastic-net",
        function="elastic_one",
        cases=[(8, 4, 4, 0.5), (-9, 2, 5, 0.8), (1, 3, 6, 0.5), (6, 2, 4, 0), (5, 2, 4, 1)],
        expected=lambda z, q, lam, rho: minimise_criterion(z, q + lam * (1 - rho), lam * rho),
        mistakes={
            "The threshold is right, but the squared part of the penalty is missing.": (
                lambda z, q, lam, rho: minimise_criterion(z, q, lam * rho)
            ),
            "Your threshold is twice too large. The derivative of the RSS has a factor of 2.": (
                lambda z, q, lam, rho: minimise_criterion(z, q + lam * (1 - rho), 2 * lam * rho)
            ),
            "Your L2 term counts twice. The factor 2 of the derivative multiplies q as well, and "
            "cancels.": (
                lambda z, q, lam, rho: minimise_criterion(z, q + 2 * lam * (1 - rho), lam * rho)
            ),
            "You have swapped the two parts: `rho` is the weight of the absolute value.": (
                lambda z, q, lam, rho: minimise_criterion(z, q + lam * rho, lam * (1 - rho))
            ),
            "A weak feature should stop at 0. Yours goes through it and changes sign.": (
                lambda z, q, lam, rho: (z - np.sign(z) * lam * rho / 2) / (q + lam * (1 - rho))
            ),
            "You have solved the case β > 0 and use it everywhere. There are two more cases.": (
                lambda z, q, lam, rho: (z - lam * rho / 2) / (q + lam * (1 - rho))
            ),
            "This is right for a positive z. What about a negative one?": (
                lambda z, q, lam, rho: max(z - lam * rho / 2, 0) / (q + lam * (1 - rho))
            ),
        },
    ),
    Quiz(
        id="12-a-zero",
        correct="b",
        why={
            "a": "The dropped thermometer predicted Y just as well as the one that was kept.",
            "b": "A feature stays at 0 while its product with the residuals is small. It may "
            "be useless, or weak, or good but collinear with a feature that is kept.",
            "c": "Between similar features, noise decides which one is kept. Another sample can "
            "well decide the other way.",
            "d": "That order holds for uncorrelated, standardised features. With correlated ones, "
            "least squares can give a huge coefficient to a feature that the lasso drops.",
        },
    ),
    Exercise(
        id="12-one-se",
        function="one_se_lambda",
        cases=[
            make_arrays([0.1, 1, 10, 100], [[9, 11, 13], [7, 10, 13], [11, 11, 12], [12, 12, 13]]),
            make_arrays([8, 2, 32, 4], [[5.5, 6], [4, 6], [3, 11], [5, 5.4]]),
            make_arrays([50, 5, 0.5], [[8, 9, 8, 9], [2, 3, 3, 4], [3, 4, 3, 5]]),
            make_arrays([100, 1, 10], [[5, 5.4], [4, 6], [5, 5.2]]),
        ],
        expected=lambda lambdas, fold_errors: list_near_best(
            lambdas, fold_errors, compute_best_se(fold_errors)
        )[-1],
        mistakes={
            "This is the λ with the lowest error. The rule goes on from there.": (
                lambda lambdas, errors: list_near_best(lambdas, errors, 0)[0]
            ),
            "You take the weakest penalty under the line. Which way is the model simpler?": (
                lambda lambdas, errors: list_near_best(lambdas, errors, compute_best_se(errors))[0]
            ),
            "You add the standard deviation of the folds, not the standard error.": (
                lambda lambdas, e: list_near_best(
                    lambdas, e, compute_best_se(e) * e.shape[1] ** 0.5
                )[-1]
            ),
            "Your standard deviation divides by K, as NumPy does unless told otherwise.": (
                lambda lambdas, e: list_near_best(
                    lambdas, e, compute_best_se(e) * (1 - 1 / e.shape[1]) ** 0.5
                )[-1]
            ),
            "You take the last λ under the line, but the array is not sorted.": (
                lambda lambdas, e: lambdas[
                    np.isin(lambdas, list_near_best(lambdas, e, compute_best_se(e)))
                ][-1]
            ),
            "You give each λ its own standard error. Use only that of the best candidate.": (
                lambda lambdas, errors: list_near_best(
                    lambdas, errors, compute_standard_errors(errors)
                )[-1]
            ),
        },
    ),
    Quiz(
        id="12-edge-of-the-grid",
        correct="c",
        why={
            "a": "It is the lowest of those that you tried. The curve may still be falling where "
            "your grid stops.",
            "b": "You know that 0.1 beats the larger values. You know nothing yet about those "
            "between 0 and 0.1, and on a logarithmic scale that is a long way.",
            "c": "The best value is at an end of the grid, so the minimum may be outside "
            "it. Extend the grid until the curve rises or becomes flat.",
            "d": "That looks more closely at the side where the error is already rising.",
        },
    ),
    Exercise(
        id="12-convert",
        function="to_scikit_learn",
        cases=[(4, 0.5, 4), (60, 1, 10), (30, 0.2, 50), (12, 0.8, 3)],
        expected=lambda lam, rho, n: (lam * (2 - rho) / (2 * n), rho / (2 - rho)),
        mistakes={
            "That converts a lasso. But scikit-learn also halves the squared term, so `l1_ratio` "
            "changes too. Match the two terms one at a time.": (
                lambda lam, rho, n: (lam / (2 * n), rho)
            ),
            "Your `alpha` is right, but `l1_ratio` is not our ρ.": (
                lambda lam, rho, n: (lam * (2 - rho) / (2 * n), rho)
            ),
            "`l1_ratio` is right. But scikit-learn divides the RSS by 2n, and n is missing from "
            "your `alpha`.": lambda lam, rho, n: (lam * (2 - rho) / 2, rho / (2 - rho)),
        },
    ),
    Exercise(
        id="12-tune-elastic-net",
        function="list_kept_features",
        cases=[
            make_regression_case(0, [3, -2, 0, 0, 0, 0, 0, 0]),
            make_regression_case(1, [0.4, -0.4, 0.4, 0.4, -0.4, 0.4, 0.4, 0.4]),
            make_regression_case(2, [1, 0, 0, 0, -1, 0, 0, 0]),
        ],
        expected=lambda X, y, l1_ratios, cv: tune_elastic_net(X, y, l1_ratios, cv),
        mistakes={
            "The features are not standardised, so their units decide which are kept.": partial(
                tune_elastic_net, standardise=False
            ),
            "A feature with a negative coefficient is kept too.": partial(
                tune_elastic_net, positive_only=True
            ),
            "`l1_ratio` is still at its default. Pass the list of candidates.": (
                lambda X, y, l1_ratios, cv: tune_elastic_net(X, y, [0.5], cv)
            ),
        },
    ),
    Quiz(
        id="12-shared-alpha",
        correct="c",
        why={
            "a": "A large enough penalty sets every coefficient to 0, whatever the data. What is "
            "`Lasso(alpha=10)` as a λ?",
            "b": "With a dense truth, a tuned lasso keeps many features. Was this one tuned?",
            "c": "10 is the end of the default grid of `RidgeCV`. And the `alpha` of ridge says "
            "nothing about the lasso's: here it means λ = 200,000.",
        },
    ),
]
