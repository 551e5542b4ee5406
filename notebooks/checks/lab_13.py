"""Checks for lab 13, classifiers on a mixed table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import (
    FitRecord,
    RecordingClassifier,
    check_estimator,
    describe_result,
    record_fits,
)

NUMERIC, CATEGORICAL = ["length", "mass"], ["colony", "diet"]


def make_table(seed: int) -> pd.DataFrame:
    """Row 0 has no `mass`, and row 1 has no `diet`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal([200, 4000], [10, 300], (60, 2)), columns=NUMERIC)
    table["colony"] = ["east", "north", "south", "west"] * 15
    table["diet"] = ["fish", "krill", "krill"] * 20
    table.loc[0, "mass"] = table.loc[1, "diet"] = np.nan
    return table


TRANSFORMER_HINT = "Return the transformer itself, an object with `fit` and `transform`."
SPARSE_HINT = "The output is a sparse matrix, which LDA does not accept. Set `sparse_output=False`."
MISSING_HINT = "Missing values remain after the preprocessing. Add an imputer."
FILL_HINT = "The imputed value is far from the observed ones. Use the feature's mean or median."
STATE_HINT = (
    "The output for one row depends on the other rows that are transformed with it. Learn the "
    "imputed value and the scale in `fit`, from the training set."
)
SCALING_HINT = "The output changes with the units of a numeric feature. Add a scaler."
ORDINAL_HINT = "The categories are coded on one axis, which orders them. Use one-hot encoding."
TEXT_HINT = "The output still holds text. Add an encoder, so that it holds numbers."
UNKNOWN_HINT = "A category that `fit` did not see raises an error. See `handle_unknown`."
DROPPED_HINT = "A feature has no effect on the output. Use every feature that is listed."
COLUMN_HINT = (
    "A numeric feature has no column of its own in the output. Use every feature that is listed, "
    "and scale each column separately. `Normalizer` scales rows, not columns."
)


def check_output(output: Any) -> NDArray[Any]:
    require(not issparse(output), SPARSE_HINT)
    require(not pd.isna(np.asarray(output)).any(), MISSING_HINT)
    return np.asarray(output)


def apply_transformer(transformer: Any, train: pd.DataFrame, new: pd.DataFrame) -> NDArray[Any]:
    is_transformer = hasattr(transformer, "transform") and not isinstance(transformer, type)
    require(is_transformer, TRANSFORMER_HINT, describe_result(transformer))
    return check_output(clone(transformer).fit(train).transform(new))


def check_numeric_output(transform: Function, table: pd.DataFrame) -> None:
    """`transform(train, new)` fits on `train`, and returns the prepared rows of `new`."""
    output = transform(table, table)
    require(np.allclose(output[:3], transform(table, table[:3])), STATE_HINT)
    rescaled = table.assign(mass=table["mass"] / 1024)
    # Correlation finds the column of `mass`, whatever the order of the output.
    masses = pd.DataFrame(output[:, np.ptp(output[1:], axis=0) > 0]).astype(float)
    correlations = masses[1:].corrwith(table["mass"], method="spearman")
    require(correlations.max() > 0.99, COLUMN_HINT)
    mass = masses[correlations.idxmax()]
    require(mass[1:].min() < mass[0] < mass[1:].max(), FILL_HINT)
    require(np.allclose(output[1:], transform(rescaled, rescaled)[1:]), SCALING_HINT)


def check_categorical_output(transform: Function, table: pd.DataFrame) -> None:
    """`transform(train, new)` fits on `train`, and returns the prepared rows of `new`."""
    new = table.iloc[[2] * 4].assign(colony=["east", "north", "south", "west"])
    output = transform(table, new)
    require(all(not isinstance(value, str) for value in output.flat), TEXT_HINT)
    # Four unordered categories span three dimensions, with or without a dropped column.
    rank = np.linalg.matrix_rank(output[1:].astype(float) - output[0].astype(float))
    require(rank > 0, DROPPED_HINT)
    require(rank == 3, ORDINAL_HINT)
    transform(table, table)
    try:
        transform(table, new.assign(colony="centre"))
    except ValueError as error:
        require(False, UNKNOWN_HINT, str(error))


def verify_numeric(make_numeric_transformer: Function) -> str:
    for seed in (0, 1):
        transform = partial(apply_transformer, make_numeric_transformer())
        check_numeric_output(transform, make_table(seed)[NUMERIC])
    return "It imputes a typical value, and its output does not depend on the units."


