"""Checks for lesson 01, the height of Swedes."""

from typing import Any

import numpy as np
import pandas as pd

from coursekit.course.exercises import Exercise, Quiz


def make_group_case(sigma: float, tau: float, seed: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=24)
    X = pd.DataFrame({"town": np.array(list("ABCD"))[codes]})
    y = (20 + rng.normal(0, tau, 4)[codes] + rng.normal(0, sigma, 24)).round().astype(int)
    return X.head(14), y[:14], X.tail(10).reset_index(drop=True), y[14:], sigma, tau


def predict_group_means(
    X: pd.DataFrame, y: np.ndarray, X_new: pd.DataFrame, lam: float | None
) -> np.ndarray:
    """Shrink each category's mean. `lam=None` applies the rule of `smooth="auto"`."""
    groups = pd.Series(y).groupby(X["town"])
    lams = groups.var(ddof=0) / y.var() if lam is None else lam
    means = (lams * y.mean() + groups.sum()) / (lams + groups.size())
    return np.asarray(X_new["town"].map(means).fillna(y.mean()))


def compute_group_mse(
    X: pd.DataFrame, y: np.ndarray, X_new: pd.DataFrame, y_new: np.ndarray, lam: float | None
) -> float:
    return float(np.mean((y_new - predict_group_means(X, y, X_new, lam)) ** 2))


