"""Validation, seeding and cloning of the estimators that users pass."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from ._errors import InputError
from ._typing import RandomStateLike

MAX_SEED = 2**32 - 1


def require_estimator(estimator: object, name: str = "estimator") -> None:
    """Raise InputError unless `estimator` is an instance with scikit-learn's estimator API."""
    if isinstance(estimator, type):
        raise InputError(f"{name} is a class. Pass an instance: {estimator.__name__}().")
    # An unfitted stacking estimator hides predict, which its class has.
    methods = ("fit", "predict", "get_params")
    if not all(hasattr(estimator, name) or hasattr(type(estimator), name) for name in methods):
        raise InputError(
            f"{name} must be a scikit-learn estimator, with fit and predict; "
            f"got a {type(estimator).__name__}. The estimator comes before the data."
        )


def resolve_seed(random_state: RandomStateLike) -> int:
    """Return an integer as is, or draw a seed from a generator (NumPy's global one for None)."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    is_integer = isinstance(random_state, Integral) and not isinstance(random_state, bool)
    if not is_integer or not 0 <= random_state <= MAX_SEED:
        raise InputError(
            f"random_state must be an integer from 0 to {MAX_SEED}, None, a RandomState or a "
            f"Generator; got {random_state!r}."
        )
    return int(random_state)


def clone_with_seed(estimator: Any, seed: int, params: Mapping[str, Any] | None = None) -> Any:
    """Clone `estimator`, set `params`, then set each unset `random_state`, at any depth."""
    model = clone(estimator)
    if params:
        model.set_params(**clone(dict(params), safe=False))
    unset = {
        name: int(seed)
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return model.set_params(**unset)
