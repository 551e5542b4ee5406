"""Confusion and cost matrices as annotated grids."""

import numpy as np
from matplotlib.axes import Axes

from .._errors import InputError, require_choice
from ..metrics.confusion import Confusion
from ..metrics.costs import Costs
from ._axes import OneOrNamed, get_axes, set_category_ticks, unpack_results
from .style import plain

_OUTCOMES = [["TP", "FN"], ["FP", "TN"]]
_MAX_ANNOTATED = 15


def confusion(
    results: OneOrNamed[Confusion | Costs], *, ax: Axes | None = None, normalize: bool = False
) -> Axes:
    """Draw a confusion matrix or a cost matrix, with the true classes in rows.

    Parameters
    ----------
    results : Confusion, Costs or dict of them
        The matrices of a dict are drawn side by side, titled with their names. Cells show their
        values for up to 15 classes.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    normalize : bool, default False
        Show each count as a fraction of its true class.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ax = ck.plots.confusion(ck.Confusion(tp=40, fn=10, fp=5, tn=45), normalize=True)
    """
    matrices = unpack_results(results, Confusion | Costs, "ck.Confusion or ck.Costs", ax)
    require_choice(normalize, [False, True], "value of normalize")
    side = min(3 + 0.45 * max(len(matrix.labels) for _, matrix, _ in matrices), 9)
    panel_count = len(matrices)
    ax = get_axes(ax, (panel_count * (side + 0.3), side))
    if panel_count > 1:
        ax.set_axis_off()
    for index, (name, matrix, _) in enumerate(matrices):
        bounds = ((index + 0.26) / panel_count, 0.05, 0.72 / panel_count, 0.9)
        panel = ax.inset_axes(bounds) if panel_count > 1 else ax
        _draw_matrix(panel, matrix, normalize)
        if name is not None:
            panel.set_title(plain(name))
    return ax


def _draw_matrix(ax: Axes, matrix: Confusion | Costs, normalize: bool) -> None:
    is_cost = isinstance(matrix, Costs)
    if normalize and is_cost:
        raise InputError("normalize=True applies to counts. Omit it for a cost matrix.")
    table = matrix.table
    cells = (table.div(table.sum(axis=1), axis=0) if normalize else table).to_numpy()
    vmax = 1 if normalize else np.abs(cells).max() or 1
    cmap, vmin = ("RdBu_r", -vmax) if is_cost else ("Blues", 0)
    edges = np.arange(len(cells) + 1) - 0.5
    ax.pcolormesh(
        edges, edges, cells, cmap=cmap, vmin=vmin, vmax=vmax, ec="0.5", lw=1, clip_on=False
    )
    for (row, column), value in np.ndenumerate(cells) if len(cells) <= _MAX_ANNOTATED else ():
        spec = ".1%" if normalize else ",.0f" if abs(value) >= 1000 else ".4g"
        text = "–" if np.isnan(value) else format(value, spec).replace("-", "−")
        if matrix.pos_label is not None:
            text = f"{_OUTCOMES[row][column]}\n{text}"
        color = "white" if abs(value) > 0.6 * vmax else "black"
        size = "large" if len(cells) <= 4 else "small"
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
    labels = [plain(label) for label in matrix.labels]
    set_category_ticks(ax, labels, max_characters=24)
    ax.set_yticks(range(len(labels)), labels)
    ax.set(xlabel="Predicted class", ylabel="True class", aspect=1, ylim=(edges[-1], edges[0]))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
