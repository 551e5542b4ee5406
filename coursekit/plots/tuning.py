"""Cross-validated risk against one or two hyperparameters."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from .._errors import InputError, format_values
from ..model_selection.tuned import Tuned
from . import _axes
from ._axes import draw_point, factorize_levels, format_levels, format_value
from .style import COLORS, method_style, plain


def risk_curve(tuned: Tuned, *, ax: Axes | None = None) -> Axes:
    """Draw the validation curve: cross-validated risk ± one standard error (SE).

    The x axis is the hyperparameter with the most values, and each setting of the others has its
    own curve. The minimum, the line one SE above it and the choice of the one-SE rule are marked.

    Parameters
    ----------
    tuned : Tuned
        A fitted `ck.Tuned`.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.linear_model import Ridge
    >>> ozone = ck.datasets.load("la_ozone")
    >>> tuned = ck.Tuned(Ridge(), {"alpha": [1, 100, 10_000]}).fit(ozone.X, ozone.y)
    >>> ax = ck.plots.risk_curve(tuned)
    """
    (name, *other_names), table = _get_varying_parameters(tuned), tuned.risks_
    ax = _axes.get_axes(ax)
    x = _axes.set_parameter_axis(ax, table[name], _format_parameter(name))
    risks, errors = table["risk"].to_numpy(), table["se"].fillna(0).to_numpy()
    settings = pd.Series("", table.index)
    for other in other_names:
        settings += [f", {_format_parameter(other)} = {v}" for v in format_levels(table[other])]
    for index, setting in enumerate(settings.unique()):
        rows = np.flatnonzero(settings == setting)
        rows = rows[np.argsort(x[rows])]
        style = method_style(None, index)
        style.update(marker="." * (len(rows) <= 30), elinewidth=0.8)
        label = f"{setting.removeprefix(', ') or 'cross-validation'} ± 1 SE"
        ax.errorbar(x[rows], risks[rows], errors[rows], label=label, **style)
    best, one_se, levels = tuned.min_index_, tuned.one_se_index_, format_levels(table[name])
    draw_point(ax, x[best], risks[best], COLORS["red"], f"minimum at {levels[best]}")
    if one_se is not None:
        style = {"marker": "s", "ms": 13, "mec": "black", "mfc": "none", "mew": 1.8}
        label = f"one-SE choice at {levels[one_se]}"
        draw_point(ax, x[one_se], risks[one_se], "black", label, **style)
        ax.axhline(risks[best] + errors[best], label="minimum + 1 SE", **_axes.REFERENCE_STYLE)
    ax.set_ylabel(_format_risk_label(tuned))
    if other_names:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    else:
        # loc="best" ignores error bars, so the legend gets an empty strip above the data.
        low, high = ax.get_ylim()
        column_count = 2 if ax.bbox.width > 5 * ax.figure.dpi else 1
        ax.set_ylim(low, high + 0.44 / column_count * (high - low))
        ax.legend(loc="upper center", ncols=column_count, borderaxespad=0, columnspacing=1)
    return ax


def risk_map(tuned: Tuned, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated risk of two hyperparameters as a heat map, and outline the choice.

    Parameters
    ----------
    tuned : Tuned
        A fitted `ck.Tuned` in which exactly two hyperparameters vary. Cells show their values
        for grids of up to 12 × 15.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> ozone = ck.datasets.load("la_ozone")
    >>> tuned = ck.Tuned(KNeighborsRegressor(), {"n_neighbors": [1, 5, 25], "p": [1, 2]}, cv=3)
    >>> ax = ck.plots.risk_map(tuned.fit(ozone.X, ozone.y))
    """
    names, table = _get_varying_parameters(tuned), tuned.risks_
    if len(names) != 2:
        raise InputError(
            f"risk_map needs two parameters that vary, and this grid has {len(names)}: "
            f"{format_values(names)}. Use risk_curve."
        )
    ax = _axes.get_axes(ax)
    (columns, x_labels), (rows, y_labels) = (factorize_levels(table[name]) for name in names)
    risks = np.full((len(y_labels), len(x_labels)), np.nan)
    risks[rows, columns] = table["risk"]
    image = ax.imshow(risks, cmap="viridis_r", origin="lower", aspect="auto")
    if len(x_labels) <= 12 and len(y_labels) <= 15:
        size = 11 if len(x_labels) <= 8 else 8
        for x, y, risk in zip(columns, rows, table["risk"], strict=True):
            color = (
                "white" if risk > table["risk"].min() + 0.45 * np.ptp(table["risk"]) else "black"
            )
            ax.text(x, y, format_value(risk), ha="center", va="center", color=color, size=size)
    corner = (columns[tuned.best_index_] - 0.5, rows[tuned.best_index_] - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec=COLORS["red"], lw=3, clip_on=False))
    _axes.set_sparse_ticks(ax.xaxis, x_labels, _format_parameter(names[0]))
    _axes.set_sparse_ticks(ax.yaxis, y_labels, _format_parameter(names[1]))
    ax.set_title("outline: selected", loc="right", color=COLORS["red"], size="small")
    ax.figure.colorbar(image, ax=ax, label=_format_risk_label(tuned))
    return ax


def _get_varying_parameters(tuned: Tuned) -> list[str]:
    """Return the names of the parameters that vary, the one with the most values first."""
    if not isinstance(tuned, Tuned) or not hasattr(tuned, "risks_"):
        raise InputError("tuned must be a fitted Tuned, as in ck.Tuned(estimator, grid).fit(X, y).")
    table = tuned.risks_
    counts = {name: len(factorize_levels(table[name])[1]) for name in table.columns[:-2]}
    names = sorted(counts, key=lambda name: -counts[name])
    return [name for name in names if counts[name] > 1] or names[:1]


def _format_parameter(name: str) -> str:
    return plain(name.rpartition("__")[2])


def _format_risk_label(tuned: Tuned) -> str:
    default = "error_rate" if hasattr(tuned, "classes_") else "squared_error"
    return f"Cross-validated {_axes.LOSS_LABELS.get(str(tuned.loss or default), 'risk')}"
