"""The distribution of each method's results over the splits of a comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._errors import InputError, require_choice
from ..model_selection.comparison_result import Comparison
from ._axes import LOSS_LABELS, Style, assign_styles, get_axes
from .style import plain

_MIN_SPLITS_FOR_BOXES = 10


def risk_boxes(
    comparison: Comparison | pd.DataFrame,
    *,
    measure: str = "risk",
    ax: Axes | None = None,
    paired: bool | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """Draw each method's test results as a box plot or as paired points, and mark the means.

    Parameters
    ----------
    comparison : Comparison or DataFrame of shape (n_splits, n_methods)
        A result of `ck.compare`, or any table of finite numbers.
    measure : str, default "risk"
        For a Comparison, "risk" or "auc". For a DataFrame, the axis label.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    paired : bool, optional
        Draw one point per split, with a line that joins the points of each split, in place of
        boxes. By default, true for fewer than 10 splits.
    order : sequence of str, optional
        The methods to draw, from the top. By default, the best mean comes first for a Comparison,
        and a DataFrame keeps its column order.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> import pandas as pd
    >>> errors = pd.DataFrame({"forest": [0.11, 0.14, 0.12], "tree": [0.15, 0.19, 0.14]})
    >>> ax = ck.plots.risk_boxes(errors, measure="Error rate")
    """
    if isinstance(comparison, Comparison):
        require_choice(measure, ["risk", "auc"], "measure")
        table = comparison.risks if measure == "risk" else comparison.aucs
        if order is None:
            order = list(table.mean().sort_values(ascending=measure == "risk", kind="stable").index)
        label = f"Test {'AUC' if measure == 'auc' else LOSS_LABELS.get(comparison.loss, 'loss')}"
    elif isinstance(comparison, pd.DataFrame) and _is_finite(comparison):
        table, label = comparison, plain(measure)
    else:
        raise InputError(
            "comparison must be the result of ck.compare, or a DataFrame of splits × methods with "
            f"a finite number in every cell; got {type(comparison).__name__}."
        )
    # Colours are assigned before sorting, so that they do not depend on the measure.
    styles = dict(zip(table, assign_styles(table.columns, None), strict=True))
    if order is not None:
        for name in order:
            require_choice(name, table.columns, "method in order")
        table = table[list(order)]
    values, rows = table.to_numpy(dtype=float), np.arange(table.shape[1])
    paired = len(table) < _MIN_SPLITS_FOR_BOXES if paired is None else paired
    ax = get_axes(ax, (7.5, max(1.3 + 0.42 * len(rows), 3.5 * paired)))
    if paired:
        ax.plot(values.T, rows, color="0.65", linewidth=0.9)
    for row, name in enumerate(table):
        color = styles[name]["color"]
        line: Style = {"color": color, "linewidth": 1.5}
        if paired:
            ax.plot(values[:, row], np.full(len(table), row), "o", ms=7, alpha=0.8, color=color)
            continue
        ax.boxplot(
            values[:, row],
            positions=[row],
            widths=0.62,
            orientation="horizontal",
            patch_artist=True,
            boxprops={"facecolor": (color, 0.35), "edgecolor": color, "linewidth": 1.5},
            whiskerprops=line,
            capprops=line,
            medianprops={"color": "black", "linewidth": 2},
            flierprops={"markeredgecolor": color, "markersize": 4},
        )
    ax.plot(values.mean(axis=0), rows, "D", mfc="white", mec="black", ms=6, zorder=3)
    ax.set_yticks(rows, [plain(name) for name in table])
    key = f"{len(table)} split{'s' * (len(table) > 1)}{', one line each' * paired}; ◇ mean"
    ax.set(xlabel=f"{label} ({key})", ylim=(len(rows) - 0.5, -0.5))
    ax.grid(axis="x", alpha=0.3)
    return ax


def _is_finite(table: pd.DataFrame) -> bool:
    numbers = table.select_dtypes("number").to_numpy(float, na_value=np.nan)
    return 0 < int(np.isfinite(numbers).sum()) == table.size
