"""Checks for lab 18, a full study."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_validate,
    train_test_split,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from coursekit import datasets
from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import (
    FitRecord,
    RecordingClassifier,
    check_estimator,
    check_number,
    check_tuple,
    describe_result,
    record_fits,
)


def make_data(row_count: int, seed: int, *, signal: float = 1) -> tuple[pd.DataFrame, pd.Series]:
    """Every value is distinct, so the first feature identifies its row."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(row_count, 2)), columns=["score", "noise"])
    return X, (signal * X["score"] + rng.logistic(size=row_count) > 1.5).astype(int).rename("y")


def predict_positive(model: Any, X: Any) -> NDArray[Any]:
    return np.asarray(model.predict_proba(X)[:, 1])


FRAME_HINT = "Return `X_train, X_test, y_train, y_test`, of which the first two are DataFrames."
TARGET_HINT = "The target is still among the features. This is target leakage."
COLUMNS_HINT = "The features must be all the columns, except `target` and those in `excluded`."
ROWS_HINT = (
    "Each row must be in exactly one set. Keep the rows with missing values: new records will "
    "have them too."
)
IMPUTED_HINT = (
    "You filled in missing values. Imputation learns from data, so it belongs in a pipeline."
)
LABEL_HINT = "Each target must be 1 if its own row has the class `positive`, and 0 otherwise."
SIZE_HINT = "Put between 20% and 30% of the rows in the test set."
STRATIFY_HINT = "The two sets have different prevalences. Stratify the split by the target."
SEED_HINT = "Two calls give two different splits. Fix the random seed."


def verify_split(split_table: Function) -> str:
    for seed, target, positive, excluded in [
        (0, "income", "high", ["region"]),
        (1, "bracket", "low", ["region", "noise"]),
    ]:
        X, y = make_data(4000, seed)
        table = X.assign(hours=X["noise"].where(X["noise"] < 1), region="north")
        table[target] = np.where(y, "high", "low")
        arguments = (target, positive, excluded)
        result = split_table(table.copy(), *arguments)
        parts = check_tuple(result, "X_train, X_test, y_train, y_test")
        require(all(isinstance(part, pd.DataFrame) for part in parts[:2]), FRAME_HINT)
        features = pd.concat(parts[:2])
        require(target not in features, TARGET_HINT)
        require(set(features) == set(table) - {target, *excluded}, COLUMNS_HINT)
        rows = pd.Index(table["score"]).get_indexer(features["score"])
        require(sorted(rows) == list(range(len(table))), ROWS_HINT)
        require(features["hours"].count() == table["hours"].count(), IMPUTED_HINT)
        is_positive = table[target].to_numpy()[rows] == positive
        require(np.array_equal(np.concatenate(parts[2:]), is_positive), LABEL_HINT)
        test_size = len(parts[1])
        require(0.19 <= test_size / len(table) <= 0.31, SIZE_HINT)
        require(abs(np.sum(parts[3]) - test_size * is_positive.mean()) <= 2, STRATIFY_HINT)
        require(split_table(table.copy(), *arguments)[1].equals(parts[1]), SEED_HINT)
    return "The split is stratified and reproducible, keeps every row, and leaks no column."


def split_rows(
    table: pd.DataFrame, target: str, positive: str, excluded: Any, **options: Any
) -> Any:
    y = table[target] == positive
    options = {"stratify": y, "random_state": 0} | options
    return train_test_split(table.drop(columns=[target, *excluded]), y, **options)


def split_by_sampling(table: pd.DataFrame, target: str, positive: str, excluded: Any) -> Any:
    test = table.groupby(target).sample(frac=0.2, random_state=3).index
    y = table.pop(target).eq(positive).astype(int)
    X = table.drop(columns=excluded)
    return X.drop(test), X.loc[test], y.drop(test).to_numpy(), y[test].to_numpy()


