"""A regression tree that does not depend on the unit or the offset of the response."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_array

from .._errors import require_number
from ..model_selection.data import Fold
from ..model_selection.submodels.base import Params, predict_separately
from ..model_selection.submodels.pruning import predict_pruned
from .base import standardize_response


class RegressionTree(DecisionTreeRegressor):
    """`DecisionTreeRegressor`, grown on the standardised response.

    scikit-learn's tree does not split a node whose variance is below 2e-16, and loses the variance
    to rounding when the response has a large offset. Parameters and fitted attributes are those
    of the parent class, in the unit of the response.

    Examples
    --------
    >>> RegressionTree().fit([[0], [1]], [0, 1e-9]).get_n_leaves().item()
    2
    """

    route = "pruning"
    ccp_alpha: float
    min_impurity_decrease: float

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fit to `X` of shape (n_samples, n_features) and `y` of shape (n_samples,)."""
        if self.criterion != "squared_error" or y is None:
            return super().fit(X, y, sample_weight, check_input)
        response = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        targets, mean, scale = standardize_response(response)
        penalties = self.ccp_alpha, self.min_impurity_decrease
        try:
            self.ccp_alpha, self.min_impurity_decrease = (value / scale**2 for value in penalties)
            super().fit(X, targets, sample_weight, check_input)
        finally:
            self.ccp_alpha, self.min_impurity_decrease = penalties
        self.tree_.value[:] = mean + scale * self.tree_.value
        self.tree_.impurity[:] *= scale**2
        return self

    def predict_candidates(self, candidates: list[Params], fold: Fold, method: str) -> NDArray[Any]:
        """Return the candidates' stacked outputs of `method`: the protocol of `Tuned`."""
        if any(candidate.keys() != {"ccp_alpha"} for candidate in candidates):
            return predict_separately(self, candidates, fold, method)
        values = [require_number(c["ccp_alpha"], "ccp_alpha", low=0) for c in candidates]
        alphas, inverse = np.unique(values, return_inverse=True)
        return predict_pruned(copy(self), alphas, fold, method)[inverse]
