"""Checks for lesson 19, your own data."""

from collections.abc import Callable
from itertools import count
from statistics import median, stdev
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require

MISSING_CODE = -77


def _make_imputer(compute_value: Callable[..., Any]) -> Callable[..., Any]:
    return lambda train, test: (
        pd.Series(test).fillna(compute_value(train, test)).to_numpy(),
        pd.isna(test).astype(int),
    )


def _compute_mad(values: Any) -> float:
    return median(abs(values - median(values)))


def _compute_error_rates(classes: Any, truth: Any, predicted: Any) -> pd.Series:
    return pd.Series(truth != predicted).groupby(classes).mean()


_PIPELINE_HINT = "Return a pipeline that ends in `Ridge()`, without fitting it."
_OTHER_COLUMN_HINT = "Your model uses a column that is in neither list. Drop the other columns."
_NEW_CATEGORY_HINT = "A new category raises an error. Set the encoder's `handle_unknown`."
_CODE_HINT = (
    "A missing value is not replaced by the training median. Set the imputer's `missing_values` "
    "to `code`, and its `strategy`."
)
_ENCODING_HINT = (
    "Your model treats the categories as quantities, or omits them. One-hot encode them."
)
_INDICATOR_HINT = (
    "Your model cannot tell an imputed value from a real one, although being missing is "
    "informative here. Add a missing indicator."
)


def _simulate_table() -> tuple[pd.DataFrame, pd.Series]:
    """Return a table whose high incomes are missing, and whose `refund` leaks the target."""
    rng, row_count = np.random.default_rng(0), 400
    X = pd.DataFrame(
        {
            "income": rng.normal(size=row_count),
            "debt": rng.exponential(size=row_count),
            "region": rng.integers(1, 4, size=row_count),
        }
    )
    y = 3 * X["income"] + 2 * X["debt"] + 5 * (X["region"] == 2)
    return X.assign(income=X["income"].mask(X["income"] > 0.7, MISSING_CODE), refund=y), y


def _verify_pipeline(build_pipeline: Callable[..., Any]) -> str:
    pipeline = build_pipeline(["income", "debt"], ["region"], MISSING_CODE)
    require(isinstance(pipeline, Pipeline) and isinstance(pipeline[-1], Ridge), _PIPELINE_HINT)
    X, y = _simulate_table()
    model = clone(pipeline).fit(X, y)
    median_income = X["income"][X["income"] != MISSING_CODE].median()
    reference = X.head(1).assign(income=median_income, debt=X["debt"].median(), region=1)

    def measure_effect(**changes: float) -> float:
        return (model.predict(reference.assign(**changes)) - model.predict(reference)).item()

    require(abs(measure_effect(refund=100)) < 1e-6, _OTHER_COLUMN_HINT)
    try:
        measure_effect(region=9)
    except ValueError as error:
        require(False, _NEW_CATEGORY_HINT, str(error))
    # `debt` is complete in training, so no indicator contributes to this effect.
    require(abs(measure_effect(debt=MISSING_CODE)) < 1e-6, _CODE_HINT)
    require(measure_effect(region=2) - measure_effect(region=3) > 4, _ENCODING_HINT)
    require(measure_effect(income=MISSING_CODE) > 2, _INDICATOR_HINT)
    return "It imputes and flags missing values, encodes categories and ignores other columns."


def _make_builder(
    encoder: Any = None, remainder: str = "drop", **imputer_options: Any
) -> Callable[..., Pipeline]:
    def build_pipeline(numeric: list[str], categorical: list[str], code: float) -> Pipeline:
        options = {"missing_values": code, "strategy": "median", "add_indicator": True}
        preprocessor = make_column_transformer(
            (encoder or OneHotEncoder(handle_unknown="ignore"), categorical),
            (SimpleImputer(**options | imputer_options), numeric),
            remainder=remainder,
        )
        return make_pipeline(preprocessor, Ridge())

    return build_pipeline


