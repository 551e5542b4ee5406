"""Checks for lab 12, an elastic net inside a nested cross-validation."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import sem
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import ElasticNet, Lasso
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, scale

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import (
    RecordingRegressor,
    check_estimator,
    check_number,
    check_tuple,
    describe_result,
    record_fits,
)

type Array = NDArray[Any]


def make_data(row_count: int, seed: int) -> tuple[Array, Array]:
    """Four features, with one negative main effect and one interaction."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 4))
    return X, 10 - 3 * X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=row_count)


NET_HINT = "Return a pipeline whose last step is an `ElasticNet`."
PARAMETERS_HINT = "Pass both `alpha` and `l1_ratio` to the `ElasticNet`."
PRODUCTS_HINT = "Four features must give ten: themselves and six products, without squares."
SCALE_HINT = "The penalty treats the features unequally. Standardise after forming the products."
ORIGIN_HINT = "The predictions depend on a feature's origin. Centre before forming the products."


def verify_pipeline(make_net: Function) -> str:
    for seed, (alpha, l1_ratio) in enumerate([(0.3, 0.9), (0.2, 0.4)]):
        X, y = make_data(80, seed)
        model = check_estimator(make_net(alpha, l1_ratio))
        require(isinstance(model, Pipeline) and isinstance(model[-1], ElasticNet), NET_HINT)
        require((model[-1].alpha, model[-1].l1_ratio) == (alpha, l1_ratio), PARAMETERS_HINT)
        require(len(model) > 1, PRODUCTS_HINT)
        deviations = np.asarray(clone(model)[:-1].fit_transform(X, y)).std(axis=0)
        deviations = deviations[deviations > 1e-9]  # A constant feature is harmless.
        require(len(deviations) == 10, PRODUCTS_HINT)
        require(np.allclose(deviations, 1, atol=0.01), SCALE_HINT)
        first, second = (clone(model).fit(t, y).predict(t) for t in (X, (X + 2) * [1, 9, 3, 1]))
        require(np.allclose(first, second, atol=1e-3), ORIGIN_HINT)
    return "The features and their products are standardised, and units and origins do not matter."


def make_builder(*steps: Any) -> Function:
    return lambda alpha, l1_ratio: clone(
        make_pipeline(*steps, ElasticNet(alpha, l1_ratio=l1_ratio))
    )


PRODUCTS = PolynomialFeatures(interaction_only=True)

LENGTH_HINT = "Return at least five values of `alpha`."
POSITIVE_HINT = "Each `alpha` must be positive. Take the absolute values before the maximum."
EXPONENT_HINT = "`np.logspace` takes exponents. Pass it logarithms, or use `np.geomspace`."
SPACING_HINT = "Space the values logarithmically: each is the same multiple of the previous one."
RANGE_HINT = "The smallest value must be at most a hundredth of the largest."
RATIO_HINT = "Divide by `l1_ratio`: only the L1 part of the penalty sets coefficients to zero."
LARGEST_HINT = "The largest value is wrong. Standardise `X`, then apply the formula for alpha_max."


def compute_largest_alpha(X: Array, y: Array, l1_ratio: float) -> float:
    return np.abs(scale(X).T @ y).max() / (len(y) * l1_ratio)


def verify_grid(make_alphas: Function) -> str:
    for seed, l1_ratio in enumerate([1.0, 0.25]):
        X, y = make_data(200, seed)
        X = X * [5, 1, 100, 1] + 20
        expected = compute_largest_alpha(X, y, l1_ratio)
        alphas = np.sort(np.ravel(make_alphas(X, y, l1_ratio)))
        require(len(alphas) >= 5, LENGTH_HINT)
        require(alphas[0] > 0, POSITIVE_HINT)
        require(not np.isclose(np.log10(alphas[-1]), expected, rtol=0.01), EXPONENT_HINT)
        ratios = alphas[1:] / alphas[:-1]
        require(np.allclose(ratios, ratios[0], rtol=0.01), SPACING_HINT)
        require(alphas[-1] / alphas[0] > 99, RANGE_HINT)
        require(
            l1_ratio == 1 or not np.isclose(alphas[-1], expected * l1_ratio, rtol=0.01), RATIO_HINT
        )
        require(
            np.isclose(alphas[-1], expected, rtol=0.01),
            LARGEST_HINT,
            describe_result(alphas[-1], expected),
        )
    return "The grid is logarithmic, and starts where all the coefficients become zero."


def make_grid_builder(make_values: Function) -> Function:
    """`make_values` takes the largest alpha and returns the grid."""

    def make_alphas(X: Array, y: Array, l1_ratio: float) -> Array:
        return make_values(compute_largest_alpha(X, y, l1_ratio))

    return make_alphas


