"""Plots in ROC space: curves and points, their mean over folds, and their convex hull."""

import numpy as np
from matplotlib.axes import Axes

from .._errors import InputError
from ..metrics.confusion import Confusion, get_roc_point
from ..metrics.costs import Costs
from ..metrics.ranking import Ranking
from ..metrics.roc_average import AverageRoc
from ..metrics.roc_hull import Hull, Mix, convex_hull
from . import _axes
from ._axes import OneOrNamed, draw_curve, draw_point, format_label
from .style import COLORS

_FIGSIZE = (5.6, 5.4)
_MARKERS = "osD^vPX"


def roc(
    results: OneOrNamed[Ranking | Confusion],
    *,
    ax: Axes | None = None,
    threshold: float | None = None,
) -> Axes:
    """Draw a ROC curve for each ranking, and a point for each confusion matrix.

    Parameters
    ----------
    results : Ranking, Confusion or dict of them
        A result of `ck.rank` or a two-class `ck.Confusion`, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    threshold : float, optional
        A threshold whose operating point is marked on each curve.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.roc({"score": ranking, "rule": ck.Confusion(tp=2, fn=1, fp=1, tn=2)})
    """
    models = _axes.unpack_results(results, Ranking | Confusion, "ck.rank or ck.Confusion", ax)
    ax = _axes.get_axes(ax, _FIGSIZE)
    for index, (name, model, style) in enumerate(models):
        if isinstance(model, Confusion):
            marker = _MARKERS[index % len(_MARKERS)]
            draw_point(ax, *get_roc_point(model), style["color"], format_label(name), marker=marker)
            continue
        curve, label = model.roc(), format_label(name, f"AUC {model.auc:.3f}")
        draw_curve(ax, curve["fpr"], curve["tpr"], label=label, **style)
        if threshold is not None:
            matrix = model.confusion(threshold)
            draw_point(ax, matrix.fpr, matrix.tpr, style["color"], f"threshold {threshold:.3g}")
    return _label_roc_axes(ax)


def mean_roc(
    results: OneOrNamed[AverageRoc],
    *,
    ax: Axes | None = None,
    band: bool = True,
    folds: bool = False,
) -> Axes:
    """Draw vertically averaged ROC curves.

    Parameters
    ----------
    results : AverageRoc or dict of AverageRoc
        A result of `ck.average_roc`, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    band : bool, default True
        Shade one standard deviation on each side of the mean.
    folds : bool, default False
        Also draw the individual curves.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> folds = [ck.rank([1, 0, 1, 0], [4, 3, 2, 1]), ck.rank([1, 1, 0, 0], [4, 3, 2, 1])]
    >>> ax = ck.plots.mean_roc(ck.average_roc(folds), folds=True)
    """
    models = _axes.unpack_results(results, AverageRoc, "ck.average_roc", ax)
    ax = _axes.get_axes(ax, _FIGSIZE)
    for name, average, style in models:
        curve, label = average.roc(), format_label(name, f"mean AUC {average.auc:.3f}")
        draw_curve(ax, curve["fpr"], curve["tpr"], label=label, lw=2.2 + folds, zorder=3, **style)
        fold_count, color = len(average.folds), style["color"] if len(models) > 1 else "0.25"
        alpha = float(np.clip(6 / fold_count, 0.35, 0.6))
        for index, fold in enumerate(fold.roc() for fold in average.folds if folds):
            label = "" if index else f"{fold_count} individual curves"
            draw_curve(ax, fold["fpr"], fold["tpr"], color=color, lw=1, alpha=alpha, label=label)
        if band:
            edges = curve[["fpr", "low", "high"]].to_numpy().T
            x, low, high = edges[:, _axes.decimate_points(*edges)]
            ax.fill_between(x, low, high, color=style["color"], alpha=0.2, lw=0, label="±1 SD")
    return _label_roc_axes(ax)


def hull(
    results: Hull | OneOrNamed[Ranking | Confusion],
    *,
    ax: Axes | None = None,
    mix: Mix | None = None,
    costs: Costs | None = None,
    prevalence: float | None = None,
) -> Axes:
    """Draw models in ROC space, with their convex hull.

    Parameters
    ----------
    results : Hull, Ranking, Confusion or dict
        A result of `ck.convex_hull`, or its argument.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    mix : Mix, optional
        A result of `Hull.mix`: a randomised classifier, marked on its segment of the hull.
    costs : Costs, optional
        Adds the iso-cost line that touches the hull, and the optimal operating point.
    prevalence : float, optional
        The fraction of positives that goes with `costs`. By default, that of the models' data.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.hull(ranking, costs=ck.Costs(fn=3, fp=1))
    """
    result = results if isinstance(results, Hull) else convex_hull(results)
    _axes.require_type(mix, Mix | None, "mix must be the result of hull.mix(...)")
    if prevalence is not None and costs is None:
        raise InputError(f"prevalence={prevalence} sets the iso-cost line, so pass costs= too.")
    ax = roc(result.models, ax=ax)
    fpr, tpr = result.vertices[["fpr", "tpr"]].to_numpy().T
    style = _axes.UNDERLAY_STYLE | {"marker": "o" * (len(fpr) <= 30), "ms": 9, "mfc": "0.3"}
    draw_curve(ax, fpr, tpr, label=f"convex hull (AUC {result.auc:.3f})", **style)
    if mix is not None:
        ends, color = mix.vertices, COLORS["purple"]
        ax.plot(ends["fpr"], ends["tpr"], "o-", color=color, label="mixes of two vertices")
        draw_point(ax, mix.fpr, mix.tpr, color, "randomised classifier", marker="*", ms=18)
    if costs is not None:
        best, color = result.best(costs, prevalence=prevalence), COLORS["red"]
        slope = result.slope(costs, prevalence=prevalence)
        label = f"iso-cost line (slope {slope:.3g})"
        ax.axline((best.fpr, best.tpr), slope=slope, label=label, color=color, ls="--", lw=1.5)
        draw_point(ax, best.fpr, best.tpr, color, "optimal operating point")
    return _label_roc_axes(ax)


def _label_roc_axes(ax: Axes) -> Axes:
    _axes.draw_reference(ax, [0, 1], [0, 1], "random")
    ax.set(xlim=_axes.UNIT_LIMITS, ylim=_axes.UNIT_LIMITS, box_aspect=1)
    fpr, tpr = np.vstack([line.get_xydata() for line in ax.get_lines()]).T
    # A model far below chance lies in the lower right corner.
    location = "best" if (fpr - tpr > 0.3).any() else "lower right"
    return _axes.label_axes(ax, "False positive rate (FPR)", "True positive rate (TPR)", location)