def verify_categorical(make_categorical_transformer: Function) -> str:
    table = make_table(seed=0)[CATEGORICAL]
    for typed_table in (table, table.astype("category")):
        transform = partial(apply_transformer, make_categorical_transformer())
        check_categorical_output(transform, typed_table)
    return "It imposes no order, and accepts missing values and new categories."


def make_scaler() -> Any:
    return make_pipeline(SimpleImputer(), MinMaxScaler())


make_encoder = partial(OneHotEncoder, handle_unknown="ignore", sparse_output=False)

CLASSIFIER_HINT = "The model must end with the `classifier` that the function receives."
REMAINDER_HINT = "A column that is in neither list reaches the classifier. It must be dropped."


def verify_model(make_model: Function) -> str:
    def transform(train: pd.DataFrame, new: pd.DataFrame) -> NDArray[Any]:
        classifier = RecordingClassifier(DummyClassifier())
        model = check_estimator(make_model(classifier, list(NUMERIC), list(CATEGORICAL)))
        require(hasattr(model, "predict"), CLASSIFIER_HINT)
        with record_fits() as fits:
            model.fit(train, np.arange(len(train)) % 2).predict(new)
        require(fits, CLASSIFIER_HINT)
        output = fits[-1].predicted[-1]
        # NumPy wraps a sparse matrix in an array with no dimension.
        return check_output(output.item() if output.ndim == 0 else output)

    for seed in (0, 1):
        table = make_table(seed).assign(tag=np.arange(60.0))
        rows = table.iloc[[2, 2]].assign(tag=[0.0, 50.0])
        require(np.array_equal(*transform(table, rows)), REMAINDER_HINT)
        check_categorical_output(transform, table)
        check_numeric_output(transform, table)
    return "The classifier receives the listed features only, imputed, scaled and encoded."


def assemble_model(
    classifier: Any,
    numeric: list[str],
    categorical: list[str],
    scaler: Any = None,
    encoder: Any = None,
    remainder: str = "drop",
) -> Any:
    branches = (encoder or make_encoder(), categorical), (scaler or make_scaler(), numeric)
    return make_pipeline(make_column_transformer(*branches, remainder=remainder), classifier)


TABLE_HINT = "Return a DataFrame with one column for each model's name, and one row for each fold."
HELD_OUT_HINT = "Predict each observation with a model that was not fitted on it."
FOLD_COUNT_HINT = "Use at least five folds, and return one row for each."
PAIRING_HINT = "The models are tested on different folds. Give the splitter a fixed `random_state`."
STRATIFY_HINT = "The share of each class changes from fold to fold. Use stratified folds."
SHUFFLE_HINT = "The folds follow the order of the rows. `cv=5` does not shuffle: pass a splitter."
ACCURACY_HINT = "These are accuracies. The error rate is 1 minus the accuracy."
ERROR_RATE_HINT = "These are not the error rates of each model on its test folds."


def list_test_indices(fits: list[FitRecord]) -> list[tuple[FitRecord, NDArray[Any]]]:
    """Pair each fit with the held-out rows that it predicted. Feature 0 is the row's index."""
    pairs = []
    for fit in fits:
        tables = [table for table in fit.predicted if not np.isin(table[:, 0], fit.X[:, 0]).any()]
        if tables:
            pairs.append((fit, np.unique(np.concatenate(tables)[:, 0]).astype(int)))
    return pairs


