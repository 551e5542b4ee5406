"""The decision regions of a fitted classifier with two features."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.lines import Line2D
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter

from .._errors import InputError, format_values, require_choice
from .._typing import MatrixLike
from .._validation import check_numeric_vector, check_table, check_vector, require_same_rows
from ..metrics.labels import has_fractional_values
from ._axes import Style, get_axes
from .style import COLORS, enlarge_markers, plain

_CLASS_COLORS = [color for name, color in COLORS.items() if name not in ("grey", "black")]
_MARKERS = "o^sDvPX"
_CELL_COUNT, _CELL_SIZE = 64, 4  # Coarse cells per axis, and fine steps per coarse cell.


class Classifier(Protocol):
    """Any fitted object whose `predict` returns classes."""

    def predict(self, X: Any, /) -> Any: ...


def decision_boundary(
    classifier: Classifier,
    X: MatrixLike,
    y: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    line_only: bool = False,
    label: str | None = None,
    legend: bool = True,
    shading: Literal["class", "probability"] = "class",
    **line_style: Any,
) -> Axes:
    """Shade the predicted classes over the range of X, and draw the boundary between them.

    Parameters
    ----------
    classifier : object
        A fitted object whose `predict` returns classes.
    X : array-like of shape (n_samples, 2)
        The points that set the range of the axes.
    y : array-like of shape (n_samples,), optional
        Their classes. If given, the points are drawn.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    line_only : bool, default False
        Draw only the boundary, over the current view of `ax`.
    label : str, optional
        The boundary's legend entry. By default "decision boundary", or none with `line_only`.
    legend : bool, default True
        Draw a legend beside the Axes. With several panels, pass False and call `figure_legend`.
    shading : {"class", "probability"}, default "class"
        "probability" shades `predict_proba` of the second of two classes, with a colour bar.
    **line_style
        Properties of the boundary's `Line2D`, such as `color` and `linestyle`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import coursekit as ck
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = [[0, 0], [1, 0], [0, 1], [1, 1]], ["a", "b", "b", "a"]
    >>> ax = ck.plots.decision_boundary(KNeighborsClassifier(1).fit(X, y), X, y)
    """
    require_choice(shading, ["class", "probability"], "shading")
    for method in ["predict"] + ["predict_proba"] * (shading == "probability"):
        if isinstance(classifier, type) or not hasattr(classifier, method):
            raise InputError(f"classifier must be a fitted object with a {method} method.")
    table = pd.DataFrame(check_table(X))
    if table.shape[1] != 2:
        raise InputError(f"X must have two columns, one per axis; it has {table.shape[1]}.")
    points = np.column_stack(
        [check_numeric_vector(v, f"Column {k!r} of X") for k, v in table.items()]
    )
    labels = np.empty(0) if y is None else check_vector(y, "y")
    require_same_rows(X=X, y=y)
    names = list(getattr(X, "columns", getattr(classifier, "feature_names_in_", [])))
    # scikit-learn warns unless it gets feature names exactly when it was fitted with them.
    use_names = hasattr(classifier, "feature_names_in_") or not hasattr(
        classifier, "n_features_in_"
    )

    margin = np.where(np.ptp(points, axis=0) > 0, 0.05 * np.ptp(points, axis=0), 0.5)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    is_overlay = line_only and isinstance(ax, Axes) and ax.has_data()
    if is_overlay and ax is not None:
        low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    codes: dict[Any, int] = {}

    def call_classifier(method: str, unit_points: NDArray[Any]) -> Any:
        grid_points = low + unit_points * (high - low)
        features = pd.DataFrame(grid_points, columns=names) if names and use_names else grid_points
        try:
            return getattr(classifier, method)(features)
        except ValueError as error:
            raise InputError(f"classifier cannot predict from X's columns: {error}") from error

    def predict_codes(unit_points: NDArray[Any]) -> NDArray[Any]:
        predictions = check_vector(call_classifier("predict", unit_points), "The prediction")
        indices, values = pd.factorize(predictions)
        if has_fractional_values(values.tolist()):
            raise InputError("classifier.predict must return classes; got fractional numbers.")
        return np.array([codes.setdefault(value, len(codes)) for value in values.tolist()])[indices]

    grid = _predict_grid(predict_codes, (points - low) / (high - low))
    known, observed = {*codes, *getattr(classifier, "classes_", [])}, set(labels.tolist())
    if observed and (known.isdisjoint(observed) or has_fractional_values(observed)):
        found = format_values(observed, max_items=6)
        raise InputError(f"y holds {found}, but the classes are {format_values(known)}.")
    classes = sorted(known | observed, key=lambda value: (isinstance(value, str), value))
    class_names = [plain(c) if isinstance(c, str) else f"class {c}" for c in classes]
    grid = np.array([classes.index(value) for value in codes])[grid]

    ax = get_axes(ax, (7.8, 5))
    if not line_only:
        colors = [_CLASS_COLORS[index % len(_CLASS_COLORS)] for index in range(len(classes))]
        pad = (high - low) / (len(grid) - 1) / 2
        extent = np.column_stack([low - pad, high + pad]).ravel()
        style: Style = {"extent": extent, "origin": "lower", "aspect": ax.get_aspect()}
        if shading == "class":
            tints = np.uint8(255 * to_rgba_array(colors, alpha=0.2))
            ax.imshow(np.take(tints, grid, axis=0), interpolation="none", **style)
        elif len(classes) != 2:
            raise InputError(f"shading='probability' needs two classes; got {len(classes)}.")
        else:
            nodes = np.argwhere(grid >= 0)[:, ::-1] / (len(grid) - 1)
            probability = np.asarray(call_classifier("predict_proba", nodes))[:, 1]
            cmap = LinearSegmentedColormap.from_list("", [colors[0], "white", colors[1]])
            image = ax.imshow(
                probability.reshape(grid.shape), cmap, alpha=0.45, clim=(0, 1), **style
            )
            ax.figure.colorbar(image, ax=ax, label=f"Probability of {class_names[1]}")
        size = float(np.clip(90 / len(points) ** 0.5, 2, 7))
        for index, (value, name) in enumerate(zip(classes, class_names, strict=True)):
            members = points[labels == value] if observed else points[:0]
            marker = _MARKERS[index % len(_MARKERS)] if observed else "s"
            ax.plot(*members.T, marker, color=colors[index], ms=size, mew=0, label=name)
    line = Line2D(*(low + _trace_boundary(grid) * (high - low)).T, color="black", linewidth=1.2)
    default_label = "_boundary" if line_only else "decision boundary"
    try:
        line.set(label=default_label if label is None else plain(label), **line_style)
    except (AttributeError, ValueError) as error:
        raise InputError(f"Extra keywords must be line properties, like color=. {error}") from error
    ax.add_line(line)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if not is_overlay:
        xlabel, ylabel = map(plain, names or ["x₁", "x₂"])
        ax.set(xlabel=xlabel, ylabel=ylabel)
    if legend and (label is not None or not line_only):
        enlarge_markers(ax.legend(loc="upper left", bbox_to_anchor=(1, 1)))
    return ax


def _predict_grid(
    predict: Callable[[NDArray[Any]], NDArray[Any]], points: NDArray[Any]
) -> NDArray[Any]:
    """Predict class codes on a grid over the unit square, finely only where they may vary.

    Refinement starts in the cells that hold one of `points` or a boundary, and follows each
    boundary into neighbouring cells, so that a thin region is drawn over its whole length.
    """
    step, size = _CELL_SIZE, _CELL_COUNT * _CELL_SIZE
    grid = np.full((size + 1, size + 1), -1)
    cells = sliding_window_view(grid, (step + 1, step + 1))[::step, ::step]
    requested = np.zeros(grid.shape, dtype=bool)
    requested_cells = sliding_window_view(requested, cells.shape[2:], writeable=True)[
        ::step, ::step
    ]
    requested[::step, ::step] = True
    columns, rows = np.clip(points * _CELL_COUNT, 0, _CELL_COUNT - 1).astype(int).T
    requested_cells[rows, columns] = True
    while (pending := requested & (grid < 0)).any():
        grid[pending] = predict(np.argwhere(pending)[:, ::-1] / size)
        requested_cells[((cells >= 0) & (cells != cells[..., :1, :1])).any(axis=(2, 3))] = True
    corners = np.arange(size + 1) // step * step
    return np.where(requested, grid, grid[np.ix_(corners, corners)])


def _trace_boundary(grid: NDArray[Any]) -> NDArray[Any]:
    """Return the boundaries in the unit square, separated by NaN.

    Each is traced once, since overlapping traces would fill the gaps of a dashed line.
    """
    segments = [np.empty((0, 2))]
    for code in np.unique(grid)[:-1]:
        sign = np.where(grid == code, 1.0, -1.0)
        # Blurring smooths the grid's steps; the lower bound preserves the sign of each node.
        height = sign * np.maximum(sign * gaussian_filter(sign, 1.5, mode="nearest"), 0.01)
        for segment in contour_generator(z=np.ma.masked_where(grid < code, height)).lines(0):
            segments += [np.asarray(segment), np.full((1, 2), np.nan)]
    return np.vstack(segments) / (len(grid) - 1)
