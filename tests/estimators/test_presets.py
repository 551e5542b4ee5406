import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold

import coursekit as ck

REGRESSORS = [*ck.lecture_methods("regression"), "quadratic", "PCR", "PLS"]
CLASSIFIERS = [*ck.lecture_methods("classification"), "QDA"]
PRESETS = [("regression", name) for name in REGRESSORS]
PRESETS += [("classification", name) for name in CLASSIFIERS]


def make_preset(task, name, **options):
    preset = ck.lecture_methods(task, only=name, cv=2, **options)[name]
    return preset.set_params(estimator__model__n_estimators=40) if name == "forest" else preset


def make_mixed_table(row_count=150):
    rng = np.random.default_rng(0)
    x, colour = rng.normal(size=row_count), rng.choice(["red", "blue", "green"], row_count)
    table = pd.DataFrame(
        {
            "x": np.where(rng.random(row_count) < 0.05, np.nan, 1e6 * x),
            "colour": pd.Series(colour).mask(rng.random(row_count) < 0.05),
            "flag": rng.random(row_count) < 0.5,
            "count": pd.array([None, *rng.integers(3, size=row_count - 1)], dtype="Int64"),
            "town": pd.Categorical(rng.integers(100, size=row_count)),
            "id": [f"client {row}" for row in range(row_count)],
            "constant": 0.1,
            "empty": np.nan,
        }
    )
    y = 2 * x + (colour == "red") + rng.normal(0, 0.3, row_count)
    return table.assign(duplicate=table["x"]), y


@pytest.mark.parametrize("name", REGRESSORS[1:])
def test_regressors_fit_a_mixed_table(name):
    X, y = make_mixed_table()
    assert make_preset("regression", name).fit(X[:110], y[:110]).score(X[110:], y[110:]) > 0.5


@pytest.mark.parametrize("classes", [["no", "yes"], ["low", "middle", "high"]])
@pytest.mark.parametrize("name", CLASSIFIERS[1:])
def test_classifiers_fit_a_mixed_table_and_pickle(name, classes):
    X, y = make_mixed_table()
    labels = pd.Series(pd.qcut(y, len(classes), labels=classes))
    model = pickle.loads(
        pickle.dumps(make_preset("classification", name).fit(X[:110], labels[:110]))
    )
    assert model.score(X[110:], labels[110:]) > 1 / len(classes) + 0.15


@pytest.mark.parametrize(("task", "name"), PRESETS)
def test_predictions_do_not_depend_on_units_or_offsets(task, name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(140, 3))
    y = 2 * np.sign(X[:, 0]) + X[:, 1] + rng.normal(size=140)

    def predict_rescaled(scale, offset):
        table = X * [scale, 1 / scale, 1] + [offset, 0, -offset]
        target = scale * y + offset if task == "regression" else y > 0
        predicted = make_preset(task, name).fit(table[:100], target[:100]).predict(table[100:])
        return (predicted - offset) / scale if task == "regression" else predicted.astype(float)

    # Rounding changes where an optimiser stops.
    tolerance = {"network": 0.02, "SVM": 0.002}.get(name, 1e-4)
    expected = predict_rescaled(1, 0)
    for scale, offset in [(1e-9, 0), (1, 1e9)]:
        assert np.abs(predict_rescaled(scale, offset) - expected).mean() < tolerance


@pytest.mark.parametrize(
    ("task", "name"), [p for p in PRESETS if p[1] not in ("baseline", "linear", "LDA")]
)
def test_one_standard_error_rule_applies_to_every_tuned_preset(task, name):
    X, y = make_mixed_table(60)
    preset = make_preset(task, name).set_params(rule="one_se")
    risks = preset.fit(X, y if task == "regression" else y > 0).risks_
    minimum = risks.loc[preset.min_index_]
    assert preset.best_index_ == preset.one_se_index_
    assert risks.loc[preset.best_index_, "risk"] <= minimum["risk"] + minimum["se"]