LOSS_HINT = "The search does not minimise the squared error. Check its `scoring`."
SHAPE_HINT = "Return one prediction for each observation, not a score."
LEAK_HINT = (
    "The search saw the outer held-out fold. Run a new search on each outer training set, "
    "over the whole grid."
)
INNER_HINT = "The candidates must be compared on inner folds that they were not fitted on."
PREDICTION_HINT = (
    "These are not the predictions of the best candidate, refitted on each training set of "
    "`outer`. Keep the order of the rows, and choose the lowest validation error."
)


def verify_nested(predict_nested: Function) -> str:
    # The best k is 40 on pure noise, and 1 on a smooth signal without noise.
    for seed, best_k in enumerate([40, 1]):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (300, 1))
        y = np.sin(9 * X[:, 0]) if best_k == 1 else rng.normal(size=len(X))
        outer = KFold(3, shuffle=True, random_state=seed)
        model = RecordingRegressor(KNeighborsRegressor())
        with record_fits() as fits:
            result = np.ravel(
                predict_nested(model, {"estimator__n_neighbors": [1, 40]}, X, y, outer)
            )
        require(result.shape == y.shape, SHAPE_HINT)
        for train, _ in outer.split(X):
            inner = [fit for fit in fits if fit.predicted and np.isin(fit.X, X[train]).all()]
            require({fit.params["n_neighbors"] for fit in inner} >= {1, 40}, LEAK_HINT)
            require(any(len(fit.y) < len(train) for fit in inner), INNER_HINT)
        expected = cross_val_predict(KNeighborsRegressor(best_k), X, y, cv=outer)
        require(np.allclose(result, expected), PREDICTION_HINT)
    # On a skewed target, the squared error selects the mean, and the absolute error the median.
    y = (np.arange(len(X)) % 3 == 0).astype(float)
    grid = {"strategy": ["median", "mean"]}
    result = np.ravel(predict_nested(DummyRegressor(), grid, X, y, outer))
    require(np.allclose(result, cross_val_predict(DummyRegressor(), X, y, cv=outer)), LOSS_HINT)
    return "Each outer fold is predicted by a model that was tuned and fitted without it."


def predict_by_loop(
    model: Any, grid: Any, X: Array, y: Array, outer: Any, *, inner: Any, scoring: str | None = None
) -> Array:
    predicted = np.empty(len(y))
    for train, test in outer.split(X):
        search = GridSearchCV(model, grid, cv=inner, scoring=scoring, n_jobs=-1)
        predicted[test] = search.fit(X[train], y[train]).predict(X[test])
    return predicted


def predict_in_wrong_order(model: Any, grid: Any, X: Array, y: Array, outer: Any) -> Array:
    return np.sort(predict_by_loop(model, grid, X, y, outer, inner=3))


def predict_after_search(model: Any, grid: Any, X: Array, y: Array, outer: Any) -> Array:
    return cross_val_predict(GridSearchCV(model, grid).fit(X, y).best_estimator_, X, y, cv=outer)


ORDER_HINT = "The sign is reversed. Subtract the loss of `second` from that of `first`."
MEAN_HINT = "The first value must be the mean difference between the squared errors."
DEVIATION_HINT = "This is the standard deviation. Divide it by the square root of the sample size."
PAIRING_HINT = "Compute the standard error from the differences, not from each model's losses."


def verify_paired(compare_losses: Function) -> str:
    for seed in (0, 1):
        X, y = make_data(200, seed)
        first, second = 10 - X[:, 0], 10 - 1.2 * X[:, 0]
        differences = (y - first) ** 2 - (y - second) ** 2
        mean, error = map(
            check_number, check_tuple(compare_losses(y, first, second), "mean, standard_error")
        )
        require(not np.isclose(mean, -differences.mean()), ORDER_HINT)
        require(np.isclose(mean, differences.mean()), MEAN_HINT)
        require(not np.isclose(error, differences.std(), rtol=0.01), DEVIATION_HINT)
        require(
            np.isclose(error, sem(differences), rtol=0.01),
            PAIRING_HINT,
            describe_result(error, sem(differences)),
        )
    return "The mean and its standard error come from the paired differences."


def make_comparison(summarize: Function) -> Function:
    return lambda y, first, second: summarize((y - first) ** 2, (y - second) ** 2)


PROPORTION_HINT = "Return one proportion, between 0 and 1, for each coefficient."
NEGATIVE_HINT = "A negative coefficient is selected too. Count those that differ from zero."
SAME_HINT = "All your fits agree. Fit a clone on each training set, not one object or all the rows."
FREQUENCY_HINT = (
    "These are not the proportions of non-zero coefficients on the training sets of `cv`."
)


def fit_coefficients(model: Any, X: Array, y: Array, cv: Any) -> Array:
    fits = cross_validate(model, X, y, cv=cv, return_estimator=True)["estimator"]
    return np.array([fit[-1].coef_ for fit in fits])


def make_frequency_function(summarize: Function) -> Function:
    """`summarize` takes the coefficients, with one row for each fit."""

    def compute_frequencies(model: Any, X: Array, y: Array, cv: Any) -> Array:
        return summarize(fit_coefficients(model, X, y, cv))

    return compute_frequencies


