"""Submodels: candidates whose predictions all follow from one fit, factorisation or query."""

from . import boosting, linear, neighbors, pls, pruning, svm

SUBMODELS = {
    submodel.step_types[-1]: submodel
    for module in (boosting, linear, neighbors, pls, pruning, svm)
    for submodel in module.SUBMODELS
}
"""By the exact type of the final estimator, since a subclass may fit or predict otherwise."""
