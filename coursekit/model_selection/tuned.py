"""Select an estimator's hyperparameters by cross-validation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError, require_choice
from .._estimators import clone_with_seed, require_estimator, resolve_seed
from .._losses import LossLike, resolve_loss
from .._typing import CVLike, Estimator, FloatArray, MatrixLike, RandomStateLike
from .._validation import check_table, convert_to_pandas
from .candidates import expand_grid, group_candidates
from .data import ResamplingData, check_data
from .grid_search import cross_validate, refit_candidate, score_out_of_bag
from .nested_search import BindsNestedSearches, infer_row_structure
from .one_standard_error import (
    UnknownOrderError,
    rank_complexities,
    select_by_one_standard_error,
    select_minimum,
)
from .splitters import make_splits
from .submodels.base import Params

type Grid = Mapping[str, Iterable[object]] | Sequence[Mapping[str, Iterable[object]]]


def _make_method_check(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "best_estimator_", self.estimator), method)


class Tuned(BindsNestedSearches, MetaEstimatorMixin, BaseEstimator):
    """An estimator that cross-validates the candidates of a grid, then refits the best.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn regressor, classifier or Pipeline. It is cloned.
    grid : dict, list of dict or callable
        Lists of values by parameter name, as for `GridSearchCV`. A callable takes the
        `ResamplingData` of the fit and returns a dict, whose lists are tuned and whose
        scalars are set.
    cv : int, splitter or list of (train, test) indices, default=10
        An integer gives shuffled folds, stratified for classes, that keep groups whole.
    loss : str or callable, optional
        "squared_error" (default) or "absolute_error" for a regressor. "error_rate" (default),
        "log_loss", "brier" or "auc" (1 − AUC, two classes) for a classifier. Or a function
        of `(y_true, y_pred)` that returns one loss per row.
    rule : {"min", "one_se"}, default="min"
        Select the lowest risk, or the simplest candidate within one standard error of it.
        Ties go to the first candidate.
    simpler : dict, optional
        Which values of a parameter are simpler: "larger", "smaller" or "neither", as in
        `{"epsilon": "larger"}`. The common scikit-learn parameters are known.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the folds, and `cv` and every estimator whose own `random_state` is None.
    n_jobs : int, optional
        The number of folds to run in parallel. It changes no result.

    Attributes
    ----------
    risks_ : DataFrame of shape (n_candidates, n_parameters + 2)
        The parameters in `ParameterGrid` order, `risk` (the mean over the folds) and `se`
        (its standard error; NaN for one fold).
    fold_risks_ : DataFrame of shape (n_candidates, n_folds)
        The risk on each test fold.
    best_params_ : dict
        The selected candidate.
    best_estimator_ : estimator
        That candidate, fitted on all the rows.
    best_index_, min_index_, one_se_index_ : int
        Rows of `risks_`: the selected one, and each rule's choice. `one_se_index_` is None if
        that rule cannot be applied.
    route_ : str
        How work was shared among the candidates, such as "ridge" or "general + k-nn".

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> X, y = [[x] for x in range(20)], range(20)
    >>> tuned = ck.Tuned(KNeighborsRegressor(), {"n_neighbors": [2, 10]}).fit(X, y)
    >>> tuned.best_params_, tuned.route_
    ({'n_neighbors': 2}, 'k-nn')
    """

    def __init__(
        self,
        estimator: Estimator,
        grid: Grid | Callable[[ResamplingData], Mapping[str, object]],
        cv: CVLike = 10,
        *,
        loss: LossLike = None,
        rule: Literal["min", "one_se"] = "min",
        simpler: Mapping[str, Literal["larger", "smaller", "neither"]] | None = None,
        random_state: RandomStateLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.grid = grid
        self.cv = cv
        self.loss = loss
        self.rule = rule
        self.simpler = simpler
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Cross-validate every candidate, select one, and fit it on all the rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The predictors. A Series is one column.
        y : array-like of shape (n_samples,)
            The target.
        groups : array-like of shape (n_samples,), optional
            Rows of one group are never both in training and in test.

        Returns
        -------
        Tuned
            This estimator.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import Ridge
        >>> X, y, groups = [[0], [1], [2], [3]], [0, 1, 2, 3], ["a", "a", "b", "b"]
        >>> ck.Tuned(Ridge(), {"alpha": [9, 1]}, cv=2).fit(X, y, groups).best_params_
        {'alpha': 1}
        """
        require_choice(self.rule, ["min", "one_se"], "rule")
        seed = resolve_seed(self.random_state)
        data = self._split_data(X, y, groups, seed)
        structure = infer_row_structure(self.cv, data.groups, data.splits)
        loss = resolve_loss(self.loss, data.classes)

        fixed_params, grid = self._resolve_grid(data)
        estimator = (
            clone(self.estimator).set_params(**fixed_params) if fixed_params else self.estimator
        )
        candidates = expand_grid(estimator, grid)
        complexities = self._rank_complexities(estimator, candidates, len(data.splits))
        candidate_groups = group_candidates(estimator, candidates, seed)

        # Text labels are fixed-width in `data`; the final model predicts the dtype it was given.
        is_object = data.y.dtype.kind == "U" and np.asarray(y).dtype == object
        y_refit = data.y.astype(object) if is_object else data.y
        rows_are_independent = groups is None and isinstance(self.cv, Integral)
        group, result = candidate_groups[0], None
        is_bagged = len(candidate_groups) == 1 and hasattr(group.model, "fit_candidates")
        if rows_are_independent and is_bagged:
            model = clone_with_seed(estimator, seed, candidates[0])
            result = score_out_of_bag(model, group, replace(data, y=y_refit), loss)
        result = result or cross_validate(candidate_groups, data, structure, loss, self.n_jobs)

        self._select_candidate(candidates, result.fold_risks, complexities)
        self.route_ = result.route
        if result.estimators:
            self.best_estimator_ = result.estimators[self.best_index_]
        else:
            group = next(g for g in candidate_groups if self.best_index_ in g.indices)
            model = clone_with_seed(estimator, seed, self.best_params_)
            self.best_estimator_ = refit_candidate(model, group, data.X, y_refit, structure)
        return self

    def get_grid(self, X: MatrixLike, y: ArrayLike, groups: ArrayLike | None = None) -> Grid:
        """Return the grid that `fit` would search, without fitting the candidates.

        Parameters
        ----------
        X, y, groups
            As for `fit`.

        Returns
        -------
        dict or list of dict
            A grid for `estimator`. The scalars of a callable `grid` become lists of one value.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import Ridge
        >>> tuned = ck.Tuned(Ridge(), lambda data: {"alpha": [1, len(data.y)], "tol": 0.1}, cv=2)
        >>> tuned.get_grid([[0], [1], [2], [3]], [0, 1, 2, 3])
        {'alpha': [1, 4], 'tol': [0.1]}
        """
        data = self._split_data(X, y, groups, resolve_seed(self.random_state))
        fixed_params, grid = self._resolve_grid(data)
        return grid | {name: [v] for name, v in fixed_params.items()} if fixed_params else grid

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict with `best_estimator_`.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            New rows, with the columns of the training X.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted values or labels.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import LogisticRegression
        >>> tuned = ck.Tuned(LogisticRegression(), {"fit_intercept": [True, False]}, cv=2)
        >>> tuned.fit([[-2], [-1], [1], [2]], [0, 0, 1, 1]).predict([[3]])
        array([1])
        """
        return self._get_best_estimator().predict(_convert_table(X))

    @available_if(_make_method_check("predict_proba"))
    def predict_proba(self, X: MatrixLike) -> FloatArray:
        """Predict class probabilities with `best_estimator_`, if it has them.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            New rows, with the columns of the training X.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per label of `classes_`.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import LogisticRegression
        >>> tuned = ck.Tuned(LogisticRegression(), {"fit_intercept": [True, False]}, cv=2)
        >>> tuned.fit([[-2], [-1], [1], [2]], [0, 0, 1, 1]).predict_proba([[0]]).round(2)
        array([[0.5, 0.5]])
        """
        return self._get_best_estimator().predict_proba(_convert_table(X))

    @available_if(_make_method_check("decision_function"))
    def decision_function(self, X: MatrixLike) -> FloatArray:
        """Compute the decision function of `best_estimator_`, if it has one.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            New rows, with the columns of the training X.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a positive value predicts `classes_[1]`.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import LogisticRegression
        >>> tuned = ck.Tuned(LogisticRegression(), {"fit_intercept": [True, False]}, cv=2)
        >>> tuned.fit([[-2], [-1], [1], [2]], [0, 0, 1, 1]).decision_function([[3]]) > 0
        array([ True])
        """
        return self._get_best_estimator().decision_function(_convert_table(X))

    @available_if(_make_method_check("score"))
    def score(self, X: MatrixLike, y: ArrayLike) -> float:
        """Compute the score of `best_estimator_`, whatever `loss` is.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            New rows, with the columns of the training X.
        y : array-like of shape (n_samples,)
            Their targets.

        Returns
        -------
        float
            R² or accuracy. Unlike a risk, higher is better.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import LogisticRegression
        >>> tuned = ck.Tuned(LogisticRegression(), {"fit_intercept": [True, False]}, cv=2)
        >>> tuned.fit([[-2], [-1], [1], [2]], [0, 0, 1, 1]).score([[3], [4]], [1, 0])
        0.5
        """
        return self._get_best_estimator().score(_convert_table(X), y)

    @property
    def model_(self) -> Any:
        """The selected model: the last step of `best_estimator_` if that is a Pipeline."""
        best = self._get_best_estimator()
        return best[-1] if isinstance(best, Pipeline) else best

    @property
    def feature_names_(self) -> list[str]:
        """The names of the columns that `model_` receives."""
        best = self._get_best_estimator()
        if isinstance(best, Pipeline) and len(best) > 1:
            return list(best[:-1].get_feature_names_out())
        default_names = [f"x{index}" for index in range(best.n_features_in_)]
        return list(getattr(best, "feature_names_in_", default_names))

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted class labels, for a classifier."""
        return self._get_best_estimator().classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the training X."""
        return self._get_best_estimator().n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The column names of the training X, if they are all strings."""
        return self._get_best_estimator().feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        require_estimator(self.estimator)
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags.required = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

    def _split_data(self, X: Any, y: Any, groups: Any, seed: int) -> ResamplingData:
        data = check_data(self.estimator, X, y, groups)
        # scikit-learn's conventions, which bootstrap_risk and compare need not follow.
        if isinstance(data.X, np.ndarray) and np.asarray(X).ndim == 1:
            raise InputError(
                f"X must be a table; got a vector of {len(data.y)} values. Reshape your data: "
                "x[:, None]."
            )
        if np.asarray(y).ndim == 2:
            column_or_1d(y, warn=True)
        return replace(data, splits=make_splits(self.cv, data, seed))

    def _resolve_grid(self, data: ResamplingData) -> tuple[Params, Any]:
        """Return the parameters to set and the grid to search."""
        if not callable(self.grid):
            return {}, self.grid
        if not isinstance(params := self.grid(data), Mapping):
            return {}, params
        grid = {name: values for name, values in params.items() if is_list_like(values)}
        return {name: value for name, value in params.items() if name not in grid}, grid

    def _rank_complexities(
        self, estimator: Any, candidates: list[Params], n_folds: int
    ) -> NDArray[Any] | None:
        """Return None if the one-standard-error rule cannot be applied and was not requested."""
        try:
            if n_folds < 2:
                raise UnknownOrderError("rule='one_se' needs two folds or more, and cv gave one.")
            return rank_complexities(estimator, candidates, self.simpler)
        except UnknownOrderError:
            if self.rule == "one_se":
                raise
            return None

    def _select_candidate(
        self, candidates: list[Params], fold_risks: FloatArray, complexities: NDArray[Any] | None
    ) -> None:
        if len(failures := np.argwhere(~np.isfinite(fold_risks))):
            index, fold = failures[0]
            raise InputError(
                f"The risk of {candidates[index]} in fold {fold} is {fold_risks[index, fold]}: "
                "its predictions or its losses are not finite. Remove it from the grid."
            )
        risks, n_folds = fold_risks.mean(axis=1), fold_risks.shape[1]
        se = fold_risks.std(axis=1, ddof=1) / n_folds**0.5 if n_folds > 1 else risks * np.nan
        names = dict.fromkeys(name for candidate in candidates for name in candidate)
        columns = {name: _make_column([c.get(name, np.nan) for c in candidates]) for name in names}
        self.risks_ = pd.DataFrame({**columns, "risk": risks, "se": se})
        self.fold_risks_ = pd.DataFrame(fold_risks, columns=pd.RangeIndex(n_folds, name="fold"))
        self.min_index_ = select_minimum(fold_risks)
        self.one_se_index_: int | None = None
        if complexities is not None:
            self.one_se_index_ = select_by_one_standard_error(fold_risks, se, complexities)
        self.best_index_: int = getattr(self, f"{self.rule}_index_")
        self.best_params_ = candidates[self.best_index_]

    def _get_best_estimator(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_


def _convert_table(X: Any) -> Any:
    """Convert a Series or a DataFrame of any library as `fit` does."""
    X = convert_to_pandas(X)
    return check_table(X) if isinstance(X, pd.Series | pd.DataFrame) else X


def _make_column(values: list[Any]) -> pd.Series:
    # Without dtype=object, pandas would show max_depth=None as NaN, and 3 beside it as 3.0.
    return pd.Series(values, dtype=object if any(value is None for value in values) else None)
