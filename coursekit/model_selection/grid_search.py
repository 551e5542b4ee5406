"""Compute the risk of every candidate on every split, and refit the selected candidate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from .._errors import InputError, format_values
from .._losses import Loss
from .._typing import FloatArray, Split
from .candidates import is_passthrough
from .data import Fold, ResamplingData
from .nested_search import RowStructure, bind_nested_searches
from .submodels.base import CandidateGroup, copy_table, predict_separately, to_float_array
from .submodels.least_squares import LeastSquaresFolds


class SearchResult(NamedTuple):
    """The risks, candidates × folds. `estimators` are the fits on all the rows, if any exist."""

    fold_risks: FloatArray
    route: str
    estimators: Sequence[Any] = ()


type _Predictions = Iterator[tuple[CandidateGroup, NDArray[Any], str]]
"""Each group, its outputs (candidates × test rows [× classes]) and the route taken."""


def cross_validate(
    groups: list[CandidateGroup],
    data: ResamplingData,
    structure: RowStructure,
    loss: Loss,
    n_jobs: int | None,
) -> SearchResult:
    """Fit every group on each training set, and score it on the test set."""
    original_X = data.X
    if all(group.ignores_feature_names for group in groups):
        data = replace(data, X=data.X if (array := to_float_array(data.X)) is None else array)
    least_squares = LeastSquaresFolds(data) if LeastSquaresFolds.supports(groups, data) else None
    score_split = _GridSearch(groups, data, structure, loss, least_squares).score_split
    indices = range(len(data.splits))
    with _explain_column_errors(original_X):
        if n_jobs is None:
            results = list(map(score_split, indices))
        else:
            results = Parallel(n_jobs)(map(delayed(score_split), indices))
    routes = sorted({route for _, split_routes in results for route in split_routes})
    return SearchResult(np.column_stack([risks for risks, _ in results]), " + ".join(routes))


def score_out_of_bag(
    estimator: Any, group: CandidateGroup, data: ResamplingData, loss: Loss
) -> SearchResult | None:
    """Fit each candidate once. The test sets only partition its losses, for a standard error.

    The transformers see the out-of-bag rows, so `y` is withheld. Return None if they need it.
    """
    try:
        X, model = _fit_transformers(estimator, data.X, None)
    except TypeError, ValueError:
        return None  # Cross-validation reports an error that has another cause.
    with _explain_column_errors(data.X), _wrap_estimator_errors(model):
        models = model.fit_candidates(group.params, X, data.y)
    method = loss.get_response_method(model)
    outputs = np.stack([fitted.predict_out_of_bag(method) for fitted in models])
    risks = [loss.compute_risks(data.y[test], outputs[:, test]) for _, test in data.splits]
    if model is not estimator:
        *transformers, (name, _) = estimator.steps
        models = [copy(estimator).set_params(steps=[*transformers, (name, m)]) for m in models]
    return SearchResult(np.column_stack(risks), "out-of-bag", models)


def refit_candidate(
    estimator: Any, group: CandidateGroup, X: Any, y: NDArray[Any], structure: RowStructure
) -> Any:
    """Fit `estimator`, a member of `group`, with the solver that computed its risks."""
    names = X.columns if isinstance(X, pd.DataFrame) else None
    has_names = names is not None and names.inferred_type == "string" and names.is_unique
    # scikit-learn validates a wide DataFrame more slowly than it fits these models.
    array = to_float_array(X) if has_names and group.ignores_feature_names else None
    table = X if array is None else array
    fit_params = bind_nested_searches(estimator, structure)
    if group.submodel and group.submodel.fit:
        table, model = _fit_transformers(estimator, table, y, **fit_params)
        group.submodel.fit(model, table, y)
    else:
        estimator.fit(table, y, **fit_params)
    if array is not None:
        steps = estimator if type(estimator) is Pipeline else [estimator]
        first_step = next(step for step in steps if not is_passthrough(step))
        first_step.feature_names_in_ = X.columns.to_numpy(dtype=object)
    return estimator


def _fit_transformers(
    estimator: Any, X: Any, y: NDArray[Any] | None, **fit_params: Any
) -> tuple[Any, Any]:
    """Fit all the steps but the last in place. Return the transformed X and the last step."""
    if type(estimator) is not Pipeline:
        return X, estimator
    if len(estimator) > 1:
        transformers = estimator[:-1]
        X = transformers.fit_transform(X, y, **fit_params)
        estimator.steps[:-1] = transformers.steps  # A Pipeline with memory fits clones.
    return X, estimator[-1]


@dataclass(frozen=True)
class _GridSearch:
    """The state that the splits of one cross-validation share."""

    groups: list[CandidateGroup]
    data: ResamplingData
    structure: RowStructure
    loss: Loss
    least_squares: LeastSquaresFolds | None

    def score_split(self, index: int) -> tuple[FloatArray, set[str]]:
        """Return the risk of each candidate on one split, and the routes taken."""
        y_test, routes = self.data.y[self.data.splits[index][1]], set()
        risks = np.empty(sum(len(group.indices) for group in self.groups))
        # The first split validates every candidate's parameters.
        with config_context(skip_parameter_validation=index > 0):
            try:
                for group, outputs, route in self._predict_split(self.data.splits[index]):
                    risks[group.indices] = self.loss.compute_risks(y_test, outputs)
                    routes.add(route)
            except ValueError as error:
                raise InputError(f"In fold {index}: {error}") from error
        return risks, routes

    def _predict_split(self, split: Split) -> _Predictions:
        groups = self.groups
        if self.least_squares:
            results = list(self.least_squares.predict_groups(groups, split))
            yield from ((g, outputs, g.route) for g, outputs in results if outputs is not None)
            groups = [group for group, outputs in results if outputs is None]
        if groups:
            first_step = [*groups[0].transformers, groups[0].model][0]
            is_square = self.data.X.shape[0] == self.data.X.shape[1]
            pairwise = is_square and get_tags(first_step).input_tags.pairwise
            fold = self.data.get_fold(split, pairwise=pairwise)
            yield from self._predict_groups(groups, fold, self.structure.take(split[0]))

    def _predict_groups(
        self, groups: list[CandidateGroup], fold: Fold, structure: RowStructure, depth: int = 0
    ) -> _Predictions:
        """Predict from `fold`, the output of `depth` transformers. Each is fitted once."""
        by_transformer = defaultdict(list)
        for group in groups:
            if depth < len(group.transformers):
                by_transformer[id(group.transformers[depth])].append(group)
            else:
                method = self.loss.get_response_method(group.model)
                yield group, *_predict_group(group, fold, structure, method)
        for members in by_transformer.values():
            transformed = _transform_fold(members[0].transformers[depth], fold, structure)
            yield from self._predict_groups(members, transformed, structure, depth + 1)


def _predict_group(
    group: CandidateGroup, fold: Fold, structure: RowStructure, method: str
) -> tuple[NDArray[Any], str]:
    fit_params = bind_nested_searches(model := deepcopy(group.model), structure)
    with _wrap_estimator_errors(group.model):
        if hasattr(model, "predict_candidates"):
            return np.asarray(model.predict_candidates(group.params, fold, method)), group.route
        if (outputs := group.predict_submodels(fold, method)) is not None:
            return outputs, group.route
        return predict_separately(model, group.params, fold, method, **fit_params), "general"


def _transform_fold(step: Any, fold: Fold, structure: RowStructure) -> Fold:
    fit_params = bind_nested_searches(transformer := deepcopy(step), structure)
    X_train, y_train = copy_table(fold.X_train), fold.y_train
    with _wrap_estimator_errors(step):
        if hasattr(transformer, "fit_transform"):
            X_train = transformer.fit_transform(X_train, y_train, **fit_params)
        else:
            X_train = transformer.fit(X_train, y_train, **fit_params).transform(X_train)
        return Fold(X_train, y_train, transformer.transform(copy_table(fold.X_test)))


@contextmanager
def _wrap_estimator_errors(model: Any) -> Iterator[None]:
    """Name the model that raised a ValueError, since a grid holds many."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{' '.join(repr(model).split())} failed: {error}") from error


@contextmanager
def _explain_column_errors(X: Any) -> Iterator[None]:
    """Name the columns behind an estimator's error about missing values or text."""
    try:
        yield
    except InputError as error:
        frame = pd.DataFrame(None if hasattr(X, "tocsr") else X)
        incomplete = frame.columns[frame.isna().any()]
        text = frame.select_dtypes(exclude=["number", "bool"]).columns
        if "NaN" in str(error) and len(incomplete):
            cause = f"missing values in column {format_values(incomplete)}. Add an imputer"
        elif "string" in str(error) and len(text):
            cause = f"text in column {format_values(text)}. Add a OneHotEncoder"
        else:
            raise
        first_line = str(error).splitlines()[0]
        raise InputError(f"X has {cause} before the model, in a Pipeline.\n{first_line}") from error
