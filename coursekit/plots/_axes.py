"""Shared drawing steps: result validation, styles, decimation, markers and axis scales."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError
from .style import COLORS, METHOD_STYLES, method_style, plain

type OneOrNamed[T] = T | Mapping[Any, T]
type Style = dict[str, Any]

REFERENCE_STYLE: Style = {"color": COLORS["grey"], "ls": ":", "lw": 1.5, "zorder": 1}
# Wide and pale, so that it stays visible under a curve that coincides with it.
UNDERLAY_STYLE: Style = {"color": "0.8", "ls": "-", "lw": 6.5, "zorder": 1}
UNIT_LIMITS = (-0.02, 1.02)
LOSS_LABELS = {
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "error_rate": "error rate",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "1 − AUC",
}
# About one bin per pixel, and finer ones near the left edge, where readers zoom in.
BIN_EDGES = np.union1d(np.linspace(0, 1, 1001), np.geomspace(1e-7, 1e-2, 100))


def get_axes(ax: Axes | None, figsize: tuple[float, float] | None = None) -> Axes:
    """Return `ax`, or the Axes of a new figure if it is None."""
    if ax is None:
        return plt.subplots(figsize=figsize, layout="constrained")[1]
    require_type(ax, Axes, "ax must be one Matplotlib Axes")
    return ax


def require_type(value: object, expected_type: Any, requirement: str) -> None:
    if not isinstance(value, expected_type):
        raise InputError(f"{requirement}; got {type(value).__name__}.")


def assign_styles(names: Collection[Any], ax: Axes | None) -> list[Style]:
    """Give each known method its own style, and any other name a colour not yet on `ax`."""
    used = [line.get_color() for line in ax.get_lines()] if isinstance(ax, Axes) else []
    used += [method_style(name)["color"] for name in names if str(name).casefold() in METHOD_STYLES]
    styles = []
    for index, name in enumerate(names):
        candidates = [method_style(name, index + shift) for shift in range(len(COLORS))]
        styles.append(next((c for c in candidates if c["color"] not in used), candidates[0]))
        used.append(styles[-1]["color"])
    return styles


def unpack_results(
    results: object, expected_type: Any, producer: str, ax: Axes | None
) -> list[tuple[Any, Any, Style]]:
    """Return (name, result, style) for each model. A single result has the name None."""
    named = dict(results) if isinstance(results, Mapping) else {None: results}
    requirement = f"results must be a result of {producer}, or a non-empty dict of them"
    for result in named.values() or [results]:
        require_type(result, expected_type, requirement)
    return list(zip(named, named.values(), assign_styles(named, ax), strict=True))


def format_label(name: object, detail: str = "") -> str:
    if name is None:
        return detail or "model"
    return f"{plain(name)} ({detail})" if detail else plain(name)


def format_levels(values: Collection[Any]) -> list[str]:
    """Format values with the fewest digits, at least three, that keep distinct ones distinct."""
    labels = [[format_value(value, digits) for value in values] for digits in range(3, 13)]
    return max(labels, key=lambda candidate: len(set(candidate)))


def format_value(value: object, digits: int = 3) -> str:
    if not isinstance(value, Real) or isinstance(value, bool):
        return plain(value)
    spec = ".0f" if 10 ** (digits - 1) <= abs(float(value)) < 1e6 else f".{digits}g"
    return format(float(value), spec).replace("nan", "not set")


def decimate_points(x: NDArray[Any], *ys: NDArray[Any]) -> Any:
    """Index the first, last, lowest and highest point in each bin of a non-decreasing `x`."""
    if len(x) <= 2 * len(BIN_EDGES):
        return slice(None)
    edges = np.unique(np.append(x.searchsorted(x[0] + BIN_EDGES * (x[-1] - x[0])), len(x)))
    indices = [edges[:-1], edges[1:] - 1]
    for y in ys:
        bins = np.split(y, edges[1:-1])
        indices += [edges[:-1] + [find(part) for part in bins] for find in (np.argmin, np.argmax)]
    return np.unique(np.concatenate(indices))


def draw_curve(ax: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    indices = decimate_points(x, y)
    ax.plot(x[indices], y[indices], **style)


def draw_reference(ax: Axes, x: list[float], y: list[float], label: str, **style: Any) -> None:
    """Draw a reference line, and its legend entry, once however many calls share `ax`."""
    existing = [line for line in ax.get_lines() if line.get_gid() == label]
    if not any(np.array_equal(line.get_xydata(), np.column_stack([x, y])) for line in existing):
        ax.plot(x, y, gid=label, label=None if existing else label, **REFERENCE_STYLE | style)


def draw_point(ax: Axes, x: float, y: float, color: str, label: str, **style: Any) -> None:
    defaults: Style = {"marker": "o", "ms": 10, "mec": "white", "zorder": 4, "clip_on": False}
    ax.plot([x], [y], linestyle="none", color=color, label=label, **defaults | style)


def set_integer_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def factorize_levels(values: pd.Series | pd.Index) -> tuple[NDArray[np.intp], list[str]]:
    """Return each value's index among the distinct values, and their labels. Numbers are sorted."""
    if values.dtype.kind in "iuf":
        codes, levels = pd.factorize(values, sort=True, use_na_sentinel=False)
        return codes, format_levels(levels)
    codes, labels = pd.factorize(pd.Index(format_levels(values)))
    return codes, list(labels)


def set_parameter_axis(ax: Axes, values: pd.Series | pd.Index, label: str) -> NDArray[Any]:
    """Set a categorical, linear or log x axis for `values`, and return their coordinates."""
    ax.set_xlabel(label)
    if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        codes, labels = factorize_levels(values)
        set_category_ticks(ax, labels, max_characters=45)
        return codes
    positive = np.unique(values[values > 0])
    steps, log_steps = np.diff(positive), np.diff(np.log(positive))
    # The scale is logarithmic if that spaces the values more evenly.
    if len(steps) > 1 and log_steps.max() / log_steps.sum() < steps.max() / steps.sum():
        ax.set_xlabel(f"{label} (log scale)")
        if values.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.4)
        if values.max() < 500 * values.min():
            ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
        ax.xaxis.set_minor_locator(NullLocator())
    elif values.dtype.kind != "f":
        set_integer_ticks(ax)
    return values.to_numpy()


def set_category_ticks(ax: Axes, labels: list[str], *, max_characters: int) -> None:
    """Put `labels` at x = 0, 1, ..., rotated if they need more than `max_characters`."""
    rotated: Style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(labels) * max(map(len, labels)) > max_characters
    ax.set_xticks(range(len(labels)), labels, **rotated if crowded else {})


def label_axes(ax: Axes, xlabel: str, ylabel: str, legend_location: Any) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.legend(loc=legend_location)
    return ax


def set_sparse_ticks(axis: Axis, labels: list[str], axis_label: str) -> None:
    """Put at most ten evenly spaced `labels` at their indices."""
    step = -(-len(labels) // 10)
    axis.set_ticks(range(0, len(labels), step), labels[::step])
    axis.set_label_text(axis_label)
