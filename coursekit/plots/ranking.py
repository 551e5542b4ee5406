"""The curves of a ranking outside ROC space: gain, lift, profit, precision–recall and cost."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._errors import require_number
from ..metrics.ranking import Ranking
from . import _axes
from ._axes import UNIT_LIMITS, OneOrNamed, draw_curve, draw_point, draw_reference, format_label
from .style import COLORS


def gain(
    results: OneOrNamed[Ranking],
    *,
    ax: Axes | None = None,
    share: float | None = None,
    counts: bool = False,
) -> Axes:
    """Draw the cumulative gains chart, between those of an ideal and a random ranking.

    Parameters
    ----------
    results : Ranking or dict of Ranking
        A result of `ck.rank`, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    share : float, optional
        A fraction of the rows, in [0, 1], to mark with a point.
    counts : bool, default False
        Show the number of positives reached, not their fraction.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.gain(ranking, share=0.5)
    """
    models, ax = _axes.unpack_results(results, Ranking, "ck.rank", ax), _axes.get_axes(ax)
    for name, ranking, style in models:
        curve, total = ranking.gain_curve(), ranking.n_positive if counts else 1
        draw_curve(ax, curve["share"], curve["gain"] * total, label=format_label(name), **style)
        if share is not None:
            height = ranking.gain(require_number(share, "share")) * total
            label = f"top {100 * share:.3g}%: {height:{',.0f' if counts else '.0%'}}"
            draw_point(ax, share, height, style["color"], label)
    for _, ranking, _ in models:
        total = ranking.n_positive if counts else 1
        corner = ranking.prevalence
        draw_reference(ax, [0, corner, 1], [0, total, total], "ideal", **_axes.UNDERLAY_STYLE)
        draw_reference(ax, [0, 1], [0, total], "random")
    if not counts:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ylabel = f"Cumulative gain ({'number' if counts else 'share'} of positives)"
    return _label_share_axes(ax, ylabel, "lower right")


def lift(
    results: OneOrNamed[Ranking], *, ax: Axes | None = None, share: float | None = None
) -> Axes:
    """Draw the cumulative lift against the fraction of rows selected.

    Parameters
    ----------
    results : Ranking or dict of Ranking
        A result of `ck.rank`, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    share : float, optional
        A fraction of the rows, in [0, 1], to mark with a point.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.lift(ranking, share=0.5)
    """
    models, ax = _axes.unpack_results(results, Ranking, "ck.rank", ax), _axes.get_axes(ax)
    for name, ranking, style in models:
        # Between two scores the lift follows a hyperbola, which needs extra points.
        curve, extra = ranking.gain_curve(), _axes.BIN_EDGES
        indices = curve["share"].searchsorted(extra)
        shares = np.insert(curve["share"].to_numpy(), indices, extra)
        lifts = np.insert(curve["lift"].to_numpy(), indices, ranking.lift(extra))
        draw_curve(ax, shares, lifts, label=format_label(name), **style)
        if share is not None:
            height = ranking.lift(require_number(share, "share"))
            draw_point(ax, share, height, style["color"], f"top {100 * share:.3g}%: {height:.2f}")
    draw_reference(ax, [0, 1], [1, 1], "random")
    ax.update_datalim([(0, 0)])
    return _label_share_axes(ax, "Lift (times the overall rate)", "upper right")


def profit(
    results: OneOrNamed[Ranking], *, revenue: float, cost: float, ax: Axes | None = None
) -> Axes:
    """Draw a campaign's profit against the fraction of rows selected, and mark the maximum.

    Parameters
    ----------
    results : Ranking or dict of Ranking
        A result of `ck.rank`, or several by name.
    revenue : float
        Revenue from each positive that is selected.
    cost : float
        Cost of each row that is selected.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.profit(ranking, revenue=3, cost=1)
    """
    models, ax = _axes.unpack_results(results, Ranking, "ck.rank", ax), _axes.get_axes(ax)
    for name, ranking, style in models:
        curve = ranking.profit_curve(revenue=revenue, cost=cost)
        best = ranking.best_share(revenue=revenue, cost=cost)
        amount = f"{best.profit:{',.0f' if best.profit >= 100 else '.3g'}}"
        draw_curve(ax, curve["share"], curve["profit"], label=format_label(name), **style)
        label = f"maximum ({amount}) at {100 * best.share:.3g}%"
        draw_point(ax, best.share, best.profit, style["color"], label)
        draw_reference(ax, [0, 1], [0, curve["profit"].iloc[-1]], "random")
    draw_reference(ax, [0, 1], [0, 0], "_zero", ls="-", lw=0.8)
    return _label_share_axes(ax, "Profit", "best")


def _label_share_axes(ax: Axes, ylabel: str, legend_location: str) -> Axes:
    ax.set_xlim(UNIT_LIMITS)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return _axes.label_axes(ax, "Share selected, highest scores first", ylabel, legend_location)


def precision_recall(
    results: OneOrNamed[Ranking], *, ax: Axes | None = None, interpolated: bool = False
) -> Axes:
    """Draw precision against recall, as the steps whose area is the average precision (AP).

    Parameters
    ----------
    results : Ranking or dict of Ranking
        A result of `ck.rank` or of its `in_corpus`, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    interpolated : bool, default False
        Show the highest precision at each recall or beyond.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.precision_recall(ranking)
    """
    models, ax = _axes.unpack_results(results, Ranking, "ck.rank", ax), _axes.get_axes(ax)
    for name, ranking, style in models:
        recall, precision = ranking.precision_recall()[["recall", "precision"]].to_numpy().T
        detail = f"AP {ranking.average_precision:.3f}"
        if interpolated:
            precision = ranking.interpolated_precision(recall)
            detail = f"11-point average {ranking.eleven_point_average:.3f}"
        x, y = np.append(0, recall), np.append(precision[0], precision)
        draw_curve(ax, x, y, drawstyle="steps-pre", label=format_label(name, detail), **style)
    for _, ranking, _ in models:
        if ranking.n_relevant == ranking.n_positive:
            draw_reference(ax, [0, 1], [ranking.prevalence] * 2, "random")
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    return _axes.label_axes(ax, "Recall", "Precision", "best")


def f_curve(results: OneOrNamed[Ranking], *, ax: Axes | None = None) -> Axes:
    """Draw F1 against the number of rows retrieved, and mark the maximum.

    Parameters
    ----------
    results : Ranking or dict of Ranking
        A result of `ck.rank` or of its `in_corpus`, or several by name. A single result also
        shows its precision and recall.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.f_curve(ranking)
    """
    models, ax = _axes.unpack_results(results, Ranking, "ck.rank", ax), _axes.get_axes(ax)
    for name, ranking, style in models:
        curve = ranking.f_curve()
        if name is None:
            for rate, color, ls in [("precision", "orange", "--"), ("recall", "green", "-.")]:
                draw_curve(ax, curve["k"], curve[rate], label=rate, color=COLORS[color], ls=ls)
        label = "F1" if name is None else format_label(name)
        draw_curve(ax, curve["k"], curve["f"], label=label, **style)
        k, f1 = curve[["k", "f"]].iloc[curve["f"].argmax()]
        draw_point(ax, k, f1, style["color"], f"maximum ({f1:.3f}) at k = {k:.10g}")
    _axes.set_integer_ticks(ax)
    ax.set_ylim(UNIT_LIMITS)
    ylabel = "Precision, recall and F1" if models[0][0] is None else "F1"
    return _axes.label_axes(ax, "Rows retrieved (k)", ylabel, "best")


def cost_curve(results: OneOrNamed[Ranking], *, ax: Axes | None = None) -> Axes:
    """Draw Drummond and Holte's cost curves, with the cost lines of the two trivial classifiers.

    Parameters
    ----------
    results : Ranking or dict of Ranking
        A result of `ck.rank`, or several by name.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    >>> ax = ck.plots.cost_curve(ranking)
    """
    models, ax = _axes.unpack_results(results, Ranking, "ck.rank", ax), _axes.get_axes(ax)
    for name, ranking, style in models:
        x, y = ranking.cost_curve()[["probability_cost", "normalized_cost"]].to_numpy().T
        draw_curve(ax, x, y, label=format_label(name), **style)
    draw_reference(ax, [0, 1], [0, 1], "always negative")
    draw_reference(ax, [0, 1], [1, 0], "always positive", ls="--")
    ax.set(xlim=(0, 1), ylim=(0, 0.54))
    xlabel = "Probability cost of the positive class"
    return _axes.label_axes(ax, xlabel, "Normalised expected cost", "upper right")
