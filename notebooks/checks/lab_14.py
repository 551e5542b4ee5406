"""Checks for lab 14, tuning and reading ensembles."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from sklearn.metrics import root_mean_squared_error as compute_rmse
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ParameterGrid,
    cross_val_predict,
    train_test_split,
    validation_curve,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import (
    RecordingRegressor,
    check_fitted,
    check_number,
    check_tuple,
    describe_result,
    record_fits,
)

RMSE_SCORING = "neg_root_mean_squared_error"


def make_mixtures(count: int, seed: int, signal: float = 0) -> tuple[pd.DataFrame, Any, Any]:
    """Return `X, y, groups`, with three nearly equal rows per group. `cement` identifies a row."""
    rng = np.random.default_rng(seed)
    labels = np.tile(np.arange(count), 3)
    values = rng.uniform(-1, 1, (count, 2))[labels] + rng.normal(0, 1e-4, (len(labels), 2))
    # As after a split, the index of the table differs from the row indices.
    X = pd.DataFrame(values, columns=["cement", "water"], index=1000 + np.arange(len(labels)))
    y = signal * X["cement"] + rng.normal(0, 10, count)[labels]
    return X, y.rename("strength"), pd.Series(labels, index=X.index)


INDICES_HINT = (
    "Return two arrays of row indices for `iloc`, not labels of `X.index`. Together they must "
    "hold each integer from 0 to `len(X) - 1` once."
)
GROUP_HINT = "A mixture is on both sides of a split, which is data leakage. Split by `groups`."
SIZE_HINT = "Return `train, test`, with about a quarter of the mixtures in the test set."
SHUFFLE_HINT = "The test mixtures follow the order of the table. Draw them at random."
SEED_HINT = "Two calls give two different splits. Fix `random_state`."


def verify_split(split_mixtures: Function) -> str:
    for count in (120, 80):
        X, y, groups = make_mixtures(count, seed=count)
        train, test = map(np.asarray, check_tuple(split_mixtures(X, y, groups), "train, test"))
        require(train.ndim == test.ndim == 1, INDICES_HINT)
        require(sorted([*train, *test]) == list(range(len(y))), INDICES_HINT)
        test_groups = groups.iloc[test].unique()
        require(not groups.iloc[train].isin(test_groups).any(), GROUP_HINT)
        require(0.18 <= len(test_groups) / count <= 0.35, SIZE_HINT)
        require(len(set(np.diff(np.sort(test_groups)))) > 1, SHUFFLE_HINT)
        require(set(split_mixtures(X, y, groups)[1]) == set(test), SEED_HINT)
    return "The split is random and reproducible, and no mixture is on both sides."


def make_split(splitter: Any) -> Function:
    return lambda X, y, groups: next(splitter.split(X, y, groups))


def split_by_hand(X: Any, y: Any, groups: pd.Series) -> list[NDArray[Any]]:
    parts = train_test_split(groups.unique(), random_state=5)
    return [np.flatnonzero(groups.isin(part)) for part in parts]


VALIDATION_HINT = "Cross-validate every combination in `grid`, on rows that it was not fitted on."
SIGN_HINT = "The sign is reversed. scikit-learn's scorers return minus the error."
SCORE_HINT = (
    "This is not the best combination's cross-validated RMSE. Check `scoring`: the default is R²."
)
REFIT_HINT = "The estimator must have the best hyperparameters, and be fitted on all of `X`."


def verify_tuning(tune_model: Function) -> str:
    for signal, candidates, best_k in [(0, [1, 40], 40), (300, [1, 150], 1)]:
        X, y, groups = make_mixtures(150, seed=1, signal=signal)
        with record_fits() as fits:
            model = RecordingRegressor(KNeighborsRegressor())
            result = tune_model(model, {"estimator__n_neighbors": candidates}, X, y, groups)
        fitted, rmse = check_tuple(result, "estimator, rmse")
        find_indices = pd.Index(X["cement"]).get_indexer
        errors: dict[int, list[float]] = {}
        for fit in fits:
            train, k = find_indices(fit.X[:, 0]), fit.params["n_neighbors"]
            for table in fit.predicted:
                test = find_indices(table[:, 0])
                if not np.isin(test, train).any():
                    require(not groups.iloc[test].isin(groups.iloc[train]).any(), GROUP_HINT)
                    predicted = KNeighborsRegressor(k).fit(fit.X, fit.y).predict(table)
                    errors.setdefault(k, []).append(compute_rmse(y.iloc[test], predicted))
        require(all(len(errors.get(k, [])) > 1 for k in candidates), VALIDATION_HINT)
        rmse, expected = check_number(rmse), np.mean(errors[best_k])
        require(not np.isclose(-rmse, expected, rtol=0.08), SIGN_HINT)
        require(np.isclose(rmse, expected, rtol=0.08), SCORE_HINT, describe_result(rmse, expected))
        reference = KNeighborsRegressor(best_k).fit(X, y)
        require(np.allclose(check_fitted(fitted).predict(X), reference.predict(X)), REFIT_HINT)
    return "It tunes on new mixtures, and refits the best combination on all the rows."


def tune_by_search(
    model: Any, grid: Any, X: Any, y: Any, groups: Any, sign: int = -1, **options: Any
) -> tuple[Any, float]:
    options = {"scoring": RMSE_SCORING, "cv": GroupKFold(4, shuffle=True)} | options
    search = GridSearchCV(model, grid, **options).fit(X, y, groups=groups)
    return search, sign * search.best_score_


def tune_by_hand(
    model: Any, grid: Any, X: Any, y: Any, groups: Any, *, is_best: bool = True
) -> tuple[Any, float]:
    models = [clone(model).set_params(**params) for params in ParameterGrid(grid)]
    predict = partial(cross_val_predict, X=X, y=y, groups=groups, cv=GroupKFold(5))
    errors = [compute_rmse(y, predict(candidate)) for candidate in models]
    return (models[np.argmin(errors)] if is_best else model).fit(X, y), min(errors)


LENGTH_HINT = "Return one value for each round: average over the splits, not over the rounds."
TRAINING_ERROR_HINT = "This is the training error. Predict the validation rows of each split."
LEAK_HINT = "The model was fitted on the validation rows too. Fit it again for each split."
SQUARE_HINT = "This is computed from the MSE. Use the RMSE, which has the units of the target."
CURVE_HINT = "Compute the RMSE of each split after each round, then average over all the splits."


def compute_curve(model: Any, X: Any, y: Any, splits: Any, measure: Any = compute_rmse) -> Any:
    curves = []
    for train, test in splits:
        stages = clone(model).fit(X.iloc[train], y.iloc[train]).staged_predict(X.iloc[test])
        curves.append([measure(y.iloc[test], stage) for stage in stages])
    return np.mean(curves, axis=0)


CURVE_MISTAKES: dict[str, Function] = {
    TRAINING_ERROR_HINT: lambda model, X, y, splits: compute_curve(
        model, X, y, [(train, train) for train, _ in splits]
    ),
    LEAK_HINT: lambda model, X, y, splits: compute_curve(
        model, X, y, [(slice(None), test) for _, test in splits]
    ),
    SQUARE_HINT: partial(compute_curve, measure=mean_squared_error),
}


def verify_curve(compute_staged_rmse: Function) -> str:
    for round_count in (6, 4):
        X, y, groups = make_mixtures(30, seed=round_count, signal=20)
        splits = list(GroupKFold(3).split(X, y, groups))
        model = GradientBoostingRegressor(
            n_estimators=round_count, learning_rate=0.5, random_state=0
        )
        result = compute_staged_rmse(clone(model), X, y, splits)
        require(np.shape(result) == (round_count,), LENGTH_HINT, describe_result(result))
        expected = compute_curve(model, X, y, splits)
        if not np.allclose(result, expected, rtol=1e-3):
            for hint, mistake in CURVE_MISTAKES.items():
                require(not np.allclose(result, mistake(model, X, y, splits), rtol=1e-3), hint)
            require(False, CURVE_HINT, describe_result(result, expected))
    return "Each round gets its validation RMSE, averaged over the splits."


def compute_curve_by_refitting(model: Any, X: Any, y: Any, splits: Any) -> Any:
    rounds = range(1, model.n_estimators + 1)
    _, scores = validation_curve(
        model, X, y, param_name="n_estimators", param_range=rounds, cv=splits, scoring=RMSE_SCORING
    )
    return -scores.mean(axis=1)


SERIES_HINT = "Return a Series with one value for each feature, indexed by the feature names."
IMPURITY_HINT = "These are impurity importances, from the training set. Shuffle test features."
NEGATIVE_HINT = "The sign is reversed. Subtract the RMSE before shuffling from the RMSE after."
UNITS_HINT = "These are not increases in RMSE. Check `scoring`: the default is R²."
MEMORY_HINT = (
    "A feature of pure noise looks important, because the model memorised the rows that you "
    "shuffle. Fit on the training set, and shuffle the test set."
)
BASELINE_HINT = "This is the RMSE after shuffling. Subtract the RMSE before shuffling."


def verify_importances(compute_importances: Function) -> str:
    for slope in (20, 30):
        rng = np.random.default_rng(slope)
        X = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["noise", "cement"])
        X["constant"] = 1.0
        parts = train_test_split(X, slope * X["cement"] + rng.normal(0, 10, 2000), random_state=0)
        X_train, X_test, y_train, y_test = parts
        model = DecisionTreeRegressor(random_state=0)
        result = compute_importances(clone(model), *(part.copy() for part in parts))
        is_series = isinstance(result, pd.Series) and set(result.index) == set(X.columns)
        require(is_series, SERIES_HINT, describe_result(result))
        values = result[X.columns].to_numpy(float)
        model.fit(X_train, y_train)
        require(not np.allclose(values, model.feature_importances_, atol=1e-3), IMPURITY_HINT)
        require(values[1] > 0, NEGATIVE_HINT)
        # Shuffling a constant changes nothing, so its importance must be 0.
        require(abs(values[2]) < 1e-6, BASELINE_HINT)
        expected = permute_features(model, X_test, y_test, ["cement"], repeat_count=10)
        require(0.5 < values[1] / expected < 3, UNITS_HINT, describe_result(values[1], expected))
        require(values[0] < 4, MEMORY_HINT)
        require(np.isclose(values[1], expected, rtol=0.15), UNITS_HINT)
    return "The informative feature gets its increase in test RMSE, and pure noise gets about 0."


def measure_importances(
    model: Any, *parts: Any, scoring: str = RMSE_SCORING, set_index: int = 1
) -> pd.Series:
    """`set_index` selects the set that is shuffled: training (0) or test (1)."""
    X, y = parts[set_index], parts[2 + set_index]
    result = permutation_importance(model.fit(parts[0], parts[2]), X, y, scoring=scoring)
    return pd.Series(result.importances_mean, index=X.columns).sort_values(ascending=False)


def measure_importances_by_hand(model: Any, *parts: Any, **options: Any) -> pd.Series:
    model.fit(parts[0], parts[2])
    permute = partial(permute_features, model, parts[1], parts[3])
    return pd.Series({feature: permute([feature], **options) for feature in parts[1]})


def permute_features(
    model: Any,
    X: pd.DataFrame,
    y: pd.Series,
    features: list[str],
    *,
    repeat_count: int = 5,
    seed: int | None = 0,
    is_joint: bool = True,
    is_increase: bool = True,
) -> float:
    rng = np.random.default_rng(seed)
    shuffle: Function = rng.permutation if is_joint else rng.permuted
    errors = []
    for _ in range(repeat_count):
        shuffled = X.copy()
        shuffled[features] = shuffle(X[features].to_numpy(), axis=0)
        errors.append(compute_rmse(y, model.predict(shuffled)))
    return float(np.mean(errors) - is_increase * compute_rmse(y, model.predict(X)))


MUTATION_HINT = "Your function modified `X_test`. Shuffle a copy."
ALIGNMENT_HINT = (
    "The shuffle had no effect. pandas realigns rows by their index: assign a NumPy array."
)
SEPARATE_HINT = (
    "The features were shuffled separately, which breaks the relation between them. Use one "
    "permutation of the rows for all of them."
)
JOINT_HINT = "This is not the increase in RMSE when only `features` are shuffled together."
REPEAT_HINT = (
    "Average over at least five different shuffles. The same seed at each repetition gives the "
    "same shuffle: create one random generator, before the loop."
)


def verify_joint_importance(compute_joint_importance: Function) -> str:
    for seed, features in enumerate([["cement", "slag"], ["water", "slag", "cement"]]):
        rng = np.random.default_rng(seed)
        cement, binder, water, age, noise = rng.normal(size=(5, 3000))
        # `cement` and `slag` vary widely but their sum does not, unless they are shuffled apart.
        X = pd.DataFrame({"cement": 5 * cement, "slag": binder - 5 * cement, "water": water})
        X = X.assign(age=age).set_axis(1000 + X.index)
        y = pd.Series(10 * (binder - water + age) + 5 * noise, index=X.index)
        model, X_test = LinearRegression().fit(X, y), X.copy()
        with record_fits() as fits:
            recorder = RecordingRegressor(LinearRegression()).fit(X, y)
            result = check_number(compute_joint_importance(recorder, X_test, y, list(features)))
        require(X_test.equals(X), MUTATION_HINT)
        require(abs(result) > 1e-6, ALIGNMENT_HINT)
        require(result > 0, NEGATIVE_HINT)
        permute = partial(permute_features, model, X, y, features)
        is_close = partial(np.isclose, result, rtol=0.08)
        require(not is_close(permute(is_joint=False)), SEPARATE_HINT)
        require(not is_close(permute(is_increase=False)), BASELINE_HINT)
        require(is_close(permute()), JOINT_HINT, describe_result(result, permute()))
        # `X` and each different shuffle contribute about `len(X)` distinct rows.
        distinct_rows = np.unique(np.concatenate(fits[0].predicted), axis=0)
        require(len(distinct_rows) > 5.5 * len(X), REPEAT_HINT)
    return "The features are shuffled together, on a copy of the test set."


def permute_in_place(model: Any, X: pd.DataFrame, y: pd.Series, features: list[str]) -> float:
    rmse = compute_rmse(y, model.predict(X))
    X[features] = X[features].sample(frac=1).to_numpy()
    return compute_rmse(y, model.predict(X)) - rmse


def permute_with_alignment(model: Any, X: pd.DataFrame, y: pd.Series, features: list[str]) -> float:
    shuffled = X.assign(**X[features].sample(frac=1))
    return compute_rmse(y, model.predict(shuffled)) - compute_rmse(y, model.predict(X))


QUESTIONS = [
    BehaviorExercise(
        id="lab14-split",
        function="split_mixtures",
        verify=verify_split,
        mistakes={
            INDICES_HINT: lambda X, y, groups: train_test_split(X),
            GROUP_HINT: lambda X, y, groups: train_test_split(np.arange(len(y)), random_state=0),
            SIZE_HINT: make_split(GroupShuffleSplit(train_size=0.25, random_state=0)),
            SHUFFLE_HINT: make_split(GroupKFold(4)),
            SEED_HINT: make_split(GroupShuffleSplit(test_size=0.25)),
        },
        alternatives=[split_by_hand, make_split(GroupKFold(4, shuffle=True, random_state=1))],
    ),
    BehaviorExercise(
        id="lab14-tune",
        function="tune_model",
        verify=verify_tuning,
        mistakes={
            GROUP_HINT: lambda model, grid, X, y, _: tune_by_search(
                model, grid, X, y, None, cv=KFold(3)
            ),
            VALIDATION_HINT: lambda model, grid, X, y, groups: (model.fit(X, y), 6.0),
            SIGN_HINT: partial(tune_by_search, sign=1),
            SCORE_HINT: partial(tune_by_search, scoring=None),
            REFIT_HINT: partial(tune_by_hand, is_best=False),
        },
        alternatives=[
            tune_by_hand,
            partial(tune_by_search, n_jobs=-1, return_train_score=True),
            partial(tune_by_search, cv=GroupShuffleSplit(5)),
        ],
    ),
    BehaviorExercise(
        id="lab14-rounds",
        function="compute_staged_rmse",
        verify=verify_curve,
        mistakes={
            CURVE_HINT: lambda model, X, y, splits: compute_curve(model, X, y, splits[-1:]),
            LENGTH_HINT: lambda model, X, y, splits: compute_curve(model, X, y, splits).min(),
            **CURVE_MISTAKES,
        },
        alternatives=[compute_curve, compute_curve_by_refitting],
    ),
    BehaviorExercise(
        id="lab14-importances",
        function="compute_importances",
        verify=verify_importances,
        mistakes={
            SERIES_HINT: lambda *arguments: measure_importances(*arguments).to_numpy(),
            IMPURITY_HINT: lambda model, X, _, y, __: pd.Series(
                model.fit(X, y).feature_importances_, index=X.columns
            ),
            NEGATIVE_HINT: lambda *arguments: -measure_importances(*arguments),
            UNITS_HINT: partial(measure_importances, scoring="r2"),
            BASELINE_HINT: partial(measure_importances_by_hand, is_increase=False),
            MEMORY_HINT: partial(measure_importances, set_index=0),
        },
        alternatives=[measure_importances, partial(measure_importances_by_hand, seed=None)],
    ),
    BehaviorExercise(
        id="lab14-joint-importance",
        function="compute_joint_importance",
        verify=verify_joint_importance,
        mistakes={
            MUTATION_HINT: permute_in_place,
            ALIGNMENT_HINT: permute_with_alignment,
            SEPARATE_HINT: partial(permute_features, is_joint=False),
            BASELINE_HINT: partial(permute_features, is_increase=False),
            REPEAT_HINT: partial(permute_features, repeat_count=1),
            JOINT_HINT: lambda model, X, y, features: permute_features(model, X, y, list(X)),
        },
        alternatives=[
            partial(permute_features, seed=None),
            lambda model, X, y, features: np.mean(
                [permute_in_place(model, X.copy(), y, features) for _ in range(5)]
            ),
        ],
    ),
]