DICTIONARY_HINT = "Return a dictionary from a name to an estimator, with three entries or more."
PROBABILITY_HINT = "The study needs probabilities, so each candidate must have `predict_proba`."
ENCODING_HINT = (
    "A candidate cannot be fitted on the raw table. Put the encoding of categories and the "
    "imputation inside its pipeline."
)
MISSING_HINT = "A candidate fails on a new record with a missing value. Any feature may be missing."
CATEGORY_HINT = "A candidate fails on a category that was not in its training set."
BASELINE_HINT = (
    "No candidate gives everybody the training prevalence as a probability. Include such a "
    'baseline. With `strategy="most_frequent"`, the probabilities are 0 or 1.'
)
CONVERGENCE_HINT = (
    "A candidate's solver did not converge. Scale the numeric features inside its pipeline. If "
    "they are already scaled, increase `max_iter`."
)
WEAK_HINT = "At least two candidates must reach an AUC of 0.75 on people that they have not seen."
SCALING_HINT = (
    "A candidate loses its AUC when one uninformative feature has large values. Scale the numeric "
    "features inside its pipeline."
)


def call_with_hint(hint: str, name: str, function: Function, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (ValueError, TypeError) as error:
        require(False, hint, f"candidate {name!r}: {str(error).partition('\n')[0]}")


def fit_candidate(name: str, model: Any, X: pd.DataFrame, y: pd.Series) -> None:
    # Recorded, not raised: a search would turn the exception into a failed fit.
    with warnings.catch_warnings(
        record=True, action="always", category=ConvergenceWarning
    ) as records:
        call_with_hint(ENCODING_HINT, name, model.fit, X, y)
    for record in records:
        require(record.category is not ConvergenceWarning, CONVERGENCE_HINT, f"candidate {name!r}")
        warnings.warn_explicit(record.message, record.category, record.filename, record.lineno)


def verify_candidates(build_candidates: Function) -> str:
    candidates = build_candidates()
    require(isinstance(candidates, Mapping) and len(candidates) >= 3, DICTIONARY_HINT)
    census = datasets.load("census_income")
    X = census.X.drop(columns=["sex", "race"])
    y = (census.y == census.positive).astype(int)
    train, test = slice(800), slice(800, 1600)
    noisy = X.assign(capital_loss=np.random.default_rng(0).integers(100_000, size=len(X)))
    incomplete = X[:20].mask(np.eye(20, X.shape[1], dtype=bool))
    categorical = X.select_dtypes("category")
    unseen = X[:2].assign(**dict.fromkeys(categorical, pd.Categorical(["new", "new"])))
    aucs, has_baseline = [], False
    for name, candidate in candidates.items():
        model = clone(check_estimator(candidate))
        fit_candidate(name, model, X[train], y[train])
        require(hasattr(model, "predict_proba"), PROBABILITY_HINT, f"candidate {name!r}")
        call_with_hint(CATEGORY_HINT, name, model.predict_proba, unseen)
        call_with_hint(MISSING_HINT, name, model.predict_proba, incomplete)
        probability = predict_positive(model, X[test])
        has_baseline |= np.allclose(probability, y[train].mean(), atol=0.005)
        aucs.append(roc_auc_score(y[test], probability))
        if aucs[-1] > 0.7:
            probability = predict_positive(clone(model).fit(noisy[train], y[train]), noisy[test])
            noisy_auc = roc_auc_score(y[test], probability)
            require(noisy_auc > 0.6, SCALING_HINT, f"candidate {name!r}: AUC {noisy_auc:.2f}")
    require(has_baseline, BASELINE_HINT)
    require(sorted(aucs)[-2] >= 0.75, WEAK_HINT, describe_result(np.round(aucs, 2)))
    return "There is a baseline, and the models accept missing values and new categories."


def make_candidates(
    *models: Any,
    numeric: tuple[Any, ...] = (SimpleImputer(), StandardScaler()),
    handle_unknown: str = "ignore",
    strategy: str = "prior",
) -> dict[str, Any]:
    preprocessor = make_column_transformer(
        (make_pipeline(*numeric), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown=handle_unknown, sparse_output=False),
    )
    models = models or (KNeighborsClassifier(25), DecisionTreeClassifier(min_samples_leaf=25))
    pipelines = {repr(model): make_pipeline(preprocessor, model) for model in models}
    return pipelines | {"baseline": DummyClassifier(strategy=strategy)}


def make_tuned_candidates() -> dict[str, Any]:
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"alpha": [0.001, 0.1]}, cv=2)
    numeric = (SimpleImputer(add_indicator=True), MinMaxScaler())
    candidates = make_candidates(search, RandomForestClassifier(20), numeric=numeric)
    return candidates | {"boosting": HistGradientBoostingClassifier(max_iter=20, max_depth=3)}


