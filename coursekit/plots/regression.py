"""Plots of regression results: bias and variance, penalised criteria and coefficient paths."""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._errors import InputError, require_choice, require_count, require_number
from ..regression.bias_variance import BiasVariance
from ..regression.coefficient_path import CoefficientPath
from ..regression.criteria import Criteria
from . import _axes
from .style import COLORS, label_lines, plain

_DATA_HEIGHT = 0.72  # Fraction of the Axes; the legend takes the rest.
_COMPONENTS = {
    "total": ("test MSE", COLORS["red"], "-"),
    "bias2": ("bias²", COLORS["blue"], "-."),
    "variance": ("variance", COLORS["orange"], (0, (5, 1))),
    "noise": ("noise", COLORS["grey"], "--"),
}
_CRITERIA = {
    "mse": ("Training MSE", COLORS["grey"], "o--"),
    "cp": ("Cp", COLORS["red"], "o-"),
    "aic": ("AIC", COLORS["blue"], "o-"),
    "aicc": ("AICc", COLORS["green"], "D-."),
    "bic": ("BIC", COLORS["orange"], "s--"),
}
_PATH_COLORS = [
    "blue",
    "orange",
    "green",
    "purple",
    "red",
    "indigo",
    "brown",
    "sky",
    "olive",
    "teal",
]


def bias_variance(
    result: _axes.OneOrNamed[BiasVariance],
    *,
    ax: Axes | None = None,
    noise: bool = True,
    group_size: int = 1,
) -> Axes:
    """Draw a bias–variance decomposition, as curves against a parameter or as stacked bars.

    Parameters
    ----------
    result : BiasVariance or dict of BiasVariance
        A result of `ck.bias_variance`. One computed with `vary` gives curves. One without, or a
        dict of them by name, gives one bar per model.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    noise : bool, default True
        Bars only. False omits the noise, which all models share, so that small differences are
        visible on an axis that starts at zero.
    group_size : int, default 1
        Bars only. Leave a space after every `group_size` bars.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> import numpy as np
    >>> x, vary = np.linspace(0, 6, 40), {"df": range(2, 15)}
    >>> result = ck.bias_variance(ck.SmoothingSpline(), x, np.sin, noise_sd=1, vary=vary)
    >>> ax = ck.plots.bias_variance(result)
    """
    if isinstance(result, BiasVariance) and result.table.index.name is not None:
        return _draw_component_curves(_axes.get_axes(ax), result.table)
    results = list(result.values()) if isinstance(result, Mapping) else [result]
    if not results or not all(isinstance(r, BiasVariance) and len(r.table) == 1 for r in results):
        raise InputError(
            "result must be a result of ck.bias_variance, or a non-empty dict of results computed "
            f"without vary; got {type(result).__name__}."
        )
    table = pd.concat([r.table for r in results])
    ax = _axes.get_axes(ax, (7.5, 1.4 + 0.5 * len(table)))
    rows, totals = np.arange(len(table)), np.zeros(len(table))
    y = rows + 0.5 * (rows // require_count(group_size, "group_size"))
    for column in ["noise"] * noise + ["bias2", "variance"]:
        label, color, _ = _COMPONENTS[column]
        bars = ax.barh(y, table[column], 0.9, totals, label=label, color=color, ec="white")
        totals = totals + table[column].to_numpy()
    ax.bar_label(bars, [f"{total:#.3g}".rstrip(".") for total in totals], padding=4)
    ax.set_yticks(y, map(plain, result if isinstance(result, Mapping) else table.index))
    ax.set_xlabel("Expected test MSE" if noise else "Bias² + variance (expected test MSE − noise)")
    ax.set(xlim=(0, 1.12 * totals.max() or 1), ylim=(y[-1] + 0.7, -0.7))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, frameon=False)
    return ax


def _draw_component_curves(ax: Axes, table: pd.DataFrame) -> Axes:
    name = str(table.index.name).rpartition("__")[2]
    xlabel = "Degrees of freedom" if name == "df" else plain(name)
    x = _axes.set_parameter_axis(ax, table.index, xlabel)
    table, x = table.iloc[np.argsort(x)], np.sort(x)
    for column, (label, color, ls) in _COMPONENTS.items():
        ax.plot(x, table[column], label=label, color=color, ls=ls, marker="o" * (len(x) < 8))
    best = table["total"].argmin()
    label = f"minimum at {_axes.format_value(table.index[best])}"
    ax.axvline(x[best], ymax=_DATA_HEIGHT, label=label, color="black", ls=":", lw=1.5)
    ax.set(
        ylabel="Expected squared error", ylim=(0, 1.03 * table["total"].max() / _DATA_HEIGHT or 1)
    )
    ax.legend(loc="upper center", ncols=2, columnspacing=0.6, handlelength=1.5, borderaxespad=0)
    return ax


