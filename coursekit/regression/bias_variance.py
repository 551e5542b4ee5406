"""The bias–variance decomposition of the expected test error, for a known true function."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from .._display import Result
from .._errors import InputError, format_values, require_choice, require_count, require_number
from .._estimators import clone_with_seed, require_estimator, resolve_seed
from .._typing import Estimator, FloatArray, MatrixLike, RandomStateLike
from .._validation import check_numeric_vector, check_table, convert_to_pandas, require_same_rows
from . import linear_smoothers as smoothers
from .spline import SmoothingSpline


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Result):
    """The components of the expected squared error, from `bias_variance`.

    Attributes
    ----------
    bias2, variance, noise, total : float or pandas.Series
        The squared bias, the variance, the noise variance and their sum, averaged over the test
        points. With `vary`, each is a Series indexed by the parameter's values.
    table : pandas.DataFrame
        Those four as columns, with one row per value of `vary`, or a single row.
    method : {"exact", "simulation"}
        The method that was used.
    best : object
        The value of `vary` with the lowest total; None without `vary`.

    Examples
    --------
    >>> import coursekit as ck, numpy as np
    >>> result = ck.bias_variance(ck.SmoothingSpline(df=2), np.arange(10), np.sin, noise_sd=1)
    >>> round(result.variance, 3), result.noise, result.method
    (0.2, 1.0, 'exact')
    """

    table: pd.DataFrame
    method: str
    best: Any
    bias2: float | pd.Series
    variance: float | pd.Series
    noise: float | pd.Series
    total: float | pd.Series

    def _build_table(self) -> pd.DataFrame:
        return self.table


def bias_variance(
    estimator: Estimator,
    X: MatrixLike | Callable[[np.random.Generator], MatrixLike],
    truth: Callable[[Any], ArrayLike],
    *,
    noise_sd: float,
    X_test: MatrixLike | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    method: Literal["auto", "exact", "simulation"] = "auto",
    n_repeats: int = 200,
    random_state: RandomStateLike = 0,
    n_jobs: int | None = None,
) -> BiasVariance:
    """Decompose a regressor's expected squared error when y = truth(X) + Gaussian noise.

    Parameters
    ----------
    estimator : regressor
        It is cloned.
    X : array-like of shape (n_samples,) or (n_samples, n_features), or callable
        The fixed training design, or a function `X(rng)` that draws one per repeat.
    truth : callable
        The vectorised true function. It receives a design in its own shape: a DataFrame or Series
        of pandas for those of any library, and an array for a list.
    noise_sd : float
        The standard deviation of the noise.
    X_test : array-like of shape (n_test,) or (n_test, n_features), default=None
        The test points; None means X. Required if X is callable. Unnamed columns are matched by
        position.
    vary : dict, default=None
        One parameter and its values, such as `{"df": [2, 5, 10]}`. All use the same samples.
    method : {"auto", "exact", "simulation"}, default="auto"
        "exact" requires a fixed X and a linear smoother. "auto" is exact when possible.
    n_repeats : int, default=200
        The number of simulated training samples.
    random_state : int, Generator, RandomState or None, default=0
        The seed of the samples. An unseeded estimator gets a different seed in each repeat.
    n_jobs : int, default=None
        The number of workers for simulated fits; −1 means all cores.

    Returns
    -------
    BiasVariance
        `bias2`, `variance`, `noise`, `total`, `table`, `method` and `best`.

    Examples
    --------
    >>> import coursekit as ck, numpy as np
    >>> x, vary = np.linspace(0, 10, 50), {"df": [2, 7, 30]}
    >>> ck.bias_variance(ck.SmoothingSpline(), x, np.sin, noise_sd=1, vary=vary).best
    7
    """
    require_estimator(estimator)
    if is_classifier(estimator):
        raise InputError(f"estimator must be a regressor; got {type(estimator).__name__}.")
    if not callable(truth):
        raise InputError(
            "truth must be the function f in y = f(X) + noise, such as np.sin, and come after X; "
            f"got a {type(truth).__name__}. Observed values of y cannot separate bias from noise."
        )
    noise_sd = require_number(noise_sd, "noise_sd", low=0)
    n_repeats = require_count(n_repeats, "n_repeats", minimum=2)
    rng = np.random.default_rng(resolve_seed(random_state))
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise InputError(f"n_jobs must be a number of cores, or -1 for all; got {n_jobs!r}.")
    if callable(X) and X_test is None:
        raise InputError("X_test is required when X is a function that draws the design; got None.")
    name, values = _parse_vary(estimator, vary)
    models = [_clone_with_param(estimator, name, value) for value in values] or [clone(estimator)]
    method = _resolve_method(method, models, X)

    fixed = None if callable(X) else _evaluate_truth(truth, X)
    test, f_test = fixed if fixed and X_test is None else _evaluate_truth(truth, X_test, "X_test")
    test = _align_columns(fixed[0], test) if fixed else test

    def generate_samples(design_rng: np.random.Generator) -> Iterator[tuple[Any, FloatArray, Any]]:
        for _ in range(n_repeats):
            table, signal = fixed or _evaluate_truth(truth, _draw_design(X, design_rng))
            yield table, signal + rng.normal(0, noise_sd, len(signal)), _align_columns(table, test)

    if fixed and (family := smoothers.make_spline_family(models, fixed[0])):
        batches = smoothers.make_batches(n_repeats, n_columns=len(fixed[1]))
        noise = (rng.normal(0, noise_sd, (len(batch), len(fixed[1]))) for batch in batches)
        simulated_noise = noise if method == "simulation" else None
        means, variance = family.compute_moments(fixed[1], test, noise_sd, simulated_noise)
    elif fixed and method == "exact":
        moments = [smoothers.compute_exact_moments(model, *fixed, test) for model in models]
        means, variance = map(np.array, zip(*moments, strict=True))
        variance = variance * noise_sd**2
    else:
        design_rng, seed_rng = rng.spawn(2)
        means, variance = _simulate_moments(models, generate_samples(design_rng), seed_rng, n_jobs)

    bias2 = ((means - f_test) ** 2).mean(axis=1)
    if method == "simulation":  # Remove the sampling variance of the mean prediction.
        bias2 = np.maximum(bias2 - variance / n_repeats, 0)
    dtype = object if any(value is None for value in values) else None  # Keeps None from being NaN.
    index = pd.Index(values or [type(estimator).__name__], dtype, name=name, tupleize_cols=False)
    total = bias2 + variance + noise_sd**2
    columns = {"bias2": bias2, "variance": variance, "noise": noise_sd**2, "total": total}
    table = pd.DataFrame(columns, index)
    components = {key: column if values else column.item() for key, column in table.items()}
    return BiasVariance(table, method, values[total.argmin()] if values else None, **components)


def _parse_vary(estimator: Estimator, vary: Any) -> tuple[str | None, list[Any]]:
    if vary is None:
        return None, []
    if isinstance(vary, Mapping) and len(vary) == 1:
        [(name, values)] = vary.items()
        require_choice(name, estimator.get_params(), "parameter")
        if np.iterable(values) and not isinstance(values, str) and (values := list(values)):
            return name, [v.item() if isinstance(v, np.generic) else v for v in values]
    raise InputError(f'vary must map one parameter to its values, as {{"df": [2, 5]}}; got {vary}.')


def _clone_with_param(estimator: Any, name: Any, value: Any) -> Any:
    if type(estimator) is SmoothingSpline:  # clone would take as long as a family's arithmetic.
        return SmoothingSpline(value)
    return clone(estimator).set_params(**{name: clone(value, safe=False)})


def _resolve_method(method: str, models: list[Any], X: Any) -> Literal["exact", "simulation"]:
    require_choice(method, ["auto", "exact", "simulation"], "method")
    supports_exact = not callable(X) and all(map(smoothers.is_linear_smoother, models))
    if method == "exact" and not supports_exact:
        raise InputError(
            'method="exact" requires a fixed X and a linear smoother (SmoothingSpline, k-NN, '
            'LinearRegression or Ridge) after unsupervised steps. Use method="simulation".'
        )
    return "exact" if supports_exact and method != "simulation" else "simulation"


def _align_columns(X: Any, X_test: Any) -> Any:
    """Return X_test with the column names of X. Either may have unnamed columns."""
    expected, actual = (list(getattr(t, "columns", range(t.shape[1]))) for t in (X, X_test))
    if expected == actual:
        return X_test
    if len(expected) != len(actual) or list(range(len(actual))) not in (expected, actual):
        raise InputError(
            f"X_test must have the columns of X, {format_values(expected)}; "
            f"got {format_values(actual)}."
        )
    return pd.DataFrame(np.asarray(X_test), columns=expected)


def _draw_design(X: Any, rng: np.random.Generator) -> Any:
    try:
        return X(rng)
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"X(rng) failed: {error}. A function given as X takes a NumPy generator and returns "
            "one training design, as in lambda rng: rng.uniform(0, 10, size=50)."
        ) from error


def _evaluate_truth(truth: Any, X: Any, name: str = "X") -> tuple[Any, FloatArray]:
    """Return X as a table, and the value of `truth` at each row."""
    X = convert_to_pandas(X)
    argument = table = check_table(X, name)
    if isinstance(X, pd.Series):
        argument = table.iloc[:, 0]
    elif isinstance(X, list | tuple | range | np.ndarray):
        argument = np.asarray(table).reshape(np.shape(X))
    try:
        values = truth(argument)
    except (TypeError, ValueError, LookupError, pd.errors.InvalidIndexError) as error:
        raise InputError(
            f"truth({name}) failed: {error!r}. {name} must hold numbers, and truth must be "
            f"vectorised, like np.sin: it got a {type(argument).__name__} of {table.shape[0]} rows."
        ) from error
    values = np.full(table.shape[0], values) if np.isscalar(values) else values
    signal = check_numeric_vector(values, f"truth({name})")
    require_same_rows(**{name: X, f"truth({name})": values})
    return table, signal


def _simulate_moments(
    models: list[Any], samples: Iterable[Any], rng: np.random.Generator, n_jobs: int | None
) -> tuple[FloatArray, FloatArray]:
    """Return the mean predictions (n_models, n_test) and mean variances, by Welford's algorithm."""
    jobs = (delayed(_fit_predict)(models, *sample, int(rng.integers(2**31))) for sample in samples)
    means = sum_of_squares = np.zeros((1, 1))
    for count, predictions in enumerate(Parallel(n_jobs, return_as="generator")(jobs), start=1):
        delta = predictions - means
        means = means + delta / count
        sum_of_squares = sum_of_squares + delta * (predictions - means)
    return means, sum_of_squares.mean(axis=1) / (count - 1)


def _fit_predict(models: list[Any], X: Any, y: FloatArray, X_test: Any, seed: int) -> FloatArray:
    if len(models) > 1 and (family := smoothers.make_spline_family(models, X)):
        return family.compute_moments(y, X_test, noise_sd=0)[0]
    fits = (clone_with_seed(model, seed).fit(X, y) for model in models)
    return np.array([check_numeric_vector(fit.predict(X_test), "The prediction") for fit in fits])