def verify_stability(compute_frequencies: Function) -> str:
    for seed in (0, 1):
        X, y = make_data(60, seed)
        model = make_pipeline(StandardScaler(), Lasso(0.15))
        cv = ShuffleSplit(12, train_size=0.4, random_state=seed)
        coefficients = fit_coefficients(model, X, y, cv)
        result = np.ravel(compute_frequencies(model, X, y, cv))
        require(result.shape == (4,) and ((result >= 0) & (result <= 1)).all(), PROPORTION_HINT)
        require(not np.allclose(result, (coefficients > 0).mean(axis=0)), NEGATIVE_HINT)
        require(not np.isin(result, [0, 1]).all(), SAME_HINT)
        require(np.allclose(result, (coefficients != 0).mean(axis=0)), FREQUENCY_HINT)
    return "Each proportion counts the training sets on which the feature is selected."


QUESTIONS = [
    BehaviorExercise(
        id="lab12-pipeline",
        function="make_net",
        verify=verify_pipeline,
        mistakes={
            PARAMETERS_HINT: lambda alpha, l1_ratio: make_builder(PRODUCTS)(alpha, 0.5),
            PRODUCTS_HINT: make_builder(StandardScaler(), PolynomialFeatures(), StandardScaler()),
            SCALE_HINT: make_builder(StandardScaler(), PRODUCTS),
            ORIGIN_HINT: make_builder(PRODUCTS, StandardScaler()),
        },
        alternatives=[
            make_builder(StandardScaler(), PRODUCTS, StandardScaler()),
            make_builder(StandardScaler(with_std=False), PRODUCTS, StandardScaler()),
        ],
    ),
    BehaviorExercise(
        id="lab12-grid",
        function="make_alphas",
        verify=verify_grid,
        mistakes={
            POSITIVE_HINT: make_grid_builder(lambda largest: -largest * np.logspace(-2, 0)),
            EXPONENT_HINT: make_grid_builder(lambda largest: np.logspace(largest, largest / 100)),
            SPACING_HINT: make_grid_builder(lambda largest: largest * np.linspace(0.01, 1)),
            RANGE_HINT: make_grid_builder(lambda largest: largest * np.logspace(-1, 0)),
            RATIO_HINT: lambda X, y, _: compute_largest_alpha(X, y, 1) * np.logspace(-2, 0),
            LARGEST_HINT: make_grid_builder(lambda _: np.logspace(-3, 3)),
        },
        alternatives=[
            make_grid_builder(lambda largest: largest * np.logspace(-3, 0)),
            make_grid_builder(lambda largest: [largest / 2**power for power in range(8)]),
        ],
    ),
    BehaviorExercise(
        id="lab12-nested",
        function="predict_nested",
        verify=verify_nested,
        mistakes={
            SHAPE_HINT: lambda model, _, X, y, outer: cross_validate(model, X, y, cv=outer)[
                "test_score"
            ],
            LEAK_HINT: predict_after_search,
            INNER_HINT: partial(predict_by_loop, inner=[(np.arange(200), np.arange(200))]),
            PREDICTION_HINT: predict_in_wrong_order,
            LOSS_HINT: partial(predict_by_loop, inner=3, scoring="neg_mean_absolute_error"),
        },
        alternatives=[
            partial(predict_by_loop, inner=3),
            partial(predict_by_loop, inner=KFold(10, shuffle=True)),
        ],
    ),
    BehaviorExercise(
        id="lab12-paired",
        function="compare_losses",
        verify=verify_paired,
        mistakes={
            ORDER_HINT: make_comparison(lambda a, b: (np.mean(b - a), sem(b - a))),
            DEVIATION_HINT: make_comparison(lambda a, b: (np.mean(a - b), np.std(a - b))),
            PAIRING_HINT: make_comparison(lambda a, b: (np.mean(a - b), np.hypot(sem(a), sem(b)))),
        },
        alternatives=[
            make_comparison(lambda a, b: [a.mean() - b.mean(), sem(a - b)]),
            make_comparison(lambda a, b: (np.mean(a - b), sem(a - b, ddof=0))),
        ],
    ),
    BehaviorExercise(
        id="lab12-stability",
        function="compute_frequencies",
        verify=verify_stability,
        mistakes={
            PROPORTION_HINT: make_frequency_function(lambda coef: (coef != 0).sum(axis=0)),
            NEGATIVE_HINT: make_frequency_function(lambda coef: (coef > 0).mean(axis=0)),
            SAME_HINT: lambda model, X, y, _: model.fit(X, y)[-1].coef_ != 0,
        },
        alternatives=[
            make_frequency_function(lambda coef: np.sign(np.abs(coef)).mean(axis=0)),
            make_frequency_function(lambda coef: list(1 - (coef == 0).mean(axis=0))),
        ],
    ),
]
