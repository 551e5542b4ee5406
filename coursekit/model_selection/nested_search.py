"""Propagation of groups and time order to the searches nested in an estimator."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import compose, ensemble, feature_selection, get_config, multiclass, pipeline
from sklearn import model_selection as ms
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import has_fit_parameter

from .._errors import InputError, require_count
from .._typing import Split
from .data import ResamplingData
from .splitters import GroupTimeSeriesSplit, make_splits


class BindsNestedSearches:
    """Marker of a search that calls `bind_nested_searches` before each of its own fits."""


_STACKING = (ensemble.StackingClassifier, ensemble.StackingRegressor)
# Meta-estimators that fit their children on all their own rows, in the same order.
_ROW_PRESERVING = (
    BindsNestedSearches,
    compose.ColumnTransformer,
    compose.TransformedTargetRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    feature_selection.RFE,
    feature_selection.SelectFromModel,
    ms.FixedThresholdClassifier,
    multiclass.OneVsRestClassifier,
    pipeline.FeatureUnion,
    pipeline.Pipeline,
)


@dataclass(frozen=True)
class RowStructure:
    """The dependence between rows: their group labels, and whether they are in time order.

    Unless `is_required`, it applies only to reachable searches whose `cv` is a number of folds.
    """

    groups: NDArray[Any] | None
    is_forward: bool
    is_required: bool = True

    def take(self, rows: NDArray[np.intp]) -> RowStructure:
        """Return the structure of a subset of the rows."""
        return self if self.groups is None else replace(self, groups=self.groups[rows])


def infer_row_structure(cv: Any, groups: NDArray[Any] | None, splits: list[Split]) -> RowStructure:
    """Rows are in time order if every split tests only on rows after its training rows."""
    is_forward = all(train.max() < test.min() for train, test in splits)
    if groups is None and isinstance(cv, BoundSplitter):
        return replace(cv.structure, is_forward=is_forward)
    return RowStructure(groups, is_forward)


@dataclass(eq=False, repr=False)
class BoundSplitter(ms.BaseCrossValidator):
    """A search's `cv` together with the row structure, so that `fit` needs no `groups`."""

    cv: Any
    structure: RowStructure
    stratify: bool
    seed: int

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield folds that keep the bound groups whole. An integer `cv` follows time order."""
        cv, groups, y = self.cv, self.structure.groups, np.ravel(y)
        if groups is not None and len(groups) != len(y):
            raise InputError(f"A nested search received {len(y)} rows for {len(groups)} groups.")
        if self.structure.is_forward and isinstance(cv, int):
            cv = GroupTimeSeriesSplit(cv)
        data = ResamplingData(X, y, groups, np.unique(y) if self.stratify else None)
        yield from make_splits(cv, data, self.seed)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Count the folds of `split`."""
        return len(list(self.split(X, y)))


def bind_nested_searches(estimator: Any, structure: RowStructure) -> dict[str, Any]:
    """Make every search in `estimator` respect `structure`, in place, or raise InputError.

    Returns the keyword arguments for `estimator.fit`.
    """
    if structure.groups is None and not structure.is_forward:
        return {}
    fit_params: dict[str, Any] = {}
    for child, path in _walk_estimators(estimator, ()):
        takes_groups = has_fit_parameter(child, "groups") and not _is_binding(child)
        try:
            if takes_groups and structure.groups is not None and structure.is_required:
                fit_params |= _route_groups(child, path, structure.groups)
            elif "cv" in child.get_params(deep=False):
                _bind_search(child, path, structure)
        except InputError:
            if structure.is_required:
                raise
    return fit_params


type Path = tuple[tuple[Any, str], ...]
"""The enclosing meta-estimators, outermost first, each with the parameter that holds the next."""


def _is_binding(estimator: Any) -> bool:
    return isinstance(estimator, BindsNestedSearches)


def _walk_estimators(value: Any, path: Path) -> Iterator[tuple[Any, Path]]:
    """Yield every estimator that a fit of `value` may fit, including the candidates of grids."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _walk_estimators(item, path)
    elif hasattr(value, "fit") and hasattr(value, "get_params"):
        if isinstance(value, type | FrozenEstimator):
            return
        if isinstance(value, ensemble.StackingRegressor) and value.final_estimator is None:
            value.final_estimator = RidgeCV()  # The default, which is itself a search.
        yield value, path
        is_pipeline = isinstance(value, pipeline.Pipeline)
        for name, child in value.steps if is_pipeline else value.get_params(deep=False).items():
            yield from _walk_estimators(child, (*path, (value, name)))


def _route_groups(estimator: Any, path: Path, groups: NDArray[Any]) -> dict[str, Any]:
    """Return the fit parameter that reaches an estimator whose own `fit` takes groups."""
    if any(_is_binding(parent) for parent, _ in path):
        return {}
    if blockers := [parent for parent, _ in path if not isinstance(parent, pipeline.Pipeline)]:
        raise InputError(
            f"groups cannot reach {type(estimator).__name__}.fit inside "
            f"{type(blockers[0]).__name__}. Use it alone, or as a step of a Pipeline."
        )
    if path and get_config()["enable_metadata_routing"]:
        estimator.set_fit_request(groups=True)
        return {"groups": groups}
    return {"".join(f"{name}__" for _, name in path) + "groups": groups}


def _bind_search(search: Any, path: Path, structure: RowStructure) -> None:
    cv = search.cv.cv if isinstance(search.cv, BoundSplitter) else search.cv
    name, is_grouped = type(search).__name__, structure.groups is not None
    is_count = cv is None or isinstance(cv, Real)
    if isinstance(search, TargetEncoder):
        # It encodes out of fold and selects nothing, and it cannot use forward folds.
        structure = replace(structure, is_forward=False)
    applies = (
        (is_grouped or structure.is_forward) if is_count else is_grouped and structure.is_required
    )
    if not applies or isinstance(cv, str):  # cv="prefit" has no folds.
        return
    if is_count:
        cv = require_count(
            5 if cv is None else cv, f"With groups or time order, {name}'s cv", minimum=2
        )
    for parent, parameter in path:
        if not _preserves_rows(parent, parameter, allow_subsets=not is_grouped):
            raise InputError(
                f"{'groups' if is_grouped else 'The time order'} cannot reach {name} inside "
                f"{type(parent).__name__}, which fits it on other rows. Replace {name} by an "
                "estimator without cv, and tune that from outside, where any search is allowed: "
                f"ck.Tuned({type(parent).__name__}(...), grid)."
            )
    needs_partition = isinstance(search, _STACKING) or getattr(search, "ensemble", None) is False
    if needs_partition and is_count and structure.is_forward:
        raise InputError(
            f"{name} with cv={cv} needs an out-of-fold prediction for every row, which folds in "
            f"time order cannot give. To accept contiguous blocks, give it cv=KFold({cv})."
        )
    seed = getattr(search, "random_state", None)
    seed = int(seed) if isinstance(seed, Integral) else 0
    search.set_params(cv=BoundSplitter(cv, structure, is_classifier(search), seed))


def _preserves_rows(parent: Any, parameter: str, *, allow_subsets: bool) -> bool:
    """Whether the child in `parameter` is fitted on the rows of `parent`, in their order."""
    if hasattr(parent, "cv") and not _is_binding(parent):
        # Successive halving shuffles its subsamples.
        is_ordered_subset = allow_subsets and not hasattr(parent, "min_resources")
        return parameter == "final_estimator" or is_ordered_subset
    return isinstance(parent, _ROW_PRESERVING)