def test_every_preset_fits_more_columns_than_rows():
    meat = ck.datasets.load("meat_nir")
    X, y = meat.X.to_numpy(), meat.y.to_numpy()
    methods = {name: make_preset("regression", name) for name in REGRESSORS}
    risks = ck.compare(methods, X, y, n_splits=1, test_size=len(y) - 40).risks.loc[0]
    assert (risks[["ridge", "lasso", "PCR", "PLS", "network"]] < risks["baseline"] / 3).all()
    methods = {name: make_preset("classification", name) for name in CLASSIFIERS}
    assert ck.compare(methods, X[:20], y[:20] > 12, n_splits=1).methods == CLASSIFIERS


def test_fitted_preset_exposes_its_risks_and_its_model():
    X, y = make_mixed_table()
    tree = make_preset("regression", "tree").fit(X, y)
    assert tree.route_ == "pruning"
    assert tree.model_.ccp_alpha == tree.risks_.loc[tree.best_index_, "model__ccp_alpha"]
    assert tree.feature_names_[tree.model_.tree_.feature[0]] in ("x", "duplicate")
    assert len(tree.feature_names_) == tree.model_.n_features_in_
    assert len(clone(tree).set_params(grid={"model__max_depth": [1, 2]}).fit(X, y).risks_) == 2


def test_presets_share_no_state():
    make_preset("regression", "forest").estimator.steps.pop(0)
    forest = ck.lecture_methods("regression")["forest"].estimator
    assert list(forest.named_steps) == ["prepare", "model"]
    assert forest[-1].n_estimators == 200


def test_forest_is_tuned_out_of_bag_unless_rows_are_grouped():
    X, y = make_mixed_table(60)
    forest = make_preset("regression", "forest").fit(X, y)
    expected = np.mean((forest.model_.predict_out_of_bag() - y) ** 2)
    assert forest.risks_["risk"].min() == pytest.approx(expected)
    assert forest.fit(X, y, groups=np.arange(60) // 5).route_ == "forest"


@pytest.mark.parametrize(
    ("name", "grid", "tolerance"),
    [
        ("forest", {"model__max_features": [1, 4], "model__n_estimators": [9, 2]}, 1e-9),
        ("network", {"model__size": [3, 1], "model__decay": [3, 9], "model__tol": [1e-9]}, 1e-3),
    ],
)
def test_batched_risks_match_grid_search(name, grid, tolerance):
    X, y = make_mixed_table(60)
    pipeline = make_preset("regression", name).estimator.set_params(model__random_state=0)
    search = GridSearchCV(pipeline, grid, cv=KFold(2), scoring="neg_mean_squared_error").fit(X, y)
    risks = ck.Tuned(pipeline, grid, KFold(2)).fit(X, y).risks_
    for params, score in zip(
        *map(search.cv_results_.get, ["params", "mean_test_score"]), strict=True
    ):
        rows = risks[(risks[list(params)] == pd.Series(params)).all(axis=1)]
        assert np.isclose(rows["risk"], -score, rtol=tolerance).any()


@pytest.mark.parametrize("loss", ["auc", "log_loss"])
def test_classifiers_are_tuned_on_scores(loss):
    X, y = make_mixed_table(60)
    methods = ck.lecture_methods("classification", loss=loss, cv=2)
    assert ("SVM" in methods) == (loss == "auc")
    assert ck.compare(methods, X, y > 0, n_splits=1, loss=loss).methods == list(methods)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("Regression", {}, "Did you mean 'regression'"),
        ("regression", {"only": ["knn"]}, "Did you mean 'k-NN'"),
        ("regression", {"only": ["LDA"]}, "Unknown regression method"),
        ("classification", {"only": "SVM", "loss": "brier"}, "no probabilities.*loss='brier'"),
    ],
)
def test_invalid_arguments_raise(task, options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.lecture_methods(task, **options)


def test_misaligned_indexes_raise():
    X, y = make_mixed_table(40)
    with pytest.raises(ck.InputError, match="different indexes"):
        make_preset("regression", "ridge").fit(X[["x"]], pd.Series(y)[::-1])