def verify_comparison(compare_models: Function) -> str:
    for seed in (0, 1):
        labels = np.repeat([0, 1, 2], [120, 60, 30])
        signal = np.random.default_rng(seed).normal(1000 * labels, 500)
        X = pd.DataFrame({"tag": np.arange(len(labels)), "signal": signal})
        y = pd.Series(np.array(["a", "b", "c"])[labels])
        sizes = {"wide": 15, "narrow": 1}
        models = {name: RecordingClassifier(KNeighborsClassifier(k)) for name, k in sizes.items()}
        with record_fits() as fits:
            result = compare_models(models, X, y)
        is_table = isinstance(result, pd.DataFrame) and set(result.columns) == set(sizes)
        require(is_table, TABLE_HINT, describe_result(result))
        pairs = list_test_indices(fits)
        folds = {
            name: [(fit, test) for fit, test in pairs if fit.params["n_neighbors"] == k]
            for name, k in sizes.items()
        }
        require(all(folds.values()), HELD_OUT_HINT)
        wide, narrow = ([test.tolist() for _, test in items] for items in folds.values())
        require(len(result) == len(wide) >= 5, FOLD_COUNT_HINT)
        require(wide == narrow, PAIRING_HINT)
        counts = [np.bincount(labels[test], minlength=3) for test in wide]
        require(np.ptp(counts, axis=0).max() <= 1, STRATIFY_HINT)
        require(any(np.count_nonzero(np.diff(test) > 1) > 2 for test in wide), SHUFFLE_HINT)
        for name, k in sizes.items():
            accuracies = [
                KNeighborsClassifier(k).fit(fit.X, fit.y).score(X.to_numpy()[test], y.iloc[test])
                for fit, test in folds[name]
            ]
            require(not np.allclose(result[name], accuracies), ACCURACY_HINT)
            require(np.allclose(1 - result[name], accuracies, atol=0.006), ERROR_RATE_HINT)
    return "Every model is tested on the same stratified, shuffled folds."


SHUFFLED_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def compare_on_folds(models: Any, X: Any, y: Any, cv: Any = SHUFFLED_FOLDS) -> pd.DataFrame:
    validate = partial(cross_validate, X=X, y=y, cv=cv, return_train_score=True, n_jobs=-1)
    return 1 - pd.DataFrame({name: validate(model)["test_score"] for name, model in models.items()})


def compare_by_hand(models: Any, X: Any, y: Any) -> pd.DataFrame:
    X, y = np.asarray(X), np.asarray(y)
    return pd.DataFrame(
        {
            name: np.mean(model.fit(X[train], y[train]).predict(X[test]) != y[test])
            for name, model in models.items()
        }
        for train, test in StratifiedKFold(7, shuffle=True).split(X, y)
    )


SERIES_HINT = "Return a Series with one recall for each class, indexed by the class labels."
PRECISION_HINT = "These are precisions. Divide by the number of observations truly in the class."
LABEL_HINT = "The recalls have the wrong labels. scikit-learn returns them in sorted class order."
RECALL_HINT = "These are not the shares of each class that are predicted correctly."


def verify_recalls(compute_recalls: Function) -> str:
    # `signal` has one clear majority class at each value, so all folds learn the same rule.
    for counts in ([120, 30, 70, 10, 40], [150, 40, 60, 5, 45]):
        order = np.r_[sum(counts) - 1, np.random.default_rng(0).permutation(sum(counts) - 1)]
        signal = np.repeat([0, 0, 1, 1, 2], counts)[order]
        y = pd.Series(np.repeat(list("abbcc"), counts)[order])
        X = pd.DataFrame({"tag": np.arange(len(y)), "signal": signal})
        selector = make_column_transformer(("passthrough", [1]))
        model = RecordingClassifier(make_pipeline(selector, DecisionTreeClassifier()))
        with record_fits() as fits:
            result = compute_recalls(model, X, y)
        is_series = isinstance(result, pd.Series) and sorted(map(str, result.index)) == list("abc")
        require(is_series, SERIES_HINT, describe_result(result))
        tested = {index for _, test in list_test_indices(fits) for index in test}
        require(len(tested) == len(y), HELD_OUT_HINT)
        predicted, values = np.array(list("abc"))[signal], result[list("abc")].to_numpy(float)
        expected = recall_score(y, predicted, average=None)
        is_close = partial(np.allclose, atol=0.04)
        require(not is_close(values, precision_score(y, predicted, average=None)), PRECISION_HINT)
        require(is_close(np.sort(values), np.sort(expected)), RECALL_HINT)
        require(is_close(values, expected), LABEL_HINT, describe_result(values, expected))
    return "Each class gets its recall, from out-of-fold predictions."


def score_classes(model: Any, X: Any, y: Any, measure: Any = recall_score, cv: Any = 5) -> Any:
    predicted = cross_val_predict(model, X, y, cv=cv) if cv else model.fit(X, y).predict(X)
    return pd.Series(measure(y, predicted, average=None), index=np.unique(y))