QUESTIONS = [
    Exercise(
        id="01-reducible-share",
        function="reducible_share",
        cases=[(175, 180, 7), (190, 180, 7), (166, 166, 6), (2.0, 2.5, 0.2)],
        expected=lambda c, mu, sigma: 1 - sigma**2 / (sigma**2 + (mu - c) ** 2),
        mistakes={
            "This is the share that no prediction can remove. We want the other part.": (
                lambda c, mu, sigma: sigma**2 / (sigma**2 + (mu - c) ** 2)
            ),
            "`sigma` is a standard deviation, but the noise term is a variance.": (
                lambda c, mu, sigma: (mu - c) ** 2 / (sigma + (mu - c) ** 2)
            ),
            "This is the reducible error itself. What share of the whole error is it?": (
                lambda c, mu, sigma: (mu - c) ** 2
            ),
            "You compare the reducible error with the noise. Compare it with the whole error.": (
                lambda c, mu, sigma: (mu - c) ** 2 / sigma**2
            ),
        },
    ),
    Exercise(
        id="01-bias-and-variance",
        function="bias2_and_variance",
        cases=[
            (np.array([181.0, 183.0, 185.0]), 180),
            (np.array([170.0, 176.0, 174.0, 180.0]), 178),
            (np.array([0.5, 2.5, 1.0, 4.0, 2.0]), 2),
        ],
        expected=lambda estimates, mu: ((estimates.mean() - mu) ** 2, estimates.var()),
        mistakes={
            "Your first value is the bias, not its square.": (
                lambda e, mu: (e.mean() - mu, e.var())
            ),
            "Your first value is the size of the bias, not its square.": (
                lambda e, mu: (abs(e.mean() - mu), e.var())
            ),
            "You square each error and then average, which counts the variance as bias. "
            "The bias concerns the average estimate alone.": (
                lambda e, mu: (np.mean((e - mu) ** 2), e.var())
            ),
            "You measure the spread around the truth. The variance is the spread of the estimates "
            "around their own centre.": (
                lambda e, mu: ((e.mean() - mu) ** 2, np.mean((e - mu) ** 2))
            ),
            "Your second value is a standard deviation, not a variance.": (
                lambda e, mu: ((e.mean() - mu) ** 2, e.std())
            ),
            "Your variance divides by one less than the number of estimates, as pandas does.": (
                lambda e, mu: ((e.mean() - mu) ** 2, e.var(ddof=1))
            ),
            "Both values are right, in the wrong order.": (
                lambda e, mu: (e.var(), (e.mean() - mu) ** 2)
            ),
        },
    ),
    Quiz(
        id="01-more-data",
        correct="b",
        why={
            "a": "You would know the mean almost perfectly, but the next man is not of mean "
            "height. One of the three terms does not depend on the training set at all.",
            "b": "The variance σ²/n is almost 0 and the bias is 0, which leaves the noise, "
            "σ² = 49. With ten men the error was 53.9, so all that work gains less than a tenth.",
            "c": "That is true of the variance, σ²/n. But the variance was only a small part of "
            "the error.",
            "d": "The bias is indeed 0 at any sample size. The variance is not: the mean of ten "
            "men changes from one sample to the next.",
        },
    ),
    Exercise(
        id="01-stretched-tape",
        function="tape_error",
        cases=[(0.98, 180, 7, 10), (1.0, 180, 7, 5), (0.5, 4, 6, 3), (1.2, 10, 5, 4)],
        expected=lambda a, mu, sigma, n: ((a - 1) * mu) ** 2 + (a * sigma) ** 2 / n,
        mistakes={
            "Multiplying an estimate by a does not multiply its variance by a.": (
                lambda a, mu, sigma, n: ((a - 1) * mu) ** 2 + a * sigma**2 / n
            ),
            "The bias is right. But the tape rescales the spread of the estimates too.": (
                lambda a, mu, sigma, n: ((a - 1) * mu) ** 2 + sigma**2 / n
            ),
            "You use the variance of one reading. The estimator averages n of them.": (
                lambda a, mu, sigma, n: ((a - 1) * mu) ** 2 + (a * sigma) ** 2
            ),
            "You add the bias, not its square.": (
                lambda a, mu, sigma, n: (a - 1) * mu + (a * sigma) ** 2 / n
            ),
            "This is the error on a new man. The MSE of the estimator leaves the noise out.": (
                lambda a, mu, sigma, n: ((a - 1) * mu) ** 2 + (a * sigma) ** 2 / n + sigma**2
            ),
        },
    ),
    Exercise(
        id="01-data-weight",
        function="data_weight",
        cases=[(10, 7, 3), (4, 6, 3), (100, 7, 0.5), (3, 2, 10)],
        expected=lambda n, sigma, tau: n * tau**2 / (n * tau**2 + sigma**2),
        mistakes={
            "This is the weight of the prior guess, not of the sample mean.": (
                lambda n, sigma, tau: sigma**2 / (n * tau**2 + sigma**2)
            ),
            "Your λ is inverted: a wider prior should count as fewer pseudo-observations.": (
                lambda n, sigma, tau: n / (n + tau**2 / sigma**2)
            ),
            "λ is a ratio of variances, and you were given standard deviations.": (
                lambda n, sigma, tau: n / (n + sigma / tau)
            ),
            "This is the weight of a single height. The sample mean stands for all n.": (
                lambda n, sigma, tau: 1 / (n + sigma**2 / tau**2)
            ),
        },
    ),
    Exercise(
        id="01-break-even",
        function="break_even",
        cases=[(3, 7, 10), (-70, 7, 10), (2, 7, 10), (-4, 2, 5), (0.5, 3, 8)],
        expected=lambda delta, sigma, n: (
            2 / ((delta / sigma) ** 2 - 1 / n) if abs(delta) > sigma / n**0.5 else np.inf
        ),
        mistakes={
            "This is the best λ. We want the larger one, at which the gain is back to 0.": (
                lambda delta, sigma, n: sigma**2 / delta**2
            ),
            "Twice the best λ would be right if the curve were a parabola. It is not.": (
                lambda delta, sigma, n: 2 * sigma**2 / delta**2
            ),
            "`delta` may be negative. A guess that is too high is as bad as one that is too low.": (
                lambda delta, sigma, n: (
                    2 / ((delta / sigma) ** 2 - 1 / n) if delta > sigma / n**0.5 else np.inf
                )
            ),
            "Your formula is right, but it can give a negative λ. What does that tell you?": (
                lambda delta, sigma, n: 2 / ((delta / sigma) ** 2 - 1 / n)
            ),
        },
    ),
    Quiz(
        id="01-biased-or-not",
        correct="c",
        why={
            "a": "Having no bias sets one term to 0, but says nothing about the variance. "
            "Add up the terms for each estimator.",
            "b": "You added the bias to the variance. A bias is in cm and a variance in cm², so "
            "one of them needs squaring.",
            "c": "P costs the noise + 0 + 9, and Q the noise + 2² + 4. The biased estimator wins.",
            "d": "You would need the noise to know either error. But it is the same for both, so "
            "it cancels in the difference.",
        },
    ),
    Exercise(
        id="01-target-encoder",
        function="score_group_means",
        cases=[
            make_group_case(6, 3, seed=0),
            make_group_case(2, 5, seed=1),
            make_group_case(9, 3, seed=2),
        ],
        expected=lambda X_train, y_train, X_test, y_test, sigma, tau: compute_group_mse(
            X_train, y_train, X_test, y_test, sigma**2 / tau**2
        ),
        mistakes={
            "You keep the default of `smooth`. Compute λ from `sigma` and `tau`.": (
                lambda X, y, X_test, y_test, s, t: compute_group_mse(X, y, X_test, y_test, None)
            ),
            "λ is a ratio of variances, and you were given standard deviations.": (
                lambda X, y, X_test, y_test, s, t: compute_group_mse(X, y, X_test, y_test, s / t)
            ),
            "Your λ is inverted: noisier observations need more shrinkage.": (
                lambda X, y, X_test, y_test, s, t: compute_group_mse(
                    X, y, X_test, y_test, (t / s) ** 2
                )
            ),
            "Your encoder learns from the test targets. Fit it on the training set.": (
                lambda _, __, X, y, s, t: compute_group_mse(X, y, X, y, (s / t) ** 2)
            ),
            'Your encoder takes the whole numbers for classes. Set `target_type="continuous"`.': (
                lambda X, y, X_test, y_test, s, t: compute_group_mse(
                    X, 1.0 * (y == y.min()), X_test, y_test, (s / t) ** 2
                )
            ),
            "This is the training MSE. Transform and score the test set.": (
                lambda X, y, _, __, s, t: compute_group_mse(X, y, X, y, (s / t) ** 2)
            ),
            "`transform` returns a table with one column, so your subtraction compares every "
            "prediction with every target. Take the column with `[:, 0]`.": (
                lambda X, y, X_test, y_test, s, t: np.mean(
                    (y_test - predict_group_means(X, y, X_test, (s / t) ** 2)[:, None]) ** 2
                )
            ),
        },
    ),
]