QUESTIONS = [
    Quiz(
        id="19-meals-served",
        correct="d",
        why={
            "a": "The observations were unseen, but their meals were already counted. What will "
            "that feature hold for a patient who has just arrived?",
            "b": "It will confirm it, since it comes from the same file and has the same data "
            "leakage. Think about when the meals are counted.",
            "c": "This is not overfitting: the link between meals and days is real, and holds in "
            "every row. The problem is when the value becomes known.",
            "d": "Meals are counted during the stay, so on admission the value is unknown. The 4% "
            "belongs to a model that can never be used, and no split of this file would show it.",
        },
    ),
    Exercise(
        id="19-count-far",
        function="count_far",
        cases=[
            (np.array([10.0, 11, 12, 13, 14, 22, 999]), 3),
            (np.array([-40.0, 1, 2, 4, 5, 7, 8, 30, 60]), 3.5),
            (np.array([1.0, 2, 3, 4, 5]), 2),
            (np.array([-9.0, 0.5, 1, 1.2, 1.5, 2, 2.1]), 4),
            (np.array([0.0, 1, 2, 3, 4, 5, 9]), 2.5),
        ],
        expected=lambda values, k: sum(
            abs(value - median(values)) / _compute_mad(values) > k for value in values
        ),
        mistakes={
            "You use the mean and the standard deviation. An outlier inflates both, and "
            "may then go undetected.": lambda v, k: np.sum(abs(v - v.mean()) > k * v.std()),
            "You count only the values that are too high.": (
                lambda v, k: np.sum(v - median(v) > k * _compute_mad(v))
            ),
            "You take the mean of the distances, which one outlier can inflate.": (
                lambda v, k: np.sum(abs(v - median(v)) > k * abs(v - median(v)).mean())
            ),
            "A value exactly `k` deviations away is not more than `k` away.": (
                lambda v, k: np.sum(abs(v - median(v)) >= k * _compute_mad(v))
            ),
            "You rescale the deviation by 1.4826, as some libraries do. Use it as it is.": (
                lambda v, k: np.sum(abs(v - median(v)) > k * 1.4826 * _compute_mad(v))
            ),
            "This is the share of outliers. Return their number.": (
                lambda v, k: np.mean(abs(v - median(v)) > k * _compute_mad(v))
            ),
        },
    ),
    Exercise(
        id="19-fill-gaps",
        function="fill_gaps",
        cases=[
            (np.array([1.0, 2, np.nan, 9]), np.array([np.nan, 20, 30])),
            (np.array([5.0, 7, 100, 6, np.nan]), np.array([1.0, np.nan, np.nan, 2])),
            (np.array([3.0, 4, 11]), np.array([8.0, 0, np.nan])),
        ],
        expected=_make_imputer(lambda train, test: pd.Series(train).median()),
        mistakes={
            "You take the median of the test set. A model may learn from the training set only.": (
                _make_imputer(lambda train, test: np.nanmedian(test))
            ),
            "Your median uses both the training and the test set, which is data leakage.": (
                _make_imputer(lambda train, test: np.nanmedian(np.r_[train, test]))
            ),
            "You impute the mean, which is sensitive to outliers. Use the median.": (
                _make_imputer(lambda train, test: np.nanmean(train))
            ),
            "Your indicator is reversed. It must be 1 where the value was missing.": (
                lambda train, test: (np.nan_to_num(test, nan=np.nanmedian(train)), ~np.isnan(test))
            ),
            "Your indicator is all zeros. Find the missing values before you impute them.": (
                lambda train, test: (
                    np.nan_to_num(test, nan=np.nanmedian(train)),
                    np.zeros(len(test)),
                )
            ),
            "`train` has missing values too, so `np.median` returns NaN. Use `np.nanmedian`.": (
                _make_imputer(lambda train, test: np.median(train))
            ),
        },
    ),
    Quiz(
        id="19-overlapping-intervals",
        correct="c",
        why={
            "a": "Overlap is not a test. Both errors are measured on the same observations, so "
            "they rise and fall together. Which row takes account of that?",
            "b": "This treats the baseline's error as a fixed number. On a harder test set, both "
            "errors would be higher. Which row compares them on the same observations?",
            "c": "The improvement is a paired difference. The variation that the two errors share "
            "cancels in it, so its interval is narrower, and it is the one to use.",
            "d": "That holds for independent terms. These are positively correlated, since an "
            "observation that is hard for one model is usually hard for the other.",
        },
    ),
    Exercise(
        id="19-balanced-error",
        function="balanced_error",
        cases=[
            (np.array([0, 0, 0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 0, 0, 1, 1, 0])),
            (np.array(list("aaaaabbbcc")), np.array(list("aaaabbbaaa"))),
            (np.array([0, 0, 0, 0, 1, 1, 1]), np.array([0, 1, 1, 1, 1, 1, 0])),
            (np.array(["no"] * 9 + ["yes"]), np.array(["no"] * 10)),
        ],
        expected=lambda truth, predicted: _compute_error_rates(truth, truth, predicted).mean(),
        mistakes={
            "This is the plain error rate, in which a large class counts for more.": (
                lambda t, p: np.mean(t != p)
            ),
            "This is the balanced accuracy. Return the share that is wrong.": (
                lambda t, p: 1 - _compute_error_rates(t, t, p).mean()
            ),
            "You group the observations by their predicted class. Use their true class.": (
                lambda t, p: _compute_error_rates(p, t, p).mean()
            ),
            "You average over the classes that were predicted. Use every true class.": (
                lambda t, p: _compute_error_rates(t, t, p)[np.unique(p)].mean()
            ),
            "You add up the classes' error rates. Return their mean.": (
                lambda t, p: _compute_error_rates(t, t, p).sum()
            ),
        },
    ),
    Quiz(
        id="19-second-look",
        correct="b",
        why={
            "a": "No coefficient was fitted on it, but you kept the settings that suited it best. "
            "That is selection bias.",
            "b": "The best of six tries is partly the luckiest of six. The test set has become "
            "a validation set. Report the first estimate and what you tried, or find new data.",
            "c": "The interval shows the noise in one estimate. It does not know that you picked "
            "the best of six, so it is shifted with the estimate.",
            "d": "The new test rows come from the same table, and each has already helped you "
            "to choose, either in the comparison or in the first test.",
        },
    ),
    Exercise(
        id="19-rows-needed",
        function="rows_needed",
        cases=[
            (np.array([0.0, 0, 0, 1, 0, 1, 0, 0]), 0.05),
            (np.array([4.0, 1, 9, 25, 0.5]), 2),
            (np.array([0.1, 0.3, 0.2, 0.9]), 0.03),
        ],
        expected=lambda losses, margin: next(
            n for n in count(1) if 1.96 * stdev(losses) / n**0.5 <= margin
        ),
        mistakes={
            "The half-width shrinks with the square root of n, not with n.": (
                lambda losses, margin: np.ceil(1.96 * stdev(losses) / margin)
            ),
            "Your standard deviation divides by n, as NumPy does unless told otherwise.": (
                lambda losses, margin: np.ceil((1.96 * losses.std() / margin) ** 2)
            ),
            "You round down, which leaves the half-width just above the margin.": (
                lambda losses, margin: np.floor((1.96 * stdev(losses) / margin) ** 2)
            ),
            "You round to the nearest whole number, which is sometimes one row too few.": (
                lambda losses, margin: np.round((1.96 * stdev(losses) / margin) ** 2)
            ),
            "You make the whole width equal to `margin`. It is the half-width.": (
                lambda losses, margin: np.ceil((2 * 1.96 * stdev(losses) / margin) ** 2)
            ),
            "This gives a standard error of `margin`. The half-width is 1.96 standard errors.": (
                lambda losses, margin: np.ceil((stdev(losses) / margin) ** 2)
            ),
        },
    ),
    BehaviorExercise(
        id="19-build-pipeline",
        function="build_pipeline",
        verify=_verify_pipeline,
        mistakes={
            _PIPELINE_HINT: lambda *arguments: _make_builder()(*arguments)[0],
            _OTHER_COLUMN_HINT: _make_builder(remainder="passthrough"),
            _NEW_CATEGORY_HINT: _make_builder(OneHotEncoder()),
            _CODE_HINT: _make_builder(missing_values=np.nan),
            _ENCODING_HINT: _make_builder("passthrough"),
            _INDICATOR_HINT: _make_builder(add_indicator=False),
        },
        alternatives=[
            _make_builder(),
            _make_builder(OneHotEncoder(handle_unknown="infrequent_if_exist", sparse_output=False)),
        ],
    ),
]