TABLE_HINT = "Return a DataFrame with one column for each candidate, and one row for each split."
REPEAT_HINT = "One split can rank the candidates by chance. Use five splits or more."
TRAINING_HINT = "Score each fitted model on rows that it was not fitted on."
PAIRING_HINT = (
    "The candidates were scored on different splits, so their differences are not paired. A "
    "splitter that shuffles without a seed makes new splits at each use."
)
SIGN_HINT = "These are negative. A scorer returns minus the loss, so that higher is better."
ACCURACY_HINT = "These are accuracies, a classifier's default score. Compute the Brier score."
HARD_LABEL_HINT = "You scored predicted classes. The Brier score needs probabilities."
BRIER_HINT = "These are not the Brier scores of the fitted models on their validation rows."


def list_validation_rows(fit: FitRecord, X: pd.DataFrame) -> list[int]:
    held_out = [part for part in fit.predicted if not np.isin(part[:, 0], fit.X[:, 0]).any()]
    require(held_out, TRAINING_HINT)
    return np.flatnonzero(X["score"].isin(np.concatenate(held_out)[:, 0])).tolist()


def verify_comparison(compare_candidates: Function) -> str:
    models = {
        "tree": DecisionTreeClassifier(max_depth=2, random_state=0),
        "prior": DummyClassifier(),
    }
    for seed in (0, 1):
        X, y = make_data(200, seed, signal=2)
        candidates = {name: RecordingClassifier(model) for name, model in models.items()}
        with record_fits() as fits:
            table = compare_candidates(candidates, X.copy(), y.copy())
        require(isinstance(table, pd.DataFrame) and set(table) == set(models), TABLE_HINT)
        require(len(table) >= 5, REPEAT_HINT)
        require((table >= 0).any(axis=None), SIGN_HINT)
        splits = []
        for name, model in models.items():
            records = [fit for fit in fits if fit.params == model.get_params() and fit.predicted]
            # An answer may fit the same split more than once.
            fit_by_rows = {tuple(list_validation_rows(fit, X)): fit for fit in records}
            require(len(fit_by_rows) >= 5, REPEAT_HINT)
            require(len(fit_by_rows) == len(table), BRIER_HINT)
            splits.append(list(fit_by_rows))
            losses, error_rates = [], []
            for rows, fit in zip(map(list, fit_by_rows), fit_by_rows.values(), strict=True):
                probability = predict_positive(clone(model).fit(fit.X, fit.y), X.to_numpy()[rows])
                losses.append(np.mean((y[rows] - probability) ** 2))
                error_rates.append(np.mean(y[rows] != (probability > 0.5)))
            result = table[name].to_numpy(float)
            require(not np.allclose(1 - result, error_rates, atol=1e-3), ACCURACY_HINT)
            require(not np.allclose(result, error_rates, atol=1e-3), HARD_LABEL_HINT)
            detail = describe_result(result, np.array(losses))
            require(np.allclose(result, losses, atol=1e-3), BRIER_HINT, detail)
        require(splits[0] == splits[1], PAIRING_HINT)
    return "Every candidate gets its Brier score on the same held-out rows, split after split."


