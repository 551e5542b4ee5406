import numpy as np
import pytest

import coursekit as ck


def get_grids(dataset_name):
    data = ck.datasets.load(dataset_name)
    methods = ck.lecture_methods("regression", only=["network", "SVM", "forest", "boosting"])
    grids = {name: method.get_grid(data.X, data.y) for name, method in methods.items()}
    return grids, data.y.std(ddof=0)


def test_grids_extend_only_for_a_response_with_little_noise():
    noisy, scale = get_grids("la_ozone")
    assert min(noisy["network"]["model__decay"]) == 0.1
    assert max(noisy["SVM"]["model__C"]) == pytest.approx(16 * scale)
    assert max(noisy["boosting"]["model__max_iter"]) == 200
    nonlinear, _ = get_grids("concrete")
    assert max(nonlinear["network"]["model__size"]) == 16
    assert min(nonlinear["forest"]["model__min_samples_split"]) == 2
    assert max(nonlinear["boosting"]["model__max_iter"]) == 400
    linear, scale = get_grids("meat_nir")
    assert min(linear["network"]["model__decay"]) == 0.003
    assert max(linear["SVM"]["model__C"]) == pytest.approx(1024 * scale)


def test_forest_tunes_large_nodes_for_noisy_probabilities():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    y = rng.random(500) < np.where(X[:, 0] > 0, 0.4, 0.1)
    forest = ck.lecture_methods("classification", only="forest", loss="brier")["forest"]
    forest.set_params(estimator__model__n_estimators=40).fit(X, y)
    risks = forest.risks_.groupby("model__min_samples_split")["risk"].min()
    assert forest.model_.min_samples_split >= 20
    assert risks.min() < 0.95 * risks[2]


@pytest.mark.parametrize("name", ["network", "SVM", "forest", "boosting", "tree"])
def test_constant_response_is_predicted(name):
    X = np.random.default_rng(0).normal(size=(30, 2))
    preset = ck.lecture_methods("regression", only=name, cv=2)[name].fit(X, np.full(30, 7.0))
    np.testing.assert_allclose(preset.predict(X), 7, atol=0.01)
