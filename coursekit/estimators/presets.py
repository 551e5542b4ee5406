"""The lecture's methods as estimators that preprocess the table and tune themselves."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from sklearn.base import BaseEstimator, clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LassoLars, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from .._errors import InputError, require_choice
from .._losses import LossLike
from .._typing import CVLike
from ..model_selection.data import ResamplingData
from ..model_selection.tuned import Tuned
from . import grids
from .forest import ForestClassifier, ForestRegressor
from .network import NetworkClassifier, NetworkRegressor
from .preprocessing import TabularPreprocessor
from .tree import RegressionTree


class _Preset(NamedTuple):
    pipeline: Pipeline
    grid: Callable[[ResamplingData], grids.Grid] | None = None
    is_default: bool = True


def _make_pipeline(
    model: BaseEstimator, *, for_trees: bool = False, **transformers: BaseEstimator
) -> Pipeline:
    preprocessor = TabularPreprocessor(for_trees=for_trees)
    return Pipeline([("prepare", preprocessor), *transformers.items(), ("model", model)])


_REGRESSORS = {
    "baseline": _Preset(_make_pipeline(DummyRegressor())),
    "linear": _Preset(_make_pipeline(LinearRegression())),
    "quadratic": _Preset(
        _make_pipeline(Ridge(), products=PolynomialFeatures(include_bias=False)),
        grids.make_ridge_grid,
        is_default=False,
    ),
    "ridge": _Preset(_make_pipeline(Ridge()), grids.make_ridge_grid),
    # Least-angle regression is exact where coordinate descent stalls, as on spectra.
    "lasso": _Preset(_make_pipeline(LassoLars(max_iter=5000)), grids.make_lasso_grid),
    "PCR": _Preset(
        _make_pipeline(LinearRegression(), pca=PCA(svd_solver="full")),
        grids.make_pcr_grid,
        is_default=False,
    ),
    "PLS": _Preset(
        _make_pipeline(PLSRegression(scale=False)), grids.make_pls_grid, is_default=False
    ),
    "k-NN": _Preset(_make_pipeline(KNeighborsRegressor()), grids.make_neighbors_grid),
    "tree": _Preset(
        _make_pipeline(RegressionTree(min_samples_leaf=3), for_trees=True), grids.make_tree_grid
    ),
    "network": _Preset(_make_pipeline(NetworkRegressor()), grids.make_network_grid),
    "SVM": _Preset(_make_pipeline(SVR()), grids.make_svm_grid),
    "forest": _Preset(
        _make_pipeline(ForestRegressor(min_samples_split=5), for_trees=True), grids.make_forest_grid
    ),
    "boosting": _Preset(
        _make_pipeline(HistGradientBoostingRegressor(early_stopping=False), for_trees=True),
        grids.make_boosting_grid,
    ),
}
_CLASSIFIERS = {
    "baseline": _Preset(_make_pipeline(DummyClassifier())),
    "logistic": _Preset(
        _make_pipeline(LogisticRegression(max_iter=10_000)), grids.make_logistic_grid
    ),
    "LDA": _Preset(_make_pipeline(LinearDiscriminantAnalysis())),
    "QDA": _Preset(
        _make_pipeline(QuadraticDiscriminantAnalysis(solver="eigen")),
        grids.make_qda_grid,
        is_default=False,
    ),
    "k-NN": _Preset(_make_pipeline(KNeighborsClassifier()), grids.make_neighbors_grid),
    "tree": _Preset(
        _make_pipeline(DecisionTreeClassifier(min_samples_leaf=3), for_trees=True),
        grids.make_tree_grid,
    ),
    "network": _Preset(_make_pipeline(NetworkClassifier()), grids.make_network_grid),
    "SVM": _Preset(_make_pipeline(SVC()), grids.make_svm_grid),
    "forest": _Preset(_make_pipeline(ForestClassifier(), for_trees=True), grids.make_forest_grid),
    "boosting": _Preset(
        _make_pipeline(HistGradientBoostingClassifier(early_stopping=False), for_trees=True),
        grids.make_boosting_grid,
    ),
}
_PRESETS = {"regression": _REGRESSORS, "classification": _CLASSIFIERS}


def lecture_methods(
    task: Literal["regression", "classification"],
    *,
    only: Iterable[str] | None = None,
    cv: CVLike = 5,
    loss: LossLike = None,
) -> dict[str, Tuned | Pipeline]:
    """Return the lecture's methods by name, unfitted and ready for `compare`.

    Parameters
    ----------
    task : {"regression", "classification"}
        The kind of target.
    only : str or iterable of str, optional
        The methods to return, in order. By default: "baseline"; then "linear", "ridge" and
        "lasso", or "logistic" and "LDA"; then "k-NN", "tree", "network", "SVM", "forest" and
        "boosting". "quadratic", "PCR", "PLS" and "QDA" are returned only when named.
    cv : int, splitter or list of (train, test) indices, default=5
        The folds for tuning, as in `Tuned`.
    loss : str or callable, optional
        The loss for tuning, as in `Tuned`. With "log_loss" or "brier" the default methods omit
        the SVM, which has no probabilities.

    Returns
    -------
    dict of str to estimator
        "baseline", "linear" and "LDA" are Pipelines with the steps "prepare" and "model". Each
        other method is a `Tuned` of such a Pipeline, whose grid depends on the training data.

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> methods = ck.lecture_methods("regression", only=["lasso", "network"])
    >>> methods["network"].get_grid(ozone.X, ozone.y)
    {'model__size': [2, 4, 8], 'model__decay': [10.0, 3.0, 1.0, 0.3, 0.1]}
    >>> methods["lasso"].fit(ozone.X, ozone.y).model_.coef_.shape
    (9,)
    """
    require_choice(task, _PRESETS, "task")
    presets = _PRESETS[task]
    unsupported = ["SVM"] if loss in ("log_loss", "brier") else []
    if only is None:
        only = [name for name in presets if presets[name].is_default and name not in unsupported]
    methods: dict[str, Tuned | Pipeline] = {}
    for name in [only] if isinstance(only, str) else only:
        require_choice(name, presets, f"{task} method")
        if name in unsupported:
            raise InputError(
                f"{name!r} gives no probabilities, which {loss=} needs. Remove it from only, or "
                "pass loss='auc'."
            )
        pipeline, grid = clone(presets[name].pipeline), presets[name].grid
        methods[name] = Tuned(pipeline, grid, cv, loss=loss) if grid else pipeline
    return methods