def compare_by_scorer(
    candidates: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Any = "neg_brier_score",
    part: str = "test",
) -> pd.DataFrame:
    options = {"cv": cv, "scoring": scoring, "return_train_score": True, "n_jobs": -1}
    results = {name: cross_validate(model, X, y, **options) for name, model in candidates.items()}
    return pd.DataFrame({name: -result[f"{part}_score"] for name, result in results.items()})


def compare_by_loop(candidates: Any, X: Any, y: Any, *, is_held_out: bool = True) -> pd.DataFrame:
    X, y = np.asarray(X), np.asarray(y)
    table = pd.DataFrame()
    for index, (train, validation) in enumerate(ShuffleSplit(8, test_size=0.2).split(X)):
        rows = validation if is_held_out else train
        for name, model in candidates.items():
            probability = predict_positive(model.fit(X[train], y[train]), X[rows])
            table.loc[index, name] = brier_score_loss(y[rows], probability)
    return table


LEAK_HINT = "The model was fitted on test rows. Fit it on the training set only."
DIRECTION_HINT = "The sign is reversed. Subtract the model's loss from the baseline's."
PREVALENCE_HINT = "Your baseline uses the test targets. It too must learn from the training set."
IMPROVEMENT_HINT = "This is not the baseline's test Brier score minus the model's."
CENTER_HINT = "Return `improvement, low, high`, with the interval around the improvement."
WIDE_HINT = (
    "The interval is too wide. Both models are scored on the same people, so use the paired "
    "differences of their losses, and the standard error of the mean of these."
)
NARROW_HINT = "The interval is too narrow for 95%. It spans about two standard errors on each side."


def verify_improvement(estimate_improvement: Function) -> str:
    for seed, test_size in [(0, 400), (1, 900)]:
        X_train, y_train = make_data(500, seed, signal=0.5)
        X_test, y_test = make_data(test_size, seed + 10, signal=0.8)
        model = RecordingClassifier(LogisticRegression())
        with record_fits() as fits:
            result = estimate_improvement(model, X_train, X_test, y_train, y_test)
        result = list(result) if isinstance(result, np.ndarray | pd.Series) else result
        improvement, low, high = map(check_number, check_tuple(result, "improvement, low, high"))
        require(not any(np.isin(fit.X[:, 0], X_test["score"]).any() for fit in fits), LEAK_HINT)
        reference = LogisticRegression().fit(X_train, y_train)
        losses = (y_test - predict_positive(reference, X_test)) ** 2
        differences = (y_test - y_train.mean()) ** 2 - losses
        expected = differences.mean()
        is_close = partial(np.isclose, improvement, atol=6e-5)
        if not is_close(expected):
            require(not is_close(-expected), DIRECTION_HINT)
            require(not is_close(y_test.var(ddof=0) - losses.mean()), PREVALENCE_HINT)
            require(False, IMPROVEMENT_HINT, describe_result(improvement, expected))
        require(low < high and abs((low + high) / 2 - expected) < (high - low) / 4, CENTER_HINT)
        half_width, expected_half_width = (high - low) / 2, 1.96 * differences.sem()
        detail = f"half-width {half_width:.4f}, expected about {expected_half_width:.4f}"
        require(half_width < 1.35 * expected_half_width, WIDE_HINT, detail)
        require(half_width > 0.7 * expected_half_width, NARROW_HINT, detail)
    return "The improvement is measured on the test set, with a paired 95% confidence interval."


def summarize_paired(baseline: Any, model: Any, quantile: float = 1.96) -> tuple[float, ...]:
    mean, margin = np.mean(baseline - model), quantile * stats.sem(baseline - model)
    return mean, mean - margin, mean + margin


