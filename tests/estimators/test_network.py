from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale

from coursekit.estimators.network import NetworkClassifier, NetworkRegressor


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_network_minimizes_the_objective_of_scikit_learn(class_count):
    X, y = make_friedman1(120, 5, random_state=0)
    X, y = scale(X) + 1, pd.qcut(y, class_count, labels=False) if class_count else scale(y)
    network = (NetworkClassifier if class_count else NetworkRegressor)(3, 0.5, random_state=0)
    network.fit(X, y)
    options = {"activation": "tanh", "solver": "lbfgs", "alpha": 0.5, "max_iter": 5000}
    reference = (MLPClassifier if class_count else MLPRegressor)(**options)
    reference.set_params(hidden_layer_sizes=(3,), warm_start=True, random_state=0).fit(X, y)
    reference.coefs_, reference.intercepts_ = deepcopy((network.coefs_, network.intercepts_))
    method = "predict_proba" if class_count else "predict"
    expected = getattr(reference, method)(X)
    np.testing.assert_allclose(getattr(network, method)(X), expected, atol=1e-9)
    loss = log_loss(y, expected) if class_count else np.mean((y - expected) ** 2) / 2
    penalty = 0.5 * sum((weights**2).sum() for weights in network.coefs_) / 2
    assert network.loss_ == pytest.approx(loss + penalty / len(y))
    assert reference.fit(X, y).loss_ == pytest.approx(network.loss_, rel=0.01)


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge in max_iter=2"):
        NetworkRegressor(max_iter=2, random_state=0).fit(*make_friedman1(50, 5, random_state=0))
