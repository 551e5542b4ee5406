"""Comparison studies: seven tuned methods on the same splits, folds, grids and two cores.

Every side tunes the forest out of bag, and runs one task per method and split. coursekit gets the
DataFrame. The peers get an array encoded beforehand, their fastest input, and each split's grids.
The answer is the mean test error, which may exceed the peer's by at most `TOLERANCE`.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ParameterGrid,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import coursekit as ck
from coursekit.estimators.preprocessing import TabularPreprocessor

from .harness import Benchmark, RPeer

NONLINEAR_METHODS = ["SVM", "forest", "network", "boosting", "k-NN", "tree"]
TREE_METHODS = ["tree", "forest", "boosting"]
CORE_COUNT = 2
# In error rate, or in mean squared error as a fraction of the response's variance.
TOLERANCE = 0.005

CARET_SETUP = """
for (name in c("caret", "glmnet", "rpart", "nnet", "kernlab", "randomForest", "gbm"))
  suppressMessages(library(name, character.only = TRUE))
X <- as.matrix(X); X_trees <- as.matrix(X_trees)
has_classes <- all(y %in% 0:1)
if (has_classes) y <- factor(y, labels = c("no", "yes"))
grids <- lapply(as.character(grids$json), jsonlite::fromJSON)
scaled <- c("center", "scale")
make_arguments <- function(g) list(
  svm = c(list(method = "svmRadial", preProcess = scaled, scaled = FALSE,
               tuneGrid = expand.grid(sigma = g$sigma, C = g$C)),
          if (!has_classes) list(epsilon = g$epsilon)),
  network = list(method = "nnet", preProcess = scaled, trace = FALSE, reltol = 1e-5,
                 linout = !has_classes, tuneGrid = expand.grid(size = g$size, decay = g$decay)),
  boosting = list(method = "gbm", verbose = FALSE, bag.fraction = 1,
                  tuneGrid = expand.grid(n.trees = g$rounds, interaction.depth = g$depth,
                                         shrinkage = g$rate, n.minobsinnode = g$leaf)),
  knn = list(method = "knn", preProcess = scaled, tuneGrid = expand.grid(k = g$k)),
  tree = list(method = "rpart", control = rpart.control(minbucket = 5, minsplit = 10, xval = 0),
              tuneGrid = expand.grid(cp = g$cp)),
  linear = list(method = "glmnet", preProcess = scaled, standardize = FALSE,
                tuneGrid = expand.grid(alpha = 0, lambda = g$lambda)))
compute_error <- function(predicted, truth)
  if (has_classes) mean(predicted != truth) else mean((predicted - truth)^2)
# caret does not tune the node size, so this calls its engine directly, with no refit.
tune_forest <- function(X, y, g) {
  best <- NULL
  for (mtry in g$mtry) for (nodesize in g$nodesize) {
    fit <- randomForest(X, y, ntree = g$ntree, mtry = mtry, nodesize = nodesize)
    fit$error <- compute_error(fit$predicted, y)
    if (is.null(best) || fit$error < best$error) best <- fit
  }
  best
}
evaluate_method <- function(split, name) {
  set.seed(split)
  rows <- which(folds[split, ] > 0); fold <- folds[split, rows]
  index <- lapply(setNames(1:max(fold), paste0("Fold", 1:max(fold))), function(k) which(fold != k))
  control <- trainControl("cv", index = index, returnData = FALSE)
  table <- if (name %in% c("tree", "forest", "boosting")) X_trees else X
  fit <- if (name == "forest") tune_forest(table[rows, ], y[rows], grids[[split]]) else
    do.call(function(...) train(table[rows, ], y[rows], trControl = control, ...),
            make_arguments(grids[[split]])[[name]])
  compute_error(predict(fit, table[-rows, ]), y[-rows])
}
tasks <- expand.grid(name = c("forest", names(make_arguments(grids[[1]]))),
                     split = seq_len(nrow(folds)), stringsAsFactors = FALSE)
"""
CARET_WORK = f"""
errors <- parallel::mclapply(seq_len(nrow(tasks)), mc.cores = {CORE_COUNT},
  mc.preschedule = nrow(folds) > 1, function(i) evaluate_method(tasks$split[i], tasks$name[i]))
mean(vapply(errors, identity, numeric(1)))
"""


def evaluate_grid_search(
    name: str, model: Any, grid: dict[str, Any], X: Any, y: Any, split: Any, folds: Any
) -> float:
    """Tune scikit-learn's counterpart of a preset on one split, and return its test error."""
    (train, test), has_classes = split, is_classifier(model)
    grid = {key: [values] if np.isscalar(values) else values for key, values in grid.items()}
    if name == "network":
        # Its default tolerance stops about as near the minimum as the preset's does.
        network_type = MLPClassifier if has_classes else MLPRegressor
        model = network_type(activation="tanh", solver="lbfgs", max_iter=5000)
        sizes = [(size,) for size in grid["model__size"]]
        grid = {"model__hidden_layer_sizes": sizes, "model__alpha": grid["model__decay"]}
    elif name == "forest":
        forest_type = RandomForestClassifier if has_classes else RandomForestRegressor
        model = forest_type(model.n_estimators, oob_score=True)
    elif name == "tree" and not has_classes:
        model = DecisionTreeRegressor(**model.get_params())
    if "random_state" in model.get_params():
        grid["model__random_state"] = [0]
    scaler = "passthrough" if name in TREE_METHODS else StandardScaler()
    pipeline = Pipeline([("prepare", scaler), ("model", model)])
    if name == "forest":
        forests = (clone(pipeline).set_params(**params) for params in ParameterGrid(grid))
        best = max((f.fit(X[train], y[train]) for f in forests), key=lambda f: f[-1].oob_score_)
    else:
        scoring = "accuracy" if has_classes else "neg_mean_squared_error"
        best = GridSearchCV(pipeline, grid, scoring=scoring, cv=folds, error_score="raise")
        best.fit(X[train], y[train])
    return np.mean((best.predict(X[test]) - y[test]) ** 2)


