"""Cost-complexity pruning: every pruned tree is a rooted subtree of one full tree."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..._typing import FloatArray, IndexArray
from ..data import Fold
from .base import Submodel, is_positive_number


def predict_pruned(model: Any, alphas: FloatArray, fold: Fold, method: str) -> NDArray[Any]:
    """Predict for each `ccp_alpha` from one unpruned tree."""
    model.ccp_alpha = 0.0
    tree = model.fit(fold.X_train, fold.y_train).tree_
    paths = model.decision_path(fold.X_test)
    leaves, alternative_leaves = (
        _find_leaves(paths, counts, len(alphas)) for counts in _count_retaining_alphas(tree, alphas)
    )
    values = tree.value[:, 0]
    if not is_classifier(model):
        values = values[:, 0]
    elif method == "predict":
        values = model.classes_[values.argmax(axis=1)]
    outputs = values[leaves]
    # Where a split gains exactly alpha, scikit-learn's rounding decides: refit for that alpha.
    for index in np.flatnonzero((leaves != alternative_leaves).any(axis=1)):
        model.ccp_alpha = float(alphas[index])
        outputs[index] = getattr(model.fit(fold.X_train, fold.y_train), method)(fold.X_test)
    return outputs


def _count_retaining_alphas(tree: Any, alphas: FloatArray) -> IndexArray:
    """Return lower and upper bounds (2 × nodes) on the number of `alphas` that keep each split."""
    children = np.stack([tree.children_left, tree.children_right])
    risks = tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    tolerance = 1e-12 * np.abs(risks).max()
    levels, nodes = [], np.zeros(1, dtype=np.intp)
    while len(nodes):
        is_split = children[0, nodes] >= 0
        levels.append((nodes, is_split))
        nodes = children[:, nodes[is_split]].ravel()

    counts = np.zeros((2, tree.node_count), dtype=np.intp)
    is_unpruned = alphas == 0  # With ccp_alpha=0, scikit-learn keeps even a split with no gain.
    costs = np.zeros((0, len(alphas)))
    for nodes, is_split in reversed(levels):
        # The minimum penalised risk of each node's subtree: as a leaf, or split.
        split_costs = costs[: len(costs) // 2] + costs[len(costs) // 2 :]
        costs = risks[nodes, None] + alphas
        leaf_costs = costs[is_split]
        gains = np.where(is_unpruned, np.inf, leaf_costs - split_costs)
        counts[:, nodes[is_split]] = (gains > tolerance).sum(1), (gains >= -tolerance).sum(1)
        costs[is_split] = np.minimum(leaf_costs, split_costs)
    for (parents, is_split), (nodes, _) in pairwise(levels):
        parents = np.concatenate([parents[is_split]] * 2)
        counts[:, nodes] = np.minimum(counts[:, nodes], counts[:, parents])
    return counts


def _find_leaves(paths: Any, counts: IndexArray, n_alphas: int) -> IndexArray:
    """Return the leaf of each row in each pruned tree: alphas × rows."""
    n_rows = paths.shape[0]
    rows = np.repeat(np.arange(n_rows), np.diff(paths.indptr))
    n_pruned = np.bincount(counts[paths.indices] * n_rows + rows, minlength=(n_alphas + 1) * n_rows)
    return paths.indices[paths.indptr[1:] - n_pruned.reshape(-1, n_rows)[:-1].cumsum(axis=0)]


def _is_non_negative(alpha: Any) -> bool:
    return is_positive_number(alpha) or (np.isscalar(alpha) and alpha == 0)


SUBMODELS = [
    Submodel("pruning", (model_type,), "ccp_alpha", predict_pruned, _is_non_negative)
    for model_type in (DecisionTreeClassifier, DecisionTreeRegressor)
]