def summarize_as_array(baseline: Any, model: Any) -> np.ndarray:
    return np.array(summarize_paired(baseline, model, quantile=2))


def summarize_unpaired(baseline: Any, model: Any) -> tuple[float, ...]:
    return np.mean(baseline - model), *stats.ttest_ind(baseline, model).confidence_interval()


def summarize_bootstrap(baseline: Any, model: Any) -> tuple[float, ...]:
    result = stats.bootstrap([baseline - model], np.mean, n_resamples=500, method="percentile")
    return np.mean(baseline - model), *result.confidence_interval


def make_estimate(
    summarize: Callable[..., Any] = summarize_paired, fit_index: int = 0, baseline_index: int = 0
) -> Function:
    """The indices select the training set (0) or the test set (1)."""

    def estimate(model: Any, *parts: Any) -> Any:
        probability = predict_positive(model.fit(parts[fit_index], parts[2 + fit_index]), parts[1])
        prevalence = parts[2 + baseline_index].mean()
        return summarize((parts[3] - prevalence) ** 2, (parts[3] - probability) ** 2)

    return estimate


SHAPE_HINT = "Return one number for each row of `X_new`: the probability of class 1."
CLASSES_HINT = "These are predicted classes. The institute needs probabilities."
COLUMN_HINT = "These are the probabilities of class 0. Return those of class 1."
REFIT_HINT = "The evaluation is over, so the final model must learn from both sets."
PREDICTION_HINT = "These are not the model's probabilities. Does each target still match its row?"


def verify_refit(predict_new_records: Function) -> str:
    for seed in (0, 1):
        X, y = make_data(120, seed)
        X_new = make_data(7, seed + 10)[0]
        parts = train_test_split(X, y, random_state=0)
        with record_fits() as fits:
            model = RecordingClassifier(LogisticRegression())
            result = np.squeeze(predict_new_records(model, *parts, X_new))
        require(result.shape == (len(X_new),), SHAPE_HINT, describe_result(result))
        require(not np.isin(result, [0, 1]).all(), CLASSES_HINT)
        require(any(sorted(fit.X[:, 0]) == sorted(X["score"]) for fit in fits), REFIT_HINT)
        expected = predict_positive(LogisticRegression().fit(X, y), X_new)
        require(not np.allclose(result, 1 - expected, atol=1e-3), COLUMN_HINT)
        detail = describe_result(result, expected)
        require(np.allclose(result, expected, atol=1e-3), PREDICTION_HINT, detail)
    return "The final model learns from every labelled row, and returns probabilities."


def make_refit(
    predict: Function = predict_positive,
    join_X: Function = pd.concat,
    join_y: Function = np.concatenate,
) -> Function:
    return lambda model, *parts: predict(model.fit(join_X(parts[:2]), join_y(parts[2:4])), parts[4])


def join_by_index(parts: Any) -> Any:
    return pd.concat(parts).sort_index()


