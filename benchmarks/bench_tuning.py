"""Ten-fold cross-validation of a whole grid, on the same folds and on one core.

coursekit gets a DataFrame and text labels. Python peers get prebuilt arrays, their fastest input.
Every side ends by fitting on all the rows, except the multi-target ridge, which has no refit.
"""

from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Lasso, LassoLarsCV, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import coursekit as ck

from .harness import Benchmark, RPeer

Array = NDArray[Any]


@cache
def simulate_data(n: int, p: int) -> tuple[pd.DataFrame, pd.Series]:
    """Smooth, strongly correlated columns with a little noise, like spectra."""
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((30, 1))) / 0.05) ** 2))
    amounts = rng.normal(size=(n, 30))
    X = amounts @ peaks + 0.05 * rng.normal(size=(n, p))
    return pd.DataFrame(X).add_prefix("x"), pd.Series(
        amounts[:, :4].sum(1) + rng.normal(size=n) / 2
    )


@cache
def get_arrays(n: int, p: int) -> tuple[Array, Array]:
    X, y = simulate_data(n, p)
    return np.ascontiguousarray(X), y.to_numpy()


def make_fold_ids(n: int) -> Array:
    return np.random.default_rng(0).permutation(n) % 10


def make_splitter(y: Any) -> PredefinedSplit:
    return PredefinedSplit(make_fold_ids(len(y)))


def make_scaled_pipeline(model: Any) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def run_tuned(model: Any, grid: Any, X: pd.DataFrame, y: pd.Series) -> Array:
    return ck.Tuned(model, grid, make_splitter(y)).fit(X, y).risks_["risk"].to_numpy()


def run_grid_search(
    model: Any, grid: Any, X: Array, y: Array, scoring: str = "neg_mean_squared_error"
) -> Array:
    scores = GridSearchCV(model, grid, cv=make_splitter(y), scoring=scoring).fit(X, y).cv_results_
    return (scoring == "accuracy") - scores["mean_test_score"]


def make_glmnet_peer(X: pd.DataFrame, y: pd.Series, alphas: Array, options: str) -> RPeer:
    """glmnet's risks, as a plain mean over folds. `options` is R code, which may use `alphas`."""
    return RPeer(
        "library(glmnet)",
        f"fit <- cv.glmnet(X, y, foldid = id, keep = TRUE, {options})\n"
        "colMeans(rowsum((fit$fit.preval - y)^2, id) / tabulate(id))",
        {"X": X.to_numpy(), "y": y, "id": make_fold_ids(len(y)) + 1, "alphas": alphas},
    )


def make_comparator(*, r: float, python: float = 1e-8) -> Callable[[Any, Any], bool]:
    """Relative tolerances. R's peers, whose answers are lists, only approximate the same risks."""
    return lambda actual, expected: bool(
        np.allclose(actual, expected, rtol=r if isinstance(expected, list) else python)
    )


def make_ridge_benchmark(n: int, p: int, targets: dict[str, float]) -> Benchmark:
    X, y = simulate_data(n, p)
    alphas = np.geomspace(100, 0.01, 100) * n

    def run_multi_target_ridge() -> Array:
        (values, target), risks = get_arrays(n, p), []
        model = make_scaled_pipeline(Ridge(alphas, solver="svd" if p > n else "cholesky"))
        for train, test in make_splitter(y).split():
            model.fit(values[train], np.tile(target[train, None], 100))
            risks.append(((model.predict(values[test]) - target[test, None]) ** 2).mean(axis=0))
        return np.mean(risks, axis=0)

    # glmnet scales λ by each fold's own size and spread of y, so no λ matches in every fold.
    options = "alpha = 0, lambda = alphas * sd(y) / (0.9 * length(y))"
    return Benchmark(
        f"Ridge by CV, 100 λ, {n} × {p}",
        lambda: run_tuned(make_scaled_pipeline(Ridge()), {"model__alpha": alphas}, X, y),
        {
            "multi-target Ridge": run_multi_target_ridge,
            "cv.glmnet": make_glmnet_peer(X, y, alphas, options),
        },
        targets,
        make_comparator(r=0.02),
    )


