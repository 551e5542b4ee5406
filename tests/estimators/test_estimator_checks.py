from sklearn.utils.estimator_checks import parametrize_with_checks

from coursekit.estimators.forest import ForestClassifier, ForestRegressor
from coursekit.estimators.network import NetworkClassifier, NetworkRegressor
from coursekit.estimators.tree import RegressionTree


@parametrize_with_checks(
    [
        ForestClassifier(10),
        ForestRegressor(10),
        NetworkClassifier(),
        NetworkRegressor(),
        RegressionTree(),
    ]
)
def test_estimator_passes_scikit_learn_check(estimator, check):
    check(estimator)
