"""Bootstrap estimates of the risk: naive, out-of-bag, .632 and .632+."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from .._display import Result
from .._errors import InputError, require_count
from .._estimators import clone_with_seed, resolve_seed
from .._losses import Loss, LossLike, resolve_loss
from .._typing import Estimator, FloatArray, IndexArray, MatrixLike, RandomStateLike
from .._validation import check_numeric_vector, check_vector, take_rows
from .data import ResamplingData, check_data
from .nested_search import RowStructure, bind_nested_searches


@dataclass(frozen=True, repr=False)
class BootstrapRisk(Result):
    """The result of `bootstrap_risk`: five estimates of one risk.

    Attributes
    ----------
    apparent : float
        The risk of the fit on all rows, on those rows.
    naive : float
        The risk of each resample's fit on all rows, averaged over the resamples.
    oob : float
        Each row's mean loss over the fits that left it out, averaged over the rows.
    b632 : float
        0.368 * apparent + 0.632 * oob.
    b632plus : float
        `b632`, moved towards `oob` according to the relative overfitting rate.
    no_information : float
        The mean loss over all pairs of a true value and a prediction of the fit on all rows.
    n_resamples : int
        The number of resamples.
    n_never_out : int
        The number of rows that were in every resample, and are therefore not part of `oob`.
    n_lost_class : int
        The number of resamples that lacked a class. They are kept.

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> result = ck.bootstrap_risk(KNeighborsClassifier(1), range(20), [0, 1] * 10, n_resamples=9)
    >>> result.apparent, result.no_information
    (0.0, 0.5)
    """

    apparent: float
    naive: float
    oob: float
    b632: float
    b632plus: float
    no_information: float
    n_resamples: int
    n_never_out: int
    n_lost_class: int


def bootstrap_risk(
    estimator: Estimator,
    X: MatrixLike,
    y: ArrayLike,
    *,
    n_resamples: int = 200,
    loss: LossLike = None,
    random_state: RandomStateLike = 0,
    n_jobs: int | None = None,
) -> BootstrapRisk:
    """Estimate the risk by refitting the estimator on bootstrap resamples of the rows.

    Parameters
    ----------
    estimator : estimator
        A regressor or a classifier. It is cloned.
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The predictors.
    y : array-like of shape (n_samples,)
        The target.
    n_resamples : int, default=200
        The number of resamples.
    loss : str or callable, default=None
        As for `Tuned`. By default "squared_error" or "error_rate".
    random_state : int, RandomState, Generator or None, default=0
        Seeds the resamples and every `random_state` that is None in `estimator`. For an integer,
        the resamples are successive calls of `rng.integers(n, size=n)` on
        `np.random.default_rng(random_state)`.
    n_jobs : int, default=None
        The number of worker processes; -1 is one per core.

    Returns
    -------
    BootstrapRisk
        The apparent, naive, out-of-bag, .632 and .632+ estimates.

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.linear_model import LinearRegression
    >>> ozone = ck.datasets.load("la_ozone")
    >>> result = ck.bootstrap_risk(LinearRegression(), ozone.X, ozone.y, n_resamples=20)
    >>> result.apparent < result.b632 < result.oob
    True
    """
    data = check_data(estimator, X, y)
    y_true, resolved_loss = data.y, resolve_loss(loss, data.classes)
    method = resolved_loss.get_response_method(estimator)
    n_rows, n_resamples = len(y_true), require_count(n_resamples, "n_resamples")
    if get_tags(estimator).input_tags.pairwise:
        raise InputError("A precomputed kernel or distance cannot be resampled. Pass the features.")
    rng = np.random.default_rng(resolve_seed(random_state))
    seeds = rng.spawn(1)[0].integers(2**31, size=n_resamples + 1).tolist()

    fitted_output = _fit_and_predict(estimator, seeds[0], data, None, method)
    apparent = _compute_risk(resolved_loss, y_true, fitted_output)
    resamples = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_fit_resample)(estimator, seed, data, rng.integers(n_rows, size=n_rows), method)
        for seed in seeds[1:]
    )
    naive_risks, oob_auc_risks, n_lost_class = [], [], 0
    oob_loss_sums, oob_counts = np.zeros(n_rows), np.zeros(n_rows)
    for output, is_oob, has_lost_class in resamples:
        oob_counts += is_oob
        n_lost_class += has_lost_class
        if loss == "auc":
            naive_risks.append(_compute_risk(resolved_loss, y_true, output))
            if len(np.unique(y_true[is_oob])) == 2:
                oob_auc_risks.append(_compute_risk(resolved_loss, y_true[is_oob], output[is_oob]))
        else:
            losses = _compute_losses(resolved_loss, y_true, output)
            naive_risks.append(float(losses.mean()))
            oob_loss_sums += losses * is_oob
    was_oob = oob_counts > 0
    oob_risks = oob_auc_risks if loss == "auc" else oob_loss_sums[was_oob] / oob_counts[was_oob]
    if not len(oob_risks):
        raise InputError(
            f"None of the n_resamples={n_resamples} resamples left out "
            f"{'both classes' if loss == 'auc' else 'a row'}. Use more rows or more resamples."
        )
    oob = float(np.mean(oob_risks))

    no_information = _compute_no_information_risk(resolved_loss, y_true, fitted_output)
    b632 = 0.368 * apparent + 0.632 * oob
    excess = max(min(oob, no_information) - apparent, 0.0)
    overfitting_rate = excess / (no_information - apparent) if excess else 0.0
    return BootstrapRisk(
        apparent=apparent,
        naive=float(np.mean(naive_risks)),
        oob=oob,
        b632=b632,
        b632plus=b632 + excess * 0.368 * 0.632 * overfitting_rate / (1 - 0.368 * overfitting_rate),
        no_information=no_information,
        n_resamples=n_resamples,
        n_never_out=int(n_rows - was_oob.sum()),
        n_lost_class=n_lost_class,
    )


def _fit_resample(
    estimator: Any, seed: int, data: ResamplingData, rows: IndexArray, method: str
) -> tuple[NDArray[Any], NDArray[np.bool_], bool]:
    """Return the output for every row, the out-of-bag mask, and whether a class is absent."""
    is_oob = np.bincount(rows, minlength=len(rows)) == 0
    if data.classes is None:
        return _fit_and_predict(estimator, seed, data, rows, method), is_oob, False
    is_present = np.isin(data.classes, data.y[rows])
    if is_present.sum() == 1:
        # Many classifiers refuse a single class, and could predict no other.
        output = data.y[rows] if method == "predict" else np.ones((len(rows), 1))
    else:
        output = _fit_and_predict(estimator, seed, data, rows, method)
    if output.ndim == 2 and not is_present.all():
        output = output @ np.eye(len(is_present))[is_present]  # Absent classes have probability 0.
    return output, is_oob, not is_present.all()


def _fit_and_predict(
    estimator: Any, seed: int, data: ResamplingData, rows: IndexArray | None, method: str
) -> NDArray[Any]:
    """Fit on the resample `rows`, or on all rows if None, and call `method` on all rows."""
    model = clone_with_seed(estimator, seed)
    # Copies of a row in different folds of a nested search would favour overfitting candidates.
    bind_nested_searches(model, RowStructure(rows, is_forward=False, is_required=False))
    train = np.arange(len(data.y)) if rows is None else rows
    try:
        output = getattr(model.fit(take_rows(data.X, train), data.y[train]), method)(data.X)
        return check_vector(output, "The prediction") if method == "predict" else output
    except ValueError as error:
        sample = "a resample, which may hold few distinct rows of a rare class or category"
        sample = "the data" if rows is None else sample
        raise InputError(f"{type(estimator).__name__} failed on {sample}: {error}") from error


def _compute_losses(loss: Loss, y_true: NDArray[Any], output: NDArray[Any]) -> FloatArray:
    return check_numeric_vector(loss.compute_row_losses(y_true, output), "The loss")


def _compute_risk(loss: Loss, y_true: NDArray[Any], output: NDArray[Any]) -> float:
    if loss.name == "auc":
        return float(loss.compute_risks(y_true, output[None])[0])
    return float(_compute_losses(loss, y_true, output).mean())


def _compute_no_information_risk(loss: Loss, y_true: NDArray[Any], output: NDArray[Any]) -> float:
    """Average the loss over all n² pairs of a true value and an output, in O(n) memory."""
    n_rows = len(y_true)
    if loss.name == "auc":
        return 0.5
    if loss.name == "squared_error":
        return float(y_true.var() + output.var() + (y_true.mean() - output.mean()) ** 2)
    if loss.name == "absolute_error":
        # Each interval between sorted values counts once for each pair that straddles it.
        values = np.concatenate([y_true, output])
        is_true = np.argsort(values) < n_rows
        true_cdf, output_cdf = np.cumsum([is_true, ~is_true], axis=1)[:, :-1] / n_rows
        return float(np.diff(np.sort(values)) @ (true_cdf + output_cdf - 2 * true_cdf * output_cdf))
    codes, values = pd.factorize(output if loss.classes is None else y_true)
    constants = (values[[code]].repeat(n_rows) for code in range(len(values)))
    pairs = ((y_true, c) if loss.classes is None else (c, output) for c in constants)
    return float(np.bincount(codes) @ [_compute_risk(loss, *pair) for pair in pairs] / n_rows)