def make_lasso_benchmark() -> Benchmark:
    X, y = simulate_data(72, 700)
    X = (X - X.mean()) / X.std(ddof=0)
    alphas, values = np.geomspace(1, 0.001, 100), np.ascontiguousarray(X)

    def run_lasso_lars_cv() -> Array:
        search = LassoLarsCV(cv=make_splitter(y)).fit(values, y.to_numpy())
        return np.interp(alphas, search.cv_alphas_, search.mse_path_.mean(axis=1))

    return Benchmark(
        "Lasso by CV, 100 λ, 72 × 700",
        lambda: run_tuned(Lasso(), {"alpha": alphas}, X, y),
        {
            "LassoLarsCV": run_lasso_lars_cv,
            "cv.glmnet": make_glmnet_peer(X, y, alphas, "lambda = alphas, standardize = FALSE"),
        },
        {"LassoLarsCV": 2, "cv.glmnet": 2},
        # glmnet stops short of convergence, and LassoLarsCV's risks are interpolated.
        make_comparator(r=0.1, python=0.005),
    )


def make_pls_benchmark(n: int, p: int) -> Benchmark:
    X, y = simulate_data(n, p)
    algorithm = 1 if p > n else 2  # The second works on XᵀX.

    def compute_risks(y_true: Array, predicted: Array) -> Array:
        return ((predicted - y_true) ** 2).mean(axis=(1, 2))

    def run_ikpls(module: str) -> Array:
        model = import_module(module).PLS(algorithm=algorithm)
        with redirect_stdout(None):
            risks = model.cross_validate(
                *get_arrays(n, p), 20, make_fold_ids(n), compute_risks, n_jobs=1, verbose=0
            )
        risks = np.mean(list(risks.values()), axis=0)
        final = import_module("ikpls.numpy").PLS(algorithm=algorithm)
        final.fit(*get_arrays(n, p), int(risks.argmin()) + 1)
        return risks

    return Benchmark(
        f"PLS by CV, 20 components, {n} × {p}",
        lambda: run_tuned(PLSRegression(), {"n_components": range(1, 21)}, X, y),
        {
            "ikpls": lambda: run_ikpls("ikpls.numpy"),
            "ikpls fast CV": lambda: run_ikpls("ikpls.fast_cross_validation.numpy"),
        },
        {"ikpls": 2, "ikpls fast CV": 2},
    )


def make_neighbors_benchmark() -> Benchmark:
    X, y = simulate_data(1000, 10)
    labels = (y > 1).map({True: "peak", False: "calm"})
    task = make_scaled_pipeline(KNeighborsClassifier()), {"model__n_neighbors": range(1, 51)}
    values, codes = get_arrays(1000, 10)[0], (y > 1).to_numpy()
    return Benchmark(
        "k-NN by CV, k 1 to 50, 1000 × 10",
        lambda: run_tuned(*task, X, labels),
        {"GridSearchCV": lambda: run_grid_search(*task, values, codes, "accuracy")},
        {"GridSearchCV": 50},
    )


def make_pruning_benchmark() -> Benchmark:
    X, y = simulate_data(1000, 10)
    alphas = np.geomspace(1, 0.001, 50)
    task = DecisionTreeRegressor(min_samples_leaf=5, random_state=0), {"ccp_alpha": alphas}
    rpart = RPeer(
        "library(rpart)",
        "fit <- rpart(y ~ ., d, cp = 0, minsplit = 10, minbucket = 5, xval = id, maxcompete = 0,\n"
        "  maxsurrogate = 0)\n"
        "spread <- mean((d$y - mean(d$y))^2)\n"
        "rows <- 1 + colSums(outer(fit$cptable[, 'CP'] * spread, alphas, '>'))\n"
        "unname(fit$cptable[rows, 'xerror']) * spread",
        {"d": X.assign(y=y), "id": make_fold_ids(len(y)) + 1, "alphas": alphas},
    )
    return Benchmark(
        "Pruning by CV, 50 α, 1000 × 10",
        lambda: run_tuned(*task, X, y),
        {"GridSearchCV": lambda: run_grid_search(*task, *get_arrays(1000, 10)), "rpart": rpart},
        {"GridSearchCV": 40},
        # rpart cross-validates its own sequence of α, of which the nearest is used.
        make_comparator(r=0.1),
    )


def iter_benchmarks() -> Iterator[Benchmark]:
    # R's peers have one thread, so BLAS gets no more.
    with threadpool_limits(1):
        yield make_ridge_benchmark(72, 700, {"multi-target Ridge": 2, "cv.glmnet": 2})
        yield make_ridge_benchmark(100_000, 100, {"multi-target Ridge": 2, "cv.glmnet": 10})
        yield make_lasso_benchmark()
        yield make_pls_benchmark(72, 700)
        yield make_pls_benchmark(500, 2000)
        yield make_pls_benchmark(20_000, 100)
        yield make_neighbors_benchmark()
        yield make_pruning_benchmark()
