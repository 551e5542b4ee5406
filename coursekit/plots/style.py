"""The look of the course's figures: colours, rcParams, legends and escaped labels."""

from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
lazy from scipy.optimize import isotonic_regression

# Hues from Okabe and Ito's and Paul Tol's palettes for colour-blind readers.
COLORS = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#C4262E",
    "purple": "#AA4499",
    "sky": "#56B4E9",
    "indigo": "#332288",
    "olive": "#999933",
    "wine": "#882255",
    "brown": "#8C510A",
    "teal": "#00463C",
    "grey": "#777777",
    "black": "#000000",
}
_CYCLE = [COLORS[name] for name in ("blue", "orange", "green", "purple", "sky", "red", "indigo")]
_LINESTYLES = ["-", "--", "-.", ":"]

# Methods that share a colour differ in line style, and seldom appear in the same figure.
METHOD_STYLES = {
    "baseline": ("grey", ":"),
    "linear": ("orange", "-"),
    "logistic": ("orange", "-"),
    "quadratic": ("brown", "--"),
    "ridge": ("sky", "-"),
    "lasso": ("wine", "--"),
    "elastic net": ("olive", "-."),
    "pcr": ("brown", ":"),
    "pls": ("indigo", "-."),
    "sparse pls": ("olive", ":"),
    "lda": ("sky", "--"),
    "qda": ("wine", "-."),
    "k-nn": ("purple", "-."),
    "tree": ("teal", "-"),
    "bagging": ("sky", "-."),
    "forest": ("green", "-"),
    "boosting": ("red", "--"),
    "network": ("indigo", ":"),
    "svm": ("blue", "-."),
}


def use_style() -> None:
    """Set the course's Matplotlib style and pandas display options.

    Tables show three decimals, and Jupyter does not typeset `$...$` in them. No other function
    changes global settings.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.use_style()
    """
    settings: dict[Any, Any] = {
        "figure.figsize": (7.5, 4.5),
        "figure.dpi": 90,
        "figure.constrained_layout.use": True,
        "font.size": 12,
        "text.hinting": "no_hinting",  # Hinting takes a tenth of a slider frame's time.
        "axes.titlesize": 13,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=_CYCLE),
        "lines.linewidth": 2.2,
        "legend.frameon": True,  # Without a frame, legend markers look like data.
        "legend.fontsize": 11,
    }
    mpl.rcParams.update(settings)
    pd.set_option("display.precision", 3, "display.html.use_mathjax", False)


def method_style(name: object, position: int = 0) -> dict[str, Any]:
    """Return the colour and line style that a method has throughout the course.

    Parameters
    ----------
    name : object
        A method's name, such as "forest" or "k-NN". Case is ignored.
    position : int, default 0
        Index into the default cycle, used when `name` is not a method of the course.

    Returns
    -------
    dict
        The keywords `color` and `linestyle`, for `Axes.plot`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.plots.method_style("forest")
    {'color': '#009E73', 'linestyle': '-'}
    """
    if known := METHOD_STYLES.get(str(name).casefold()):
        return {"color": COLORS[known[0]], "linestyle": known[1]}
    return {"color": _CYCLE[position % len(_CYCLE)], "linestyle": _LINESTYLES[position % 4]}


def plain(text: object) -> str:
    r"""Escape a label so that Matplotlib neither parses it as a formula nor hides it in a legend.

    Parameters
    ----------
    text : object
        The label, converted with `str`.

    Returns
    -------
    str

    Examples
    --------
    >>> import coursekit as ck
    >>> print(ck.plots.plain("price in $"))
    price in \$
    """
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def figure_legend(figure: Figure, *, ncols: int | None = None) -> Legend:
    """Replace the legends of all panels with one legend below them, without duplicates.

    Parameters
    ----------
    figure : Figure
        A figure with constrained layout, which is the default after `use_style`.
    ncols : int, optional
        Number of columns. By default, up to five.

    Returns
    -------
    Legend

    Examples
    --------
    >>> import coursekit as ck
    >>> import matplotlib.pyplot as plt
    >>> figure, axes = plt.subplots(1, 2, layout="constrained")
    >>> for ax in axes:
    ...     _ = ax.plot([0, 1], label="truth")
    >>> [text.get_text() for text in ck.plots.figure_legend(figure).texts]
    ['truth']
    """
    handles: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    legend = figure.legend(handles.values(), handles, loc="outside lower center", ncols=ncols or 5)
    return enlarge_markers(legend)


def enlarge_markers(legend: Legend) -> Legend:
    """Make the small markers of a dense scatter plot legible in `legend`."""
    for line in legend.get_lines():
        line.set_markersize(max(line.get_markersize(), 7))
    return legend


def label_lines(ax: Axes, lines: Iterable[Line2D] | None = None, *, gap: float = 0.06) -> Axes:
    """Write each line's label to the right of the Axes, in place of a legend.

    Call it once the axis limits are final. A label that had to move away from the end of its line
    is joined to it by a leader line.

    Parameters
    ----------
    ax : Axes
        The Axes that holds the lines.
    lines : iterable of Line2D, optional
        By default, every labelled line of `ax`.
    gap : float, default 0.06
        Minimum distance between labels, as a fraction of the height of `ax`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> import matplotlib.pyplot as plt
    >>> _, ax = plt.subplots()
    >>> _ = ax.plot([0, 1], label="rising")
    >>> ck.plots.label_lines(ax).texts[0].get_text()
    'rising'
    """
    lines = [line for line in lines or ax.get_lines() if not str(line.get_label()).startswith("_")]
    ax.get_ylim()  # Reading the limits applies any pending autoscaling.
    paths = [(line.get_transform() - ax.transAxes).transform(line.get_xydata()) for line in lines]
    ends = np.clip([path[np.nanargmax(path[:, 0]), 1] for path in paths], 0, 1)
    order = np.argsort(ends)
    offsets = min(gap, 1 / max(len(lines), 1)) * np.arange(len(lines))
    # The nearest heights, in least squares, that preserve the order and the minimum distance.
    heights = isotonic_regression(ends[order] - offsets).x
    heights = np.clip(heights, 0, 1 - offsets.max(initial=0)) + offsets
    moved = bool((np.abs(heights - ends[order]) > gap / 4).any())
    for index, height in zip(order, heights, strict=True):
        label, color = str(lines[index].get_label()), lines[index].get_color()
        leader = {"arrowstyle": "-", "color": color, "relpos": (0, 0.5), "patchA": None}
        start, end = (1.07 if moved else 1.01, height), (1, ends[index])
        options: dict[str, Any] = {"va": "center", "arrowprops": leader if moved else None}
        ax.annotate(label, end, start, ax.transAxes, color=color, **options)
    return ax
