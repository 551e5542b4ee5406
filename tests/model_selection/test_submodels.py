"""Every route against GridSearchCV on the same folds, over random data and settings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LassoLars, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import coursekit as ck

SCORERS = {
    "squared_error": ("neg_mean_squared_error", 0),
    "absolute_error": ("neg_mean_absolute_error", 0),
    "error_rate": ("accuracy", 1),
    "log_loss": ("neg_log_loss", 0),
    "brier": ("neg_brier_score", 0),
    "auc": ("roc_auc", 1),
}
CLASS_LOSSES = ["error_rate", "log_loss", "brier", "auc"]


def assert_matches_grid_search(route, model, grid, X, y, *, loss=None, rtol=1e-7):
    loss = loss or ("error_rate" if is_classifier(model) else "squared_error")
    cv = (StratifiedKFold if is_classifier(model) else KFold)(3, shuffle=True, random_state=0)
    tuned = ck.Tuned(model, grid, cv, loss=loss).fit(X, y)
    scorer, offset = SCORERS[loss]
    y_true = np.unique(y, return_inverse=True)[1] if loss == "brier" else y
    search = GridSearchCV(model, grid, cv=cv, scoring=scorer, refit=False, error_score="raise")
    results = search.fit(X, y_true).cv_results_
    expected = offset - np.column_stack([results[f"split{k}_test_score"] for k in range(3)])
    assert tuned.route_ == route
    np.testing.assert_allclose(tuned.fold_risks_, expected, rtol=rtol, atol=1e-12)
    return tuned


def make_regression_data(seed, shape=None):
    rng = np.random.default_rng(seed)
    n, p = shape or [(60, 6), (24, 50), (33, 22)][seed % 3]
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) * rng.uniform(0.3, 3, p) + 2
    return rng, X, X[:, :3] @ rng.normal(size=3) + rng.normal(size=n) + 5


def make_classification_data(seed, loss):
    rng, X, y = make_regression_data(seed, (75, 4))
    names = ["sain", "malade", "autre"][: 2 if loss == "auc" else 2 + seed % 2]
    return rng, X, np.asarray(pd.qcut(y, len(names), labels=names), dtype=object)


def load_spectra():
    meat = pd.read_csv(Path(__file__).parents[2] / "data/meat_nir.csv").drop_duplicates()[:40]
    return meat.drop(columns="fat"), meat["fat"]


def make_scaled_pipeline(model):
    return Pipeline([("scale", StandardScaler()), ("m", model)])


@pytest.mark.parametrize("seed", range(6))
def test_ridge(seed):
    rng, X, y = make_regression_data(seed)
    grid = {"m__alpha": 10 ** rng.uniform(-4, 3, 4), "m__fit_intercept": [True, False]}
    loss = ["squared_error", "absolute_error"][seed % 2]
    assert_matches_grid_search(
        "ridge", make_scaled_pipeline(Ridge()), grid, pd.DataFrame(X), y, loss=loss
    )


def test_ridge_with_tiny_penalties_and_dependent_columns():
    assert_matches_grid_search(
        "ridge", Ridge(solver="svd"), {"alpha": [1e-12, 1e-7, 1]}, *load_spectra()
    )
    _, X, y = make_regression_data(0)
    X = np.column_stack([X, X[:, 0], np.full(len(X), 0.1)])
    assert_matches_grid_search(
        "ridge", make_scaled_pipeline(Ridge()), {"m__alpha": [1e-4, 1]}, X, y
    )
    assert_matches_grid_search(
        "ridge", Ridge(), {"alpha": [1, 10]}, X * 10.0 ** np.arange(-3, 5), y
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("model", [Lasso(tol=1e-13, max_iter=10**6), LassoLars()])
def test_lasso(model, seed):
    rng, X, y = make_regression_data(seed)
    model = clone(model).set_params(fit_intercept=seed < 4, random_state=0)
    grid = {"m__alpha": [100, *10 ** rng.uniform(-2, 0.5, 4)]}
    tuned = assert_matches_grid_search("lasso", make_scaled_pipeline(model), grid, X, y, rtol=1e-6)
    reference = make_scaled_pipeline(model).set_params(**tuned.best_params_).fit(X, y)
    np.testing.assert_allclose(tuned.predict(X), reference.predict(X), rtol=1e-6)
    assert tuned.best_estimator_[-1].get_params() == reference[-1].get_params()
    if isinstance(model, LassoLars):
        for name in ("alphas_", "coef_path_"):
            actual, expected = (
                getattr(tuned.best_estimator_[-1], name),
                getattr(reference[-1], name),
            )
            np.testing.assert_allclose(actual, expected, atol=1e-8)


@pytest.mark.parametrize("model_type", [Lasso, LassoLars])
@pytest.mark.parametrize("unit", [1, 1e-5])
def test_lasso_refit_is_optimal_on_spectra_in_any_unit(model_type, unit):
    X, y = load_spectra()
    X = pd.concat([X, X.iloc[:, 40].rename("copy")], axis=1) * unit
    tuned = ck.Tuned(model_type(), {"alpha": unit * np.geomspace(1e-7, 1e-4, 6)}, cv=4).fit(X, y)
    best = tuned.best_estimator_
    gradient = (X - X.mean()).T.to_numpy() @ (y - best.predict(X)) / len(y) / best.alpha
    is_active = best.coef_ != 0
    assert is_active.sum() > 3 and np.abs(gradient).max() < 1 + 1e-5
    np.testing.assert_allclose(gradient[is_active], np.sign(best.coef_[is_active]), atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_pls(seed):
    rng, X, y = make_regression_data(seed)
    grid = {"n_components": rng.permutation(6)[:4] + 1, "scale": [True, False]}
    assert_matches_grid_search("pls", PLSRegression(), grid, X, y)


def test_pls_with_a_column_that_is_constant_in_one_training_fold():
    _, X, y = make_regression_data(0)
    X[:, 5] = np.where(np.arange(len(X)) == 0, 5, 0.1)
    assert_matches_grid_search("pls", PLSRegression(), {"n_components": [1, 2, 3]}, X, y)


def test_pls_after_convergence_to_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 25))
    y = X[:, 0] + rng.normal(size=3000)
    assert_matches_grid_search("pls", PLSRegression(), {"n_components": [1, 15, 25]}, X, y)


@pytest.mark.parametrize("variant", [None, "offset", "outlier", "rare dummy", "no intercept"])
@pytest.mark.parametrize("route", ["ridge", "lasso", "pls"])
def test_tall_data(route, variant):
    _, X, y = make_regression_data(0, (1500, 5))
    X += 1e5 * (variant == "offset")
    if variant == "outlier":
        X[0, 0] = 1e8
    if variant == "rare dummy":
        X[:, 4] = np.arange(len(X)) == 0
    model, grid = {
        "ridge": (Ridge(fit_intercept=variant != "no intercept"), {"m__alpha": [1, 1000]}),
        "lasso": (
            Lasso(tol=1e-13, fit_intercept=variant != "no intercept"),
            {"m__alpha": [0.01, 0.3]},
        ),
        "pls": (PLSRegression(), {"m__n_components": [1, 3]}),
    }[route]
    if variant is None:
        grid["scale"] = [StandardScaler(), None]
    tuned = assert_matches_grid_search(route, make_scaled_pipeline(model), grid, X, y)
    reference = make_scaled_pipeline(model).set_params(**tuned.best_params_).fit(X, y)
    np.testing.assert_allclose(tuned.predict(X), reference.predict(X), atol=1e-7)


def test_tall_ridge_refit_equals_direct_fit():
    _, X, y = make_regression_data(0, (1500, 5))
    X = pd.DataFrame(X, columns=list("abcde"))
    actual = ck.Tuned(make_scaled_pipeline(Ridge()), {"m__alpha": [300]}).fit(X, y).best_estimator_
    reference = make_scaled_pipeline(Ridge(300)).fit(X, y)
    for step, names in enumerate([["mean_", "scale_", "n_samples_seen_"], ["coef_", "intercept_"]]):
        for name in names:
            np.testing.assert_allclose(getattr(actual[step], name), getattr(reference[step], name))
    assert list(actual.feature_names_in_) == list(X)


@pytest.mark.parametrize("shape", [(2500, 5), (20, 30)])
@pytest.mark.parametrize("scaler", [StandardScaler(), "passthrough"])
@pytest.mark.parametrize("scale", [True, False])
def test_pls_refit_equals_direct_fit(scaler, scale, shape):
    _, X, y = make_regression_data(0, shape)
    X = pd.DataFrame(X).add_prefix("x")
    model = Pipeline([("scale", scaler), ("m", PLSRegression(3, scale=scale))])
    actual = ck.Tuned(model, {"m__n_components": [3]}).fit(X, y).best_estimator_
    reference = clone(model).fit(X, y)
    for name in (name for name in vars(reference[-1]) if name.endswith("_")):
        if name != "feature_names_in_":
            np.testing.assert_allclose(
                getattr(actual[-1], name), getattr(reference[-1], name), 1e-6
            )
    assert list(actual[-1].get_feature_names_out()) == list(reference[-1].get_feature_names_out())
    np.testing.assert_allclose(actual.transform(X), reference.transform(X), atol=1e-9)
    np.testing.assert_allclose(actual.predict(X), reference.predict(X))


def test_tall_split_that_omits_rows():
    _, X, y = make_regression_data(0, (1500, 5))
    tuned = ck.Tuned(Ridge(), {"alpha": [1]}, [(range(50), range(1000, 1500))]).fit(X, y)
    errors = Ridge().fit(X[:50], y[:50]).predict(X[1000:]) - y[1000:]
    assert tuned.risks_["risk"][0] == pytest.approx(np.mean(errors**2))


def test_pls_on_spectra():
    assert_matches_grid_search(
        "pls", PLSRegression(), {"n_components": [1, 5, 12, 20, 25]}, *load_spectra()
    )


@pytest.mark.parametrize("seed", range(3))
def test_principal_component_regression(seed):
    _, X, y = make_regression_data(seed)
    model = make_pipeline(StandardScaler(), PCA(), LinearRegression())
    grid = {"pca__n_components": [5, 1, 3], "pca__whiten": [True, False]}
    assert_matches_grid_search("pcr", model, grid, X, y)


def test_randomised_components_are_not_shared():
    _, X, y = make_regression_data(0, (30, 520))
    model = make_pipeline(PCA(random_state=0), LinearRegression())
    assert_matches_grid_search("general", model, {"pca__n_components": [1, 3]}, X, y)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("loss", [*CLASS_LOSSES, "squared_error"])
def test_neighbors(loss, seed):
    rng, X, y = (
        make_classification_data(seed, loss)
        if loss in CLASS_LOSSES
        else make_regression_data(seed, (75, 4))
    )
    model_type = KNeighborsClassifier if loss in CLASS_LOSSES else KNeighborsRegressor
    grid = {"m__n_neighbors": [2, 1, 4, rng.integers(5, 50)], "m__weights": ["uniform", "distance"]}
    assert_matches_grid_search(
        "k-nn", make_scaled_pipeline(model_type(p=1 + seed)), grid, X, y, loss=loss
    )


def test_neighbors_at_distance_zero():
    _, X, y = make_regression_data(0)
    X, y = np.tile(X[:30], (2, 1)), np.tile(y[:30], 2)
    model = KNeighborsRegressor(weights="distance")
    assert_matches_grid_search("k-nn", model, {"n_neighbors": [1]}, X, y)
    model.set_params(p=1)
    assert_matches_grid_search("k-nn", model, {"n_neighbors": [1, 40]}, X, y)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("loss", CLASS_LOSSES)
def test_pruning_a_classifier(loss, seed):
    _, X, y = make_classification_data(seed, loss)
    model = DecisionTreeClassifier(random_state=0, class_weight=[None, "balanced"][seed])
    # With 50 training rows, splits gain exactly these round amounts.
    grid = {"ccp_alpha": [0.02, 0, 0.01, 1 / 75, 0.03, 0.032, 0.1, 1]}
    assert_matches_grid_search("pruning", model, grid, X.round(), y, loss=loss)


@pytest.mark.parametrize(
    "settings",
    [{}, {"criterion": "absolute_error"}, {"max_leaf_nodes": 12}, {"max_features": 2}],
)
def test_pruning_a_regressor(settings):
    rng, X, y = make_regression_data(len(str(settings)), (75, 4))
    X[rng.random(X.shape) < 0.05 * (not settings)] = np.nan
    grid = {"ccp_alpha": [0, *10 ** rng.uniform(-3, 1, 8), 1e3]}
    assert_matches_grid_search(
        "pruning", DecisionTreeRegressor(random_state=0, **settings), grid, X, y
    )


def test_pruning_with_named_categorical_features():
    rng, X, y = make_regression_data(0)
    frame = pd.DataFrame({"x": X[:, 0], "town": rng.integers(3, size=len(y))})
    model = DecisionTreeRegressor(categorical_features=["town"], random_state=0)
    assert_matches_grid_search("pruning", model, {"ccp_alpha": [0, 0.1]}, frame, y)


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (ensemble.GradientBoostingRegressor(subsample=0.6), "squared_error"),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, learning_rate=1), "squared_error"),
        (ensemble.HistGradientBoostingRegressor(min_samples_leaf=5), "absolute_error"),
        (ensemble.AdaBoostRegressor(), "squared_error"),
        (ensemble.AdaBoostClassifier(DecisionTreeClassifier()), "error_rate"),
        (ensemble.AdaBoostClassifier(), "auc"),
        (ensemble.AdaBoostClassifier(), "log_loss"),
        (ensemble.GradientBoostingClassifier(max_features=2), "auc"),
        (ensemble.GradientBoostingClassifier(), "error_rate"),
        (ensemble.HistGradientBoostingClassifier(min_samples_leaf=5), "auc"),
        (ensemble.HistGradientBoostingClassifier(early_stopping=True), "brier"),
    ],
)
def test_boosting(model, loss):
    _, X, y = make_classification_data(1, loss) if is_classifier(model) else make_regression_data(0)
    grid = {"max_iter" if hasattr(model, "max_iter") else "n_estimators": [8, 1, 3]}
    assert_matches_grid_search(
        "boosting", clone(model).set_params(random_state=0), grid, X, y, loss=loss
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("loss", ["error_rate", "auc", "squared_error"])
def test_support_vector_machines(loss, seed):
    rng, X, y = (
        make_classification_data(seed, loss) if loss in CLASS_LOSSES else make_regression_data(seed)
    )
    grid = {"m__C": 10 ** rng.uniform(-1, 2, 3), "m__gamma": [0.02, 0.3]}
    assert_matches_grid_search(
        "svm", make_scaled_pipeline(SVC() if loss in CLASS_LOSSES else SVR()), grid, X, y, loss=loss
    )


class DoubledRidge(Ridge):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    ("model", "grid", "convert"),
    [
        (DoubledRidge(), {"alpha": [1, 10]}, np.asarray),
        (Ridge(positive=True), {"alpha": [1, 10]}, np.asarray),
        (Ridge(solver="lsqr", tol=0.1), {"alpha": [1, 10]}, np.asarray),
        (Ridge(), {"alpha": [1, 10]}, sparse.csr_array),
        (Ridge(), {"alpha": [1, 10]}, np.float32),
        (Lasso(positive=True), {"alpha": [0.1, 1]}, np.asarray),
        (LassoLars(max_iter=2), {"alpha": [0.01, 1]}, np.asarray),
        (KNeighborsRegressor(weights=np.sqrt), {"n_neighbors": [1, 5]}, np.asarray),
        (DecisionTreeRegressor(random_state=0), {"max_features": [1, 1.0]}, np.asarray),
    ],
)
def test_unsupported_parameters_take_general_route(model, grid, convert):
    _, X, y = make_regression_data(0)
    assert_matches_grid_search("general", model, grid, convert(X), y, rtol=1e-6)


def test_a_grid_that_replaces_steps_mixes_routes():
    _, X, y = make_regression_data(0)
    model = Pipeline([("poly", PolynomialFeatures()), ("scale", StandardScaler()), ("m", Ridge())])
    grid = [
        {"poly__degree": [1, 2], "scale": [StandardScaler(), "passthrough"], "m__alpha": [1, 9]},
        {"poly": [None], "m": [KNeighborsRegressor()], "m__n_neighbors": [1, 3]},
        {"poly__degree": [1], "m": [LinearRegression()]},
    ]
    assert_matches_grid_search("general + k-nn + ridge", model, grid, X, y)


def test_submodels_and_general_route_use_same_seed():
    class Subclass(DecisionTreeRegressor):
        pass

    _, X, y = make_regression_data(0)
    shared, general = (
        ck.Tuned(model_type(max_features=1), {"ccp_alpha": [0, 0.1]}, 3, random_state=7).fit(X, y)
        for model_type in (DecisionTreeRegressor, Subclass)
    )
    assert (shared.route_, general.route_) == ("pruning", "general")
    np.testing.assert_allclose(shared.fold_risks_, general.fold_risks_)
    np.testing.assert_array_equal(shared.predict(X + 1), general.predict(X + 1))


DISTORTIONS = {
    "offset 1e7": lambda X: X + np.array([1e7, 0, 0, 0]),
    "offset 1e9": lambda X: X + np.array([1e9, 0, 0, 0]),
    "large unit": lambda X: X * [1e17, 1, 1, 1],
    "small unit": lambda X: X * 1e-7,
    "collinear": lambda X: np.column_stack([X, X[:, 0] + 1e-8 * np.sin(np.arange(len(X)))]),
}


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")  # Ridge, on these inputs.
@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Ridge(), {"alpha": [1e-8, 10]}),
        (PLSRegression(scale=False), {"n_components": [1, 4]}),
        (make_pipeline(PCA(), LinearRegression()), {"pca__n_components": [1, 4]}),
        (KNeighborsRegressor(), {"n_neighbors": [1, 3, 25]}),
        (DecisionTreeRegressor(random_state=0), {"ccp_alpha": [0, 0.1]}),
        (SVR(gamma=0.2, tol=1e-6), {"C": [0.1, 10]}),
    ],
)
def test_risks_equal_separate_fits_on_badly_scaled_data(model, grid, distortion):
    _, X, y = make_regression_data(0, (60, 4))
    X, cv = DISTORTIONS[distortion](X), [(np.arange(40), np.arange(40, 60))]
    search = GridSearchCV(model, grid, cv=cv, scoring="neg_mean_squared_error", refit=False)
    expected = -search.fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ck.Tuned(model, grid, cv).fit(X, y).risks_["risk"], expected, 1e-4)


def test_offset_that_dominates_a_column_takes_general_route():
    _, X, y = make_regression_data(0, (1500, 4))
    X[:, 0] += 1e13
    assert_matches_grid_search("general", Ridge(), {"alpha": [1, 10]}, X, y)
