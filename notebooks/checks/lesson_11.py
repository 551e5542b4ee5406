"""Checks for lesson 11, cross-validation and bootstrap."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import f_regression
from sklearn.model_selection import GroupKFold, KFold, ParameterGrid
from sklearn.neighbors import KNeighborsRegressor

from coursekit.course.exercises import Exercise, Quiz

Array = NDArray[Any]

# As in scikit-learn, a higher score is better.
SCORERS = {
    "mae": lambda y, predicted: -np.mean(np.abs(y - predicted)),
    "mse": lambda y, predicted: -np.mean((y - predicted) ** 2),
    "r2": lambda y, predicted: 1 - np.mean((y - predicted) ** 2) / y.var(),
}


def compute_held_out_losses(y: Array, fold: Array) -> Array:
    others = fold[:, None] != fold
    return (y - others @ y / others.sum(axis=1)) ** 2


def compute_fold_means(values: Array, fold: Array) -> Array:
    return np.bincount(fold, values) / np.bincount(fold)


def make_out_of_bag_mask(resamples: Array) -> Array:
    return np.array([np.bincount(rows, minlength=len(rows)) == 0 for rows in resamples])


def compute_masked_means(losses: Array, mask: Array, axis: int) -> Array:
    """Average the losses where `mask` is true along `axis`, and omit empty slices."""
    has_losses = mask.any(axis=axis)
    return (losses * mask).sum(axis=axis)[has_losses] / mask.sum(axis=axis)[has_losses]


def compute_mismatch_rate(first: Array, second: Array) -> float:
    classes = np.arange(len(first))
    return float(np.mean(np.repeat(classes, first)[:, None] != np.repeat(classes, second)))


def is_group_split(groups: Array, fold: Array) -> Array:
    return np.array([np.ptp(fold[groups == group]) > 0 for group in groups])


def make_arrays(*values: object) -> tuple[Array, ...]:
    return tuple(np.array(value) for value in values)


def make_selection_case(seed: int, feature_counts: list[int]) -> tuple[Any, ...]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(36, 12))
    y = (X[:, :3].sum(axis=1) + rng.normal(size=36)).round(2)
    X_scaled = (X * np.geomspace(1, 100, 12)).round(3)
    return X_scaled, y, feature_counts, KFold(3, shuffle=True, random_state=seed)


def select_feature_count(
    X: Array,
    y: Array,
    feature_counts: list[int],
    cv: Any,
    *,
    scaling_rows: str | None = "train",
    selection_rows: str = "train",
    scoring: str = "mse",
    sign: int = -1,
) -> tuple[int, float]:
    """The defaults give the right answer. A step is fitted on the rows "train" or "all"."""
    scores = np.zeros(len(feature_counts))
    for train, test in cv.split(X):
        rows = {"train": train, "all": np.arange(len(y))}
        scaled = X / X[rows[scaling_rows]].std(axis=0) if scaling_rows else X
        ranking = np.argsort(-f_regression(X[rows[selection_rows]], y[rows[selection_rows]])[0])
        for index, count in enumerate(feature_counts):
            selected = scaled[:, ranking[:count]]
            model = KNeighborsRegressor().fit(selected[train], y[train])
            scores[index] += SCORERS[scoring](y[test], model.predict(selected[test]))
    return feature_counts[scores.argmax()], sign * scores.max() / cv.get_n_splits()


def make_patient_case(seed: int, neighbour_counts: list[int]) -> tuple[Any, ...]:
    """Observations of one patient are nearly equal, so ungrouped folds favour one neighbour."""
    rng = np.random.default_rng(seed)
    patients = rng.permutation(np.arange(54) % 18)
    X = rng.normal(size=(18, 2))[patients] + rng.normal(0, 0.05, (54, 2))
    y = X[:, 0] + rng.standard_t(2, 18)[patients] + rng.normal(0, 0.1, 54)
    grid = {"n_neighbors": neighbour_counts}
    return KNeighborsRegressor(), grid, X.round(4), y.round(2), patients


def make_skewed_case() -> tuple[Any, ...]:
    """The median of this target has the lower MAE, and its mean has the higher R²."""
    patients = np.arange(54) % 18
    y = np.where(np.arange(54) < 18, 20.0, 0.0) + patients / 10
    return DummyRegressor(), {"strategy": ["mean", "median"]}, np.zeros((54, 1)), y, patients


def compute_nested_error(
    estimator: Any,
    grid: dict[str, Any],
    X: Array,
    y: Array,
    patients: Array,
    *,
    grouped_loops: tuple[str, ...] = ("inner", "outer"),
    inner_scoring: str = "mae",
    is_nested: bool = True,
    sign: int = -1,
) -> float:
    """The defaults give the right answer."""

    def split_rows(rows: Array, loop: str) -> list[tuple[Array, Array]]:
        if loop in grouped_loops:
            splits = GroupKFold(3).split(rows, groups=patients[rows])
        else:
            splits = KFold(3).split(rows)
        return [(rows[train], rows[test]) for train, test in splits]

    def score_candidate(params: dict[str, Any], train: Array, test: Array, scoring: str) -> float:
        model = clone(estimator).set_params(**params).fit(X[train], y[train])
        return float(SCORERS[scoring](y[test], model.predict(X[test])))

    def select_candidate(rows: Array) -> dict[str, Any]:
        splits = split_rows(rows, "inner")
        return max(
            ParameterGrid(grid),
            key=lambda params: sum(score_candidate(params, *s, inner_scoring) for s in splits),
        )

    rows = np.arange(len(y))
    fixed_params = None if is_nested else select_candidate(rows)
    scores = [
        score_candidate(fixed_params or select_candidate(train), train, test, "mae")
        for train, test in split_rows(rows, "outer")
    ]
    return sign * float(np.mean(scores))


QUESTIONS = [
    Exercise(
        id="11-cv-of-the-mean",
        function="cv_of_the_mean",
        cases=[
            make_arrays([1.0, 3.0, 5.0, 11.0], [0, 0, 1, 1]),
            make_arrays([2.0, 8.0, 4.0, 1.0, 9.0], [0, 1, 0, 2, 0]),
            make_arrays([3.0, 6.0, 12.0], [2, 0, 1]),
        ],
        expected=lambda y, fold: compute_held_out_losses(y, fold).mean(),
        mistakes={
            "You predict with the mean of all the targets, including the held-out ones.": (
                lambda y, fold: y.var()
            ),
            "You predict each fold with its own mean. The model should learn from the others.": (
                lambda y, fold: np.mean((y - compute_fold_means(y, fold)[fold]) ** 2)
            ),
            "You average the fold errors, which gives more weight to small folds. The "
            "formula averages over observations.": (
                lambda y, fold: compute_fold_means(compute_held_out_losses(y, fold), fold).mean()
            ),
            "This is the total loss, not its mean.": (
                lambda y, fold: compute_held_out_losses(y, fold).sum()
            ),
        },
    ),
    Quiz(
        id="11-which-model",
        correct="b",
        why={
            "a": "The ten differ mostly in how easy their held-out folds were. You would choose "
            "the easiest fold, not the best model.",
            "b": "The folds evaluated the procedure. With more data the same procedure should "
            "do at least as well, so the estimate is slightly pessimistic.",
            "c": "A fold's error says more about its few observations than about its model. And "
            "that model has ignored a tenth of your data.",
            "d": "Each of the ten was tested on one small fold. The mean error describes the "
            "procedure that they share, so you need not discard a tenth of the data.",
        },
    ),
    Exercise(
        id="11-paired-gap",
        function="paired_gap",
        cases=[
            make_arrays([12.0, 25.0, 18.0], [11.0, 23.0, 15.0]),
            make_arrays([0.1, 0.3, 0.2, 0.4], [0.2, 0.3, 0.4, 0.5]),
            make_arrays([5.0, 9.0, 4.0, 7.0, 8.0], [6.0, 7.0, 4.0, 3.0, 9.0]),
        ],
        expected=lambda errors_a, errors_b: (
            errors_a.mean() - errors_b.mean(),
            np.sqrt(np.cov(errors_a, -errors_b).sum() / len(errors_a)),
        ),
        mistakes={
            "You combine two separate standard errors, as if the candidates had used different "
            "folds. Take the differences first.": (
                lambda a, b: (np.mean(a - b), np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / len(a)))
            ),
            "Your second value is the standard deviation of the differences. A mean varies less.": (
                lambda a, b: (np.mean(a - b), np.std(a - b, ddof=1))
            ),
            "Your standard deviation divides by K, as NumPy does unless told otherwise.": (
                lambda a, b: (np.mean(a - b), np.std(a - b) / np.sqrt(len(a)))
            ),
            "K − 1 belongs inside the standard deviation only. The mean is still over K folds.": (
                lambda a, b: (np.mean(a - b), np.std(a - b, ddof=1) / np.sqrt(len(a) - 1))
            ),
            "Your difference is b minus a.": (
                lambda a, b: (np.mean(b - a), np.std(a - b, ddof=1) / np.sqrt(len(a)))
            ),
        },
    ),
    Exercise(
        id="11-out-of-bag",
        function="out_of_bag",
        cases=[
            make_arrays([[0, 1, 4], [1, 6, 2], [9, 0, 1]], [[0, 0, 1], [0, 0, 0], [1, 2, 2]]),
            make_arrays([[0, 0, 1, 1], [0, 1, 0, 0]], [[0, 1, 1, 0], [0, 2, 2, 0]]),
            make_arrays([[1, 5, 2], [0, 3, 7], [2, 1, 4]], [[0, 2, 2], [0, 0, 0], [1, 0, 1]]),
        ],
        expected=lambda losses, resamples: compute_masked_means(
            losses, make_out_of_bag_mask(resamples), 0
        ).mean(),
        mistakes={
            "This is the naive estimate: it includes each model's own training data.": (
                lambda losses, resamples: losses.mean()
            ),
            "You pool all the out-of-bag losses, so an observation often left out counts for "
            "more. Give each observation its own mean first.": (
                lambda losses, resamples: losses[make_out_of_bag_mask(resamples)].mean()
            ),
            "You take a mean per bootstrap sample. The formula takes one per observation.": (
                lambda losses, resamples: compute_masked_means(
                    losses, make_out_of_bag_mask(resamples), 1
                ).mean()
            ),
            "An observation that is never out of bag counts as a loss of 0. Leave it out.": (
                lambda losses, rows: (
                    compute_masked_means(losses, make_out_of_bag_mask(rows), 0).sum()
                    / rows.shape[1]
                )
            ),
            "An observation that is never out of bag gives 0 / 0, which is NaN. Leave it out.": (
                lambda losses, rows: (
                    compute_masked_means(losses, make_out_of_bag_mask(rows), 0).mean()
                    if make_out_of_bag_mask(rows).any(axis=0).all()
                    else np.nan
                )
            ),
        },
    ),
    Exercise(
        id="11-no-information",
        function="no_information",
        cases=[
            make_arrays([8, 2], [9, 1]),
            make_arrays([5, 5], [7, 3]),
            make_arrays([6, 3, 1], [3, 5, 2]),
            make_arrays([15, 5], [20, 0]),
        ],
        expected=lambda true_counts, predicted_counts: compute_mismatch_rate(
            true_counts, predicted_counts
        ),
        mistakes={
            "This is the chance that a random pair agrees. An error is a pair that does not.": (
                lambda true, predicted: 1 - compute_mismatch_rate(true, predicted)
            ),
            "This formula holds for two classes only. Sum over all the classes.": (
                lambda true, predicted: (
                    true[1] / true.sum() * (1 - predicted[1] / true.sum())
                    + (1 - true[1] / true.sum()) * predicted[1] / true.sum()
                )
            ),
            "This formula treats the first class against the rest. Sum over all the classes.": (
                lambda true, predicted: (
                    true[0] / true.sum() * (1 - predicted[0] / true.sum())
                    + (1 - true[0] / true.sum()) * predicted[0] / true.sum()
                )
            ),
            "You divide by n, but there are n × n pairs of a target and a prediction.": (
                lambda true, predicted: 1 - true @ predicted / true.sum()
            ),
            "You use the true classes twice. The model may predict them in other proportions.": (
                lambda true, predicted: compute_mismatch_rate(true, true)
            ),
            "This is the error of guessing every class equally often. Use the counts.": (
                lambda true, predicted: 1 - 1 / len(true)
            ),
            "This is the error of always predicting the most common class, not of pairing the "
            "model's predictions with targets at random.": (
                lambda true, predicted: 1 - true.max() / true.sum()
            ),
        },
    ),
    Quiz(
        id="11-more-resamples",
        correct="c",
        why={
            "a": "A larger B reduces the noise of the resampling. It brings no new data, and "
            "each model is still tested mostly on observations that it has seen.",
            "b": "An observation is left out more often, but also drawn more often. The naive "
            "estimate counts both, in the same proportions as before.",
            "c": "B controls only the noise of the simulation. The bias comes from testing each "
            "model on its own training data 63% of the time, whatever B is.",
            "d": "Each model is fitted on its own bootstrap sample. It learns nothing from the "
            "others, however many there are.",
        },
    ),
    Exercise(
        id="11-leaking-share",
        function="leaking_share",
        cases=[
            make_arrays([1, 1, 2, 2, 3], [0, 1, 0, 0, 1]),
            make_arrays([7, 7, 8, 8], [0, 0, 1, 1]),
            make_arrays([4, 5, 4, 6, 4, 5, 9, 6], [0, 1, 0, 2, 1, 1, 2, 0]),
        ],
        expected=lambda groups, fold: is_group_split(groups, fold).mean(),
        mistakes={
            "You count every group with several members. Those in the same fold are held out "
            "together, and do not leak.": (
                lambda groups, fold: np.mean(np.bincount(groups)[groups] > 1)
            ),
            "This is a share of the groups. Return a share of the observations.": (
                lambda groups, fold: (
                    len(set(groups[is_group_split(groups, fold)])) / len(set(groups))
                )
            ),
            "This is the share of the observations that do not leak.": (
                lambda groups, fold: 1 - is_group_split(groups, fold).mean()
            ),
        },
    ),
    Quiz(
        id="11-which-step-leaks",
        correct="b",
        why={
            "a": "Future data will get its logarithm too. Does the logarithm of one income "
            "depend on any other observation, or on who bought?",
            "b": "A held-out client's target is part of the share for their postcode, and in a "
            "small postcode it is most of it. Put `TargetEncoder` in the pipeline.",
            "c": "Coming early is not the fault. A step leaks when it learns something from the "
            "data. Which of these could you apply to one new observation alone?",
            "d": "A step need not be called a model to learn from the data. Does any of the three "
            "use the target?",
        },
    ),
    Exercise(
        id="11-grid-search",
        function="tune_selection",
        cases=[
            make_selection_case(0, [1, 3, 8]),
            make_selection_case(1, [10, 4]),
            make_selection_case(2, [2, 6]),
        ],
        expected=lambda X, y, feature_counts, cv: select_feature_count(X, y, feature_counts, cv),
        mistakes={
            "The selection and the scaler still see the held-out folds. Put both in the "
            "pipeline.": partial(select_feature_count, scaling_rows="all", selection_rows="all"),
            "The selection still sees the held-out targets. Put it in the pipeline.": partial(
                select_feature_count, selection_rows="all"
            ),
            "The scaler still sees the held-out folds. Put it in the pipeline too.": partial(
                select_feature_count, scaling_rows="all"
            ),
            "Your pipeline has no scaler, and k-NN needs one.": partial(
                select_feature_count, scaling_rows=None
            ),
            "`best_score_` is minus the MSE. Change its sign.": partial(
                select_feature_count, sign=1
            ),
            "Without `scoring`, the search uses R², not the MSE.": partial(
                select_feature_count, scoring="r2", sign=1
            ),
            "This is minus R². Pass `scoring` to get the MSE.": partial(
                select_feature_count, scoring="r2"
            ),
        },
    ),
    Exercise(
        id="11-nested-groups",
        function="estimate_nested_mae",
        cases=[
            make_patient_case(0, [1, 12]),
            make_patient_case(1, [1, 6, 18]),
            make_skewed_case(),
        ],
        expected=lambda estimator, grid, X, y, patients: compute_nested_error(
            estimator, grid, X, y, patients
        ),
        mistakes={
            "The scores are minus the MAE. Change the sign.": partial(compute_nested_error, sign=1),
            "You tune once on all the data, so the estimate has a selection bias. Cross-validate "
            "the search itself.": partial(compute_nested_error, is_nested=False),
            "The inner loop splits the observations of a patient. It needs `GroupKFold` too, and "
            "`params`.": partial(compute_nested_error, grouped_loops=("outer",)),
            "The outer loop splits the observations of a patient. It needs `GroupKFold` too, and "
            "`groups`.": partial(compute_nested_error, grouped_loops=("inner",)),
            "A patient appears in both the training and the test folds. Use `GroupKFold` in both "
            "loops.": partial(compute_nested_error, grouped_loops=()),
            "The inner loop tunes for R². Pass `scoring` to `GridSearchCV` too.": partial(
                compute_nested_error, inner_scoring="r2"
            ),
        },
    ),
    Quiz(
        id="11-not-nested",
        correct="c",
        why={
            "a": "The two run one after the other. In a nested cross-validation, the search runs "
            "again inside each outer fold.",
            "b": "`cross_val_score` clones the estimator and refits it in each fold. What does the "
            "clone keep from the search?",
            "c": "The model is refitted in each fold, but with hyperparameters that were chosen on "
            "all the data. Pass `search` itself to `cross_val_score`.",
            "d": "They may differ. With the same splitter, this code would simply compute "
            "`-search.best_score_` again.",
        },
    ),
]