def convert_grids_for_caret(grids: dict[str, Any], y: Any, tree_count: int) -> str:
    """Return one split's grids in the parameters of the R packages, as JSON."""
    svm, forest, network, boosting, neighbors, tree, linear = (
        {key.removeprefix("model__"): values for key, values in grid.items()}
        for grid in grids.values()
    )
    has_classes = y.dtype.kind == "i"
    values = {
        "lambda": linear["alpha"] / (0.8 * len(y)),
        "k": neighbors["n_neighbors"],
        "cp": tree["ccp_alpha"] / (y.var() * (2 if has_classes else 1)),
        "size": network["size"],
        # nnet's logistic units need weights twice as large. It halves neither the penalty nor
        # the squared error.
        "decay": np.divide(network["decay"], 8 if has_classes else 4),
        "sigma": svm["gamma"],
        "C": svm["C"],
        "epsilon": svm.get("epsilon"),
        "mtry": forest["max_features"],
        "nodesize": np.subtract(forest["min_samples_split"], 1),
        "ntree": tree_count,
        "rounds": boosting["max_iter"],
        "depth": boosting["max_depth"],
        "rate": boosting["learning_rate"],
        "leaf": boosting["min_samples_leaf"],
    }
    return json.dumps(values, default=np.ndarray.tolist)


def make_benchmark(title: str, X: pd.DataFrame, target: pd.Series, split_count: int) -> Benchmark:
    """Build the study of a boolean or a numeric `target`."""
    has_classes = target.dtype == bool
    y = np.asarray(target.astype(int) if has_classes else (target - target.mean()) / target.std())
    outer_type, inner_type = (
        (StratifiedShuffleSplit, StratifiedKFold) if has_classes else (ShuffleSplit, KFold)
    )
    outer_splits = outer_type(split_count, test_size=0.2, random_state=0).split(X, y)
    splits = [(np.sort(train), np.sort(test)) for train, test in outer_splits]
    inner = inner_type(5, shuffle=True, random_state=0)  # The presets' default folds.
    fold_numbers = np.zeros((split_count, len(y)))
    for index, (train, _) in enumerate(splits):
        for number, (_, held_out) in enumerate(inner.split(train, y[train]), start=1):
            fold_numbers[index, train[held_out]] = number

    methods: dict[str, Any] = ck.lecture_methods(
        "classification" if has_classes else "regression",
        only=[*NONLINEAR_METHODS, "logistic" if has_classes else "ridge"],
    )
    grids = [
        {name: method.get_grid(X.iloc[train], y[train]) for name, method in methods.items()}
        for train, _ in splits
    ]
    arrays = {flag: TabularPreprocessor(for_trees=flag).fit_transform(X) for flag in (False, True)}

    def run_compare() -> float:
        result = ck.compare(methods, X, y, cv=splits, n_jobs=CORE_COUNT, progress=False)
        return result.risks.mean(axis=None)

    def run_grid_search() -> float:
        tasks = [
            delayed(evaluate_grid_search)(
                name,
                method.estimator[-1],
                grid[name],
                arrays[name in TREE_METHODS],
                y,
                split,
                inner,
            )
            for split, grid in zip(splits, grids, strict=True)
            for name, method in methods.items()
        ]
        return np.mean(Parallel(CORE_COUNT)(tasks))

    tree_count = methods["forest"].estimator[-1].n_estimators
    caret_grids = [
        convert_grids_for_caret(grid, y[train], tree_count)
        for grid, (train, _) in zip(grids, splits, strict=True)
    ]
    caret_data = {
        "X": pd.DataFrame(arrays[False]),
        "X_trees": pd.DataFrame(arrays[True]),
        "y": y,
        "folds": fold_numbers,
        "grids": pd.DataFrame({"json": caret_grids}),
    }
    peers: dict[str, Any] = {
        "caret": RPeer(CARET_SETUP, CARET_WORK, caret_data),
        "GridSearchCV, on an encoded array": run_grid_search,
    }
    return Benchmark(
        f"{title}, {len(y):,} rows, 7 tuned methods, n_splits={split_count}",
        run_compare,
        peers,
        dict.fromkeys(peers, 3),
        agree=lambda ours, theirs: bool(ours <= theirs + TOLERANCE),
        in_workers=True,
    )


def iter_benchmarks() -> Iterator[Benchmark]:
    ozone, census = ck.datasets.load("la_ozone"), ck.datasets.load("census_income")
    yield make_benchmark("Ozone peaks", ozone.X, ozone.y > 20, 12)
    yield make_benchmark("Ozone concentration", ozone.X, ozone.y, 10)
    # caret takes nearly five CPU minutes for one split of all 6,000 rows.
    is_high_income = census.y != census.y.mode()[0]
    yield make_benchmark("Census income", census.X.iloc[:4000], is_high_income.iloc[:4000], 1)
