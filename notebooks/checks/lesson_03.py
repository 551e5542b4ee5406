"""Checks for lesson 03, the bias–variance trade-off."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import BaggingRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from coursekit.course.exercises import Exercise, Quiz

rng = np.random.default_rng(0)


def make_fits_case(biases: list[float], spreads: list[float]) -> tuple[np.ndarray, np.ndarray]:
    true_values = rng.integers(0, 9, len(biases)).astype(float)
    return true_values + biases + np.outer([-1, 0, 1], spreads), true_values


def find_neighbours(x: np.ndarray, x0: float, k: int) -> np.ndarray:
    return np.array(sorted(x, key=lambda point: abs(point - x0))[:k])


def count_models(v: float, rho: float, target: float) -> float:
    sizes = (size for size in range(1, 10_000) if v * (rho + (1 - rho) / size) <= target)
    return next(sizes, np.inf)


def make_seed_case(model: Any, seeds: list[int]) -> tuple[Any, ...]:
    generator = np.random.default_rng(seeds[0])
    X = generator.uniform(0, 10, (26, 2)).round(1)
    return model, X[:20], (X[:20, 0] + generator.normal(size=20)).round(1), X[20:], seeds


def predict_by_seed(
    model: Any, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, seeds: Sequence[int]
) -> np.ndarray:
    """Return predictions of shape (len(seeds), len(X_test))."""
    models = [clone(model).set_params(random_state=seed) for seed in seeds]
    return np.array([seeded.fit(X, y).predict(X_test) for seeded in models])


QUESTIONS = [
    Exercise(
        id="03-worst-points",
        function="worst_points",
        cases=[
            make_fits_case([1, -2, 0, 0.5], [1, 0.5, 4, 2]),
            make_fits_case([0, 1, 0.5, 0, -3], [2, 1, 0.5, 1, 1]),
            make_fits_case([2, 0, -1, 0], [0.5, 1, 2, 5]),
        ],
        expected=lambda fitted, true_values: (
            np.abs((fitted - true_values).sum(axis=0)).argmax(),
            fitted.std(axis=0).argmax(),
        ),
        mistakes={
            "You compare the biases, not their squares, and so overlook a large negative one.": (
                lambda fitted, f: ((fitted.mean(axis=0) - f).argmax(), fitted.var(axis=0).argmax())
            ),
            "For the bias, average the fits first and square afterwards. The other way round "
            "counts the variance too.": lambda fitted, f: (
                ((fitted - f) ** 2).mean(axis=0).argmax(),
                fitted.var(axis=0).argmax(),
            ),
            "Your variance runs across the points of one fit. It should run across the training "
            "sets, at one point.": lambda fitted, f: (
                ((fitted.mean(axis=0) - f) ** 2).argmax(),
                fitted.var(axis=1).argmax(),
            ),
            "These are the largest values. Return their indices.": (
                lambda fitted, f: (((fitted.mean(axis=0) - f) ** 2).max(), fitted.var(axis=0).max())
            ),
        },
    ),
    Exercise(
        id="03-nearest-neighbours",
        function="knn_error",
        cases=[
            (np.array([0.0, 1.0, 2.0, 3.0, 4.0]), np.square, 0.2, 2, 1.0),
            (np.array([3.0, 0.5, 2.2, 1.0, 4.5, 1.6]), np.sin, 2.1, 3, 0.5),
            (np.array([0.0, 0.3, 0.9, 1.4, 2.0]), np.exp, 1.3, 4, 2.0),
        ],
        expected=lambda x, f, x0, k, sigma: (
            (f(find_neighbours(x, x0, k)).mean() - f(x0)) ** 2 + sigma**2 * (1 + 1 / k)
        ),
        mistakes={
            "This is bias² + variance. A new observation brings its own noise as well.": (
                lambda x, f, x0, k, s: (f(find_neighbours(x, x0, k)).mean() - f(x0)) ** 2 + s**2 / k
            ),
            "The average model is the mean of f at the neighbours, not f at their mean position.": (
                lambda x, f, x0, k, s: (
                    (f(find_neighbours(x, x0, k).mean()) - f(x0)) ** 2 + s**2 + s**2 / k
                )
            ),
            "Each squared weight is 1/k², but there are k of them to add up.": (
                lambda x, f, x0, k, s: (
                    (f(find_neighbours(x, x0, k)).mean() - f(x0)) ** 2 + s**2 + s**2 / k**2
                )
            ),
            "You add the bias, not its square.": (
                lambda x, f, x0, k, s: f(find_neighbours(x, x0, k)).mean() - f(x0) + s**2 + s**2 / k
            ),
            "Average over the neighbours first and square afterwards: their errors can cancel.": (
                lambda x, f, x0, k, s: (
                    np.mean((f(find_neighbours(x, x0, k)) - f(x0)) ** 2) + s**2 + s**2 / k
                )
            ),
            "You take the k points furthest to the left. A distance has no sign.": (
                lambda x, f, x0, k, s: (f(np.sort(x)[:k]).mean() - f(x0)) ** 2 + s**2 + s**2 / k
            ),
        },
    ),
    Quiz(
        id="03-cure-for-bias",
        correct="d",
        why={
            "a": "More observations lower the variance, but a line has almost none: 2σ²/n is "
            "0.04. You would get a very precise estimate of the wrong shape.",
            "b": "That saves about 0.5, and leaves the largest of the three parts untouched.",
            "c": "That gives you the average model, and the bias is by definition the error of "
            "the average model.",
            "d": "Of the 7, the noise is 1 and the variance almost 0. The rest is bias, "
            "which only a model that can bend will remove.",
        },
    ),
    Exercise(
        id="03-models-needed",
        function="models_needed",
        cases=[
            (1, 0.5, 0.57),
            (2, 0, 0.3),
            (1, 0.4, 0.3),
            (4, 0.2, 0.93),
            (1, 0.3, 1.5),
            (1, 0.5, 0.5),
        ],
        expected=count_models,
        mistakes={
            "This treats the models as independent. Their correlation sets a lower bound.": (
                lambda v, rho, target: np.ceil(v / target)
            ),
            "A `target` below ρv gives you a negative number of models. Return `np.inf` there.": (
                lambda v, rho, target: (
                    np.ceil((1 - rho) * v / (target - rho * v)) if target != rho * v else np.inf
                )
            ),
            "Rounding down leaves the variance just above the target.": (
                lambda v, rho, target: count_models(v, rho, target) - 1
            ),
            "The number of models must be a whole number. Round it up.": lambda v, rho, target: (
                (1 - rho) * v / (target - rho * v) if target > rho * v else np.inf
            ),
        },
    ),
    Quiz(
        id="03-bagging-a-line",
        correct="a",
        why={
            "a": "Bagging works on the variance, and the line's error is nearly all bias and "
            "noise. Bag models that are flexible and unstable.",
            "b": "It halved the trees' variance, which was a large part of their error. "
            "How much of the line's error is variance?",
            "c": "An average of straight lines is a straight line, with the average slope and "
            "the average intercept.",
            "d": "Adding models to an average never adds flexibility. It only brings the "
            "variance nearer to its lower bound.",
        },
    ),
    Exercise(
        id="03-error-limit",
        function="error_limit",
        cases=[
            (50, 3.0, 100, 2.5),
            (100, 26.0, 400, 21.5),
            (30, 1.9, 90, 1.3),
            (200, 5.2, 80, 6.1),
        ],
        expected=lambda n1, mse1, n2, mse2: np.polyfit([1 / n1, 1 / n2], [mse1, mse2], deg=1)[1],
        mistakes={
            "That holds when the second size is twice the first, but not for other sizes.": (
                lambda n1, mse1, n2, mse2: 2 * mse2 - mse1
            ),
            "You add the variance that remains. Unlimited data removes it, so subtract it.": (
                lambda n1, mse1, n2, mse2: mse2 + (mse1 - mse2) / (1 / n1 - 1 / n2) / n2
            ),
            "You add the variance of the first training set to its error. Subtract it.": (
                lambda n1, mse1, n2, mse2: mse1 + (mse1 - mse2) / (1 / n1 - 1 / n2) / n1
            ),
            "This is the c of variance = c/n. We want what is left without the variance.": (
                lambda n1, mse1, n2, mse2: (mse1 - mse2) / (1 / n1 - 1 / n2)
            ),
            "The larger training set still has some variance, so the limit lies below its error.": (
                lambda n1, mse1, n2, mse2: min(mse1, mse2)
            ),
        },
    ),
    Exercise(
        id="03-seed-variance",
        function="measure_seed_variance",
        cases=[
            make_seed_case(ExtraTreeRegressor(random_state=0), [1, 2, 3, 4]),
            make_seed_case(BaggingRegressor(n_estimators=2, random_state=0), [7, 5, 9]),
            make_seed_case(DecisionTreeRegressor(max_features=1, random_state=0), [10, 20, 30]),
        ],
        expected=lambda model, X, y, X_test, seeds: np.mean(
            predict_by_seed(model, X, y, X_test, seeds).var(axis=0)
        ),
        mistakes={
            "All your fits are the same. Give each one its own clone and its own `random_state`.": (
                lambda *case: 0
            ),
            "Your variance runs across the test observations. It should run across the seeds, at "
            "one observation.": lambda *case: predict_by_seed(*case).var(axis=1).mean(),
            "You take one variance of all the predictions. Take one for each test observation, "
            "then average.": lambda *case: predict_by_seed(*case).var(),
            "Your variance divides by one less than the number of seeds, as pandas does.": (
                lambda *case: predict_by_seed(*case).var(axis=0, ddof=1).mean()
            ),
            "These are the variances at each test observation. Return their mean.": (
                lambda *case: predict_by_seed(*case).var(axis=0)
            ),
        },
    ),
]
