import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import coursekit as ck
from coursekit.estimators.forest import ForestClassifier, ForestRegressor


@pytest.mark.parametrize(("class_count", "node_size"), [(0, 2), (2, 30), (3, 2)])
def test_forest_matches_scikit_learn_within_seed_variation(class_count, node_size):
    X, y = make_classification(300, 8, n_informative=4, n_classes=class_count or 2, random_state=0)
    forest = (ForestClassifier if class_count else ForestRegressor)(100, random_state=0)
    candidates = [{"min_samples_split": size} for size in (node_size, 2)]
    forest = forest.fit_candidates(candidates, X[:200], y[:200])[0]
    reference_type = RandomForestClassifier if class_count else RandomForestRegressor
    options = {"max_features": "sqrt", "min_samples_split": node_size, "oob_score": True}
    first, second = (
        reference_type(random_state=s, **options).fit(X[:200], y[:200]) for s in (1, 2)
    )
    method = "predict_proba" if class_count else "predict"
    actual, expected, reseeded = (getattr(f, method)(X[200:]) for f in (forest, first, second))
    assert np.abs(actual - expected).mean() < 1.4 * np.abs(expected - reseeded).mean()
    attribute = "oob_decision_function_" if class_count else "oob_prediction_"
    actual = forest.predict_out_of_bag(method)
    expected, reseeded = getattr(first, attribute), getattr(second, attribute)
    assert np.abs(actual - expected).mean() < 1.4 * np.abs(expected - reseeded).mean()
    np.testing.assert_allclose(forest.feature_importances_, first.feature_importances_, atol=0.04)


def test_truncated_trees_equal_trees_grown_to_that_node_size():
    X, y = make_friedman1(150, 5, random_state=0)
    candidates = [{"min_samples_split": size} for size in (2, 7, 40, 1000)]
    forests = ForestRegressor(25, random_state=0).fit_candidates(candidates, X[:, :1], y)
    for candidate, forest in zip(candidates, forests, strict=True):
        expected = ForestRegressor(25, random_state=0, **candidate).fit(X[:, :1], y)
        np.testing.assert_allclose(forest.predict(X[:, 1:2]), expected.predict(X[:, 1:2]))
        np.testing.assert_allclose(forest.predict_out_of_bag(), expected.predict_out_of_bag())


def test_set_params_does_not_change_a_fitted_forest():
    X, y = make_friedman1(50, 5, random_state=0)
    forest = ForestRegressor(10, random_state=0).fit(X, y)
    predictions, importances = forest.predict(X), forest.feature_importances_
    forest.set_params(n_estimators=400, min_samples_split=20, max_features=1)
    np.testing.assert_array_equal(forest.predict(X), predictions)
    np.testing.assert_array_equal(forest.feature_importances_, importances)


def test_missing_out_of_bag_predictions_raise():
    forest = ForestRegressor(2, random_state=0).fit(*make_friedman1(50, 5, random_state=0))
    with pytest.raises(ck.InputError, match="no out-of-bag prediction with n_estimators=2"):
        forest.predict_out_of_bag()
