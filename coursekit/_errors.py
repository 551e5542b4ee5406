"""The exception for invalid input, and the parameter checks that need no heavy import."""

from collections.abc import Iterable
from difflib import get_close_matches
from math import inf, isfinite
from numbers import Integral, Real


class InputError(ValueError):
    """Invalid input that the caller can correct.

    The message names the parameter, its value and the fix. A notebook shows the message alone;
    `%tb` then prints the traceback.

    Examples
    --------
    >>> import coursekit as ck
    >>> try:
    ...     ck.auc([1, 1, 1], [0.2, 0.5, 0.9])
    ... except ck.InputError as error:
    ...     print(isinstance(error, ValueError))
    True
    """

    def _render_traceback_(self) -> list[str]:
        # IPython's hook for custom tracebacks.
        return [f"\x1b[31mInputError\x1b[0m: {self}"]


def format_values(values: Iterable[object], *, max_items: int = 20) -> str:
    """Join the reprs of `values` for a message, truncated after `max_items`."""
    reprs = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    suffix = f" and {len(reprs) - max_items} more" if len(reprs) > max_items else ""
    return ", ".join(reprs[:max_items]) + suffix


def require_choice(value: object, choices: Iterable[object], name: str) -> None:
    """Raise InputError, suggesting close matches, unless `value` is in `choices`."""
    choices = list(choices)
    if (value is None or isinstance(value, str | Real)) and value in choices:
        return
    by_spelling = {str(choice).casefold(): choice for choice in choices}
    matches = [by_spelling[key] for key in get_close_matches(str(value).casefold(), by_spelling)]
    hint = f" Did you mean {format_values(matches)}?" if 0 < len(matches) < len(choices) else ""
    raise InputError(f"Unknown {name} {value!r}.{hint} Choose from {format_values(choices)}.")


def require_count(value: object, name: str, *, minimum: int = 1) -> int:
    """Return `value` as an int, or raise InputError unless it is an integer >= `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer, {minimum} or more; got {value!r}.")
    return int(value)


def require_number(value: object, name: str, *, low: float = -inf, high: float = inf) -> float:
    """Return `value` as a float, or raise InputError unless it is finite and in [low, high]."""
    if not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}.")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must lie between {low:g} and {high:g}; got {value}.")
    return float(value)
