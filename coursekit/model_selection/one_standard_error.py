"""The selection rules: the minimum risk, and the one-standard-error rule."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError, require_choice
from .._typing import FloatArray

# Risks closer than this, relative to their size, differ only by rounding.
TIE_TOLERANCE = 1e-12

_LARGER_IS_SIMPLER = {
    *("alpha", "ccp_alpha", "l2_regularization", "min_impurity_decrease", "min_samples_leaf"),
    *("min_samples_split", "min_weight_fraction_leaf", "n_neighbors", "reg_param", "shrinkage"),
}
_SMALLER_IS_SIMPLER = {
    *("C", "degree", "df", "gamma", "hidden_layer_sizes", "learning_rate", "max_depth"),
    *("max_features", "max_iter", "max_leaf_nodes", "n_components", "n_estimators"),
    *("n_features_to_select", "n_knots", "n_nonzero_coefs"),
}
_DIRECTIONS = dict.fromkeys(_LARGER_IS_SIMPLER, "larger") | dict.fromkeys(
    _SMALLER_IS_SIMPLER, "smaller"
)
# Names whose meaning depends on the class, such as a quantile or a significance level `alpha`.
_DIRECTIONS_BY_CLASS = {
    ("SelectKBest", "k"): "smaller",
    ("SelectPercentile", "percentile"): "smaller",
    ("GradientBoostingRegressor", "alpha"): None,
    **{(name, "alpha"): "smaller" for name in ("SelectFpr", "SelectFdr", "SelectFwe")},
    **{(f"Network{task}", "size"): "smaller" for task in ("Classifier", "Regressor")},
    **{(f"Network{task}", "decay"): "larger" for task in ("Classifier", "Regressor")},
}
_NONE_IS_UNLIMITED = {"max_depth", "max_leaf_nodes", "n_components"}


class UnknownOrderError(InputError):
    """The one-standard-error rule cannot be applied to a grid."""


def select_minimum(fold_risks: FloatArray, mask: NDArray[np.bool_] | bool = True) -> int:
    """Return the index of the first candidate in `mask` whose mean risk is the minimum."""
    risks = np.where(mask, fold_risks.mean(axis=1), np.inf)
    tolerance = TIE_TOLERANCE * np.abs(fold_risks[risks.argmin()]).mean()
    return int((risks <= risks.min() + tolerance).argmax())


def select_by_one_standard_error(
    fold_risks: FloatArray, standard_errors: FloatArray, complexities: NDArray[Any]
) -> int:
    """Return the simplest candidate near the minimum and in no parameter more complex than it."""
    risks, best = fold_risks.mean(axis=1), select_minimum(fold_risks)
    tolerance = TIE_TOLERANCE * np.abs(fold_risks[best]).mean()
    is_eligible = risks <= risks[best] + standard_errors[best] + tolerance
    is_eligible &= (complexities <= complexities[best]).all(axis=1)
    totals = complexities.sum(axis=1)
    return select_minimum(fold_risks, is_eligible & (totals == totals[is_eligible].min()))


def rank_complexities(
    estimator: Any, candidates: list[dict[str, Any]], simpler: Mapping[str, str] | None
) -> NDArray[Any]:
    """Return ranks that grow with complexity: candidates × parameters.

    An unordered parameter gives two opposite columns, so that no value is simpler than another.
    """
    names = sorted({name for candidate in candidates for name in candidate})
    if not isinstance(simpler := simpler or {}, Mapping):
        raise InputError(
            f"simpler must be a dict such as {{{names[0]!r}: 'larger'}}; got {simpler!r}."
        )
    for name, choice in simpler.items():
        require_choice(name, names, "parameter in simpler")
        require_choice(choice, ["larger", "smaller", "neither"], "direction in simpler")
    defaults = estimator.get_params()
    columns: list[NDArray[Any]] = [np.zeros(len(candidates))]
    for name in names:
        step_name, _, parameter = name.rpartition("__")
        values = [candidate.get(name, defaults.get(name)) for candidate in candidates]
        codes = np.unique([repr(value) for value in values], return_inverse=True)[1]
        key = type(defaults.get(step_name, estimator)).__name__, parameter
        direction = simpler.get(name) or _DIRECTIONS_BY_CLASS.get(key, _DIRECTIONS.get(parameter))
        if direction == "neither" or not codes.any():
            columns += [codes, -codes]
            continue
        magnitudes = [_get_magnitude(parameter, value) for value in values]
        if direction is None or None in magnitudes:
            choices = "'neither'" if None in magnitudes else "'larger', 'smaller' or 'neither'"
            raise UnknownOrderError(
                f"The one-standard-error rule cannot tell which values of {name!r} are simpler. "
                f"Pass simpler={{{name!r}: ...}} with {choices}; 'neither' keeps the value that "
                "has the lowest risk."
            )
        ranks = np.unique(np.array(magnitudes, dtype=float), return_inverse=True)[1]
        columns.append(ranks if direction == "smaller" else -ranks)
    return np.column_stack(columns)


def _get_magnitude(parameter: str, value: Any) -> float | None:
    if value is None and parameter in _NONE_IS_UNLIMITED:
        return np.inf
    if parameter == "hidden_layer_sizes":
        return float(np.sum(value))
    return float(value) if isinstance(value, Real) else None