def criteria(
    result: Criteria,
    *,
    show: str | Iterable[str] = ("mse", "cp"),
    ax: Axes | None = None,
    max_difference: float = 30,
) -> Axes:
    """Draw model selection criteria against the model, and circle each minimum.

    Parameters
    ----------
    result : Criteria
        A result of `ck.criteria`. Numeric model names give a numeric axis.
    show : str or iterable of str, default ("mse", "cp")
        Either among "mse" and "cp", or among "aic", "aicc" and "bic". Each of the last three is
        drawn as its difference from its own minimum, since only differences have a meaning.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    max_difference : float, default 30
        The largest difference on the y axis. An arrowhead at the top stands for a larger one.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 30)
    >>> designs = {degree: np.vander(x, degree + 1)[:, :-1] for degree in range(1, 6)}
    >>> ax = ck.plots.criteria(ck.criteria(designs, np.abs(x)), show=["aic", "bic"])
    """
    _axes.require_type(result, Criteria, "result must be the result of ck.criteria")
    keys = list(show) if np.iterable(show) and not isinstance(show, str) else [str(show)]
    for key in keys:
        require_choice(key, _CRITERIA, "criterion")
    if len({key in ("mse", "cp") for key in keys}) != 1:
        raise InputError(
            f"show takes 'mse' and 'cp', or else 'aic', 'aicc' and 'bic'; got {keys}. The two "
            "groups have different units: draw each on its own Axes."
        )
    relative, limit = keys[0] not in ("mse", "cp"), require_number(max_difference, "max_difference")
    ax = _axes.get_axes(ax)
    ax.set_ylabel("Difference from the minimum" if relative else "Mean squared error")
    x = _axes.set_parameter_axis(ax, result.table.index, "Model")
    table, x = result.table.iloc[np.argsort(x)], np.sort(x)
    for index, key in enumerate(keys):
        (label, color, line_format), values = _CRITERIA[key], table[key]
        values = values - values.min() if relative else values
        if (best := result.best.get(key)) is not None:
            # Circles of different sizes stay distinct when the minima coincide.
            row, size = list(table.index).index(best), 13 + 5 * index
            ax.plot(x[row], values.iloc[row], "o", ms=size, mfc="none", mew=2, color=color)
            label += f", minimum at {plain(best)}"
        elif key in result.best:
            label += ", undefined"
        ax.plot(x, values, line_format, color=color, label=label)
        if relative and len(clipped := x[(values > limit) & np.isfinite(values)]):
            y = np.full(len(clipped), limit)
            ax.plot(clipped, y, ls="", marker=10, ms=9, color=color)
            ax.set(
                ylim=(-0.07 * limit, 1.04 * limit),
                ylabel=f"Difference from minimum (▲ > {limit:g})",
            )
    ax.legend()
    return ax


def coefficient_path(
    path: CoefficientPath,
    *,
    ax: Axes | None = None,
    kind: Literal["lines", "heatmap"] = "lines",
    max_labels: int = 10,
) -> Axes:
    """Draw the standardised coefficients, from the strongest penalty to the weakest.

    Parameters
    ----------
    path : CoefficientPath
        A result of `ck.coefficient_path`.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    kind : {"lines", "heatmap"}, default "lines"
        A heat map suits many ordered features, such as a spectrum. It has one row per feature,
        and divides the coefficients of each penalty by their largest absolute value.
    max_labels : int, default 10
        The number of lines that are named: those that end largest. The others are grey.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> ax = ck.plots.coefficient_path(ck.coefficient_path(ozone.X, ozone.y, penalty="lasso"))
    """
    _axes.require_type(path, CoefficientPath, "path must be the result of ck.coefficient_path")
    require_choice(kind, ["lines", "heatmap"], "kind")
    ax = _axes.get_axes(ax)
    values, names = path.standardized.to_numpy().T, [plain(name) for name in path.standardized]
    xlabel = f"{path.penalty.capitalize()} penalty λ, from strong to weak"
    ax.set(xscale="log", xlabel=xlabel, xmargin=0, xinverted=True)
    if kind == "heatmap":
        scaled = values / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
        style: _axes.Style = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "rasterized": True}
        log_lambdas = np.log(path.lambdas)
        edges = np.interp(
            np.arange(len(log_lambdas) + 1) - 0.5, range(len(log_lambdas)), log_lambdas
        )
        mesh = ax.pcolormesh(np.exp(edges), np.arange(len(names) + 1) - 0.5, scaled, **style)
        ax.figure.colorbar(mesh, ax=ax, label="Coefficient / largest at this λ")
        _axes.set_sparse_ticks(ax.yaxis, names, "Feature")
        return ax
    order = np.argsort(-np.abs(values[:, -1]), kind="stable")
    named, others = np.split(order, [require_count(max_labels, "max_labels")])
    lines = ax.plot(path.lambdas, values[others].T, color="0.75", linewidth=0.7)
    if lines:
        ax.legend(lines[:1], [f"{len(lines)} other feature{'s' * (len(lines) > 1)}"], loc=2)
    ax.axhline(0, color=COLORS["grey"], linewidth=0.8)
    # Column order gives a feature the same colour in all panels that name the same features.
    for index, column in enumerate(np.sort(named)):
        style = {"color": COLORS[_PATH_COLORS[index % 10]], "ls": ["-", "--", "-."][index % 3]}
        marker = "o" * (len(path.lambdas) == 1)
        ax.plot(path.lambdas, values[column], label=names[column], marker=marker, **style)
    ax.set_ylabel("Coefficient" if (path.scales == 1).all() else "Standardised coefficient")
    return label_lines(ax, ax.get_lines()[-len(named) :])
