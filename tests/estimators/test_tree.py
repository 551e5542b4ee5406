import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from coursekit.estimators.tree import RegressionTree


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9)])
def test_tree_matches_scikit_learn_in_any_unit(scale, offset):
    X, y = make_friedman1(200, 5, random_state=0)
    expected = DecisionTreeRegressor(min_samples_leaf=8, ccp_alpha=0.3, random_state=0).fit(X, y)
    tree = RegressionTree(min_samples_leaf=8, ccp_alpha=0.3 * scale**2, random_state=0)
    tree.fit(X, scale * y + offset)
    assert tree.ccp_alpha == 0.3 * scale**2
    np.testing.assert_allclose((tree.predict(X) - offset) / scale, expected.predict(X), rtol=1e-6)
    np.testing.assert_allclose(tree.tree_.impurity / scale**2, expected.tree_.impurity, rtol=1e-6)