QUESTIONS = [
    BehaviorExercise(
        id="lab13-numeric",
        function="make_numeric_transformer",
        verify=verify_numeric,
        mistakes={
            COLUMN_HINT: partial(make_pipeline, SimpleImputer(), Normalizer()),
            TRANSFORMER_HINT: lambda: [SimpleImputer(), StandardScaler()],
            MISSING_HINT: StandardScaler,
            FILL_HINT: lambda: make_pipeline(SimpleImputer(strategy="constant"), StandardScaler()),
            SCALING_HINT: SimpleImputer,
            STATE_HINT: lambda: FunctionTransformer(lambda table: table.fillna(table.mean())),
        },
        alternatives=[
            make_scaler,
            lambda: make_pipeline(StandardScaler(), KNNImputer()).set_output(transform="pandas"),
            lambda: make_pipeline(SimpleImputer(add_indicator=True), RobustScaler()),
            lambda: make_pipeline(StandardScaler(), SimpleImputer(strategy="constant")),
        ],
    ),
    BehaviorExercise(
        id="lab13-categorical",
        function="make_categorical_transformer",
        verify=verify_categorical,
        mistakes={
            SPARSE_HINT: partial(make_encoder, sparse_output=True),
            TEXT_HINT: partial(SimpleImputer, strategy="most_frequent"),
            ORDINAL_HINT: OrdinalEncoder,
            UNKNOWN_HINT: partial(make_encoder, handle_unknown="error"),
        },
        alternatives=[
            make_encoder,
            lambda: make_pipeline(
                SimpleImputer(strategy="constant", fill_value="missing"),
                make_encoder(handle_unknown="infrequent_if_exist"),
            ),
        ],
    ),
    BehaviorExercise(
        id="lab13-model",
        function="make_model",
        verify=verify_model,
        mistakes={
            CLASSIFIER_HINT: lambda _, *columns: assemble_model(DummyClassifier(), *columns),
            REMAINDER_HINT: partial(assemble_model, remainder="passthrough"),
            DROPPED_HINT: partial(assemble_model, encoder="drop"),
            MISSING_HINT: partial(assemble_model, scaler=StandardScaler()),
            SCALING_HINT: partial(assemble_model, scaler=SimpleImputer()),
            ORDINAL_HINT: partial(assemble_model, encoder=OrdinalEncoder()),
            UNKNOWN_HINT: partial(assemble_model, encoder=OneHotEncoder()),
        },
        alternatives=[
            assemble_model,
            lambda classifier, numeric, categorical: assemble_model(
                make_pipeline(StandardScaler(), classifier),
                numeric,
                categorical,
                scaler=SimpleImputer(),
            ),
        ],
    ),
    BehaviorExercise(
        id="lab13-compare",
        function="compare_models",
        verify=verify_comparison,
        mistakes={
            TABLE_HINT: lambda *arguments: compare_on_folds(*arguments).mean(),
            HELD_OUT_HINT: partial(compare_on_folds, cv=[(np.arange(200), np.arange(200))] * 5),
            FOLD_COUNT_HINT: partial(compare_on_folds, cv=3),
            PAIRING_HINT: partial(compare_on_folds, cv=StratifiedKFold(shuffle=True)),
            STRATIFY_HINT: partial(compare_on_folds, cv=KFold(shuffle=True, random_state=0)),
            SHUFFLE_HINT: partial(compare_on_folds, cv=5),
            ACCURACY_HINT: lambda *arguments: 1 - compare_on_folds(*arguments),
            ERROR_RATE_HINT: lambda *arguments: -compare_on_folds(*arguments),
        },
        alternatives=[
            compare_by_hand,
            partial(compare_on_folds, cv=RepeatedStratifiedKFold(n_repeats=2, random_state=3)),
        ],
    ),
    BehaviorExercise(
        id="lab13-recalls",
        function="compute_recalls",
        verify=verify_recalls,
        mistakes={
            SERIES_HINT: lambda *arguments: score_classes(*arguments).mean(),
            HELD_OUT_HINT: partial(score_classes, cv=None),
            PRECISION_HINT: partial(score_classes, measure=precision_score),
            RECALL_HINT: lambda *arguments: 1 - score_classes(*arguments),
            LABEL_HINT: lambda model, X, y: score_classes(model, X, y).set_axis(y.unique()),
        },
        alternatives=[score_classes, partial(score_classes, cv=KFold(4, shuffle=True))],
    ),
]