QUESTIONS = [
    BehaviorExercise(
        id="lab18-split",
        function="split_table",
        verify=verify_split,
        mistakes={
            TARGET_HINT: lambda table, target, *_: train_test_split(table, table[target]),
            COLUMNS_HINT: lambda table, target, positive, _: split_rows(
                table, target, positive, []
            ),
            ROWS_HINT: lambda table, *rest: split_rows(table.dropna(), *rest),
            IMPUTED_HINT: lambda table, *rest: split_rows(
                table.fillna(table.median(numeric_only=True)), *rest
            ),
            LABEL_HINT: lambda table, target, _, rest: split_rows(table, target, "high", rest),
            SIZE_HINT: partial(split_rows, test_size=0.75),
            STRATIFY_HINT: partial(split_rows, stratify=None),
            SEED_HINT: partial(split_rows, random_state=None),
        },
        alternatives=[split_by_sampling, partial(split_rows, test_size=0.3, random_state=5)],
    ),
    BehaviorExercise(
        id="lab18-candidates",
        function="build_candidates",
        verify=verify_candidates,
        mistakes={
            DICTIONARY_HINT: lambda: make_candidates(LogisticRegression()),
            ENCODING_HINT: lambda: make_candidates() | {"raw": LogisticRegression()},
            PROBABILITY_HINT: lambda: make_candidates(LinearSVC(), LogisticRegression()),
            CATEGORY_HINT: partial(make_candidates, handle_unknown="error"),
            MISSING_HINT: partial(make_candidates, numeric=(StandardScaler(),)),
            SCALING_HINT: partial(make_candidates, numeric=(SimpleImputer(),)),
            CONVERGENCE_HINT: partial(
                make_candidates, LogisticRegression(), DummyClassifier(), numeric=(SimpleImputer(),)
            ),
            BASELINE_HINT: partial(make_candidates, strategy="most_frequent"),
            WEAK_HINT: lambda: make_candidates(KNeighborsClassifier(25), DummyClassifier()),
        },
        alternatives=[make_candidates, make_tuned_candidates],
    ),
    BehaviorExercise(
        id="lab18-compare",
        function="compare_candidates",
        verify=verify_comparison,
        mistakes={
            TABLE_HINT: lambda *arguments: compare_by_scorer(*arguments).mean(),
            REPEAT_HINT: partial(compare_by_scorer, cv=ShuffleSplit(1, random_state=0)),
            SIGN_HINT: lambda *arguments: -compare_by_scorer(*arguments),
            TRAINING_HINT: partial(compare_by_loop, is_held_out=False),
            HARD_LABEL_HINT: lambda candidates, X, y: (
                1 + compare_by_scorer(candidates, X, y, scoring="accuracy")
            ),
            ACCURACY_HINT: lambda candidates, X, y: (
                -compare_by_scorer(candidates, X, y, scoring=None)
            ),
            BRIER_HINT: partial(compare_by_scorer, part="train"),
            PAIRING_HINT: partial(compare_by_scorer, cv=KFold(shuffle=True)),
        },
        alternatives=[
            compare_by_loop,
            compare_by_scorer,
            partial(compare_by_scorer, cv=StratifiedKFold(10, shuffle=True, random_state=4)),
        ],
    ),
    BehaviorExercise(
        id="lab18-improvement",
        function="estimate_improvement",
        verify=verify_improvement,
        mistakes={
            LEAK_HINT: make_estimate(fit_index=1),
            DIRECTION_HINT: make_estimate(
                lambda baseline, model: summarize_paired(model, baseline)
            ),
            PREVALENCE_HINT: make_estimate(baseline_index=1),
            IMPROVEMENT_HINT: make_estimate(lambda _, model: summarize_paired(model, 0)),
            CENTER_HINT: make_estimate(partial(summarize_paired, quantile=-1.96)),
            WIDE_HINT: make_estimate(summarize_unpaired),
            NARROW_HINT: make_estimate(partial(summarize_paired, quantile=1)),
        },
        alternatives=[
            make_estimate(summarize_bootstrap),
            make_estimate(summarize_as_array),
        ],
    ),
    BehaviorExercise(
        id="lab18-refit",
        function="predict_new_records",
        verify=verify_refit,
        mistakes={
            SHAPE_HINT: make_refit(lambda model, X: model.predict_proba(X)),
            CLASSES_HINT: make_refit(lambda model, X: model.predict(X)),
            COLUMN_HINT: make_refit(lambda model, X: model.predict_proba(X)[:, 0]),
            REFIT_HINT: make_refit(join_X=lambda parts: parts[0], join_y=lambda parts: parts[0]),
            PREDICTION_HINT: make_refit(join_X=join_by_index),
        },
        alternatives=[
            make_refit(join_X=join_by_index, join_y=join_by_index),
            make_refit(lambda model, X: list(predict_positive(model, X.to_numpy())), np.vstack),
        ],
    ),
]
