"""Breiman's random forest on scikit-learn's trees. One set of trees serves every node size."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError, require_count
from .._estimators import resolve_seed
from .._typing import FloatArray, IndexArray, RandomStateLike
from .base import BatchClassifier, BatchEstimator, BatchRegressor


class _Forest(BatchEstimator):
    route = "forest"
    _batched_parameters: ClassVar = {"min_samples_split"}

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_features: float | Literal["sqrt", "log2"] | None = "sqrt",
        min_samples_split: int = 2,
        max_samples: int = 10_000,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.max_samples = max_samples
        self.random_state = random_state

    def fit_candidates(
        self, candidates: list[dict[str, Any]], X: ArrayLike, y: ArrayLike
    ) -> list[Self]:
        """Return one fitted forest for each dict of parameters: the protocol of `Tuned`.

        Forests that differ only in `min_samples_split` truncate the same trees. Each has the
        distribution of a separate fit, but not its random draws.
        """
        return self._fit_candidates(candidates, X, y)

    def predict_out_of_bag(
        self, method: Literal["predict", "predict_proba"] = "predict"
    ) -> NDArray[Any]:
        """Predict each training row from the trees that did not draw it.

        Parameters
        ----------
        method : {"predict", "predict_proba"}, default="predict"
            The method whose output to return.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
        """
        check_is_fitted(self)
        if missing_count := np.count_nonzero(self._oob_counts == 0):
            raise InputError(
                f"{missing_count} samples have no out-of-bag prediction with "
                f"n_estimators={len(self._trees)}; increase n_estimators."
            )
        return self._decode_targets(self._oob_sums / self._oob_counts, method)

    @property
    def feature_importances_(self) -> FloatArray:
        """Each feature's share of the impurity decrease, averaged over the trees."""
        check_is_fitted(self)
        total = np.zeros(self.n_features_in_)
        for tree, terminals in zip(self._trees, self._terminals, strict=True):
            left, right = tree.children_left, tree.children_right
            splits = np.flatnonzero((left >= 0) & (terminals[left] == left))
            risk = tree.impurity * tree.weighted_n_node_samples
            gains = risk[splits] - risk[left[splits]] - risk[right[splits]]
            total += np.bincount(tree.feature[splits], gains, len(total)) / (gains.sum() or 1)
        return total / (total.sum() or 1)

    def _fit_batch(self, models: list[Self], X: FloatArray, targets: FloatArray) -> None:
        sizes = np.array(
            [require_count(m.min_samples_split, "min_samples_split", minimum=2) for m in models]
        )
        draw_count = min(len(X), require_count(self.max_samples, "max_samples"))
        rng = np.random.default_rng(seed := resolve_seed(self.random_state))
        # The Gini index is the variance of the class indicators, so regression trees serve.
        builder = DecisionTreeRegressor(
            max_features=self.max_features,
            min_samples_split=sizes.min(),
            random_state=np.random.RandomState(seed),
        )
        features = X.astype(np.float32)
        trees, terminals = [], []
        oob_sums = np.zeros((len(X), len(sizes), targets.shape[1]))
        oob_counts = np.zeros(len(X))
        for index in range(require_count(self.n_estimators, "n_estimators")):
            weights = np.bincount(rng.integers(len(X), size=draw_count), minlength=len(X))
            # On a small table, validation would take longer than building the tree.
            with config_context(skip_parameter_validation=index > 0, assume_finite=True):
                builder.fit(features, targets, weights.astype(float), check_input=False)
            trees.append(tree := builder.tree_)
            terminals.append(_find_terminals(tree, sizes))
            (omitted,) = (weights == 0).nonzero()
            nodes = terminals[-1].take(tree.apply(features.take(omitted, axis=0)), axis=0)
            oob_sums[omitted] = (
                oob_sums.take(omitted, axis=0) + tree.value.take(nodes, axis=0)[..., 0]
            )
            oob_counts += weights == 0
        for index, model in enumerate(models):
            model._trees, model._terminals = trees, [nodes[:, index] for nodes in terminals]
            model._oob_sums, model._oob_counts = oob_sums[:, index], oob_counts[:, None]

    def _predict_targets(self, X: FloatArray) -> FloatArray:
        features = X.astype(np.float32)
        pairs = zip(self._trees, self._terminals, strict=True)
        total = sum(tree.value[terminals[tree.apply(features)], :, 0] for tree, terminals in pairs)
        return np.asarray(total) / len(self._trees)


def _find_terminals(tree: Any, sizes: IndexArray) -> NDArray[np.int32]:
    """Map each node to its deepest ancestor, or itself, that each `min_samples_split` retains."""
    parent_sizes = np.zeros(tree.node_count + 1, np.intp)  # A leaf's children have index -1.
    parent_sizes[tree.children_left] = parent_sizes[tree.children_right] = tree.n_node_samples
    # Nodes are in depth-first order, so that ancestor is the last retained node so far.
    nodes = np.arange(tree.node_count, dtype=np.int32)
    return np.maximum.accumulate((parent_sizes[:-1] >= sizes[:, None]) * nodes, axis=1).T


class ForestRegressor(BatchRegressor, _Forest):
    """Random forest for regression.

    Parameters
    ----------
    n_estimators : int, default=200
        Number of trees.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        Features tried at each split, as in `sklearn.tree.DecisionTreeRegressor`.
    min_samples_split : int, default=2
        The node size: a node with fewer distinct rows is a leaf.
    max_samples : int, default=10_000
        Each tree draws `min(n_samples, max_samples)` rows with replacement.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the rows and the features that are drawn.

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> forest = ForestRegressor(50, random_state=0).fit(ozone.X, ozone.y)
    >>> forest.predict_out_of_bag().shape
    (330,)
    """


class ForestClassifier(BatchClassifier, _Forest):
    """Random forest for classification, with the parameters of `ForestRegressor`.

    A probability is the mean, over the trees, of the class proportion in the leaf.

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> forest = ForestClassifier(50, random_state=0).fit(ozone.X, ozone.y > 20)
    >>> forest.predict_out_of_bag("predict_proba").shape
    (330, 2)
    """
