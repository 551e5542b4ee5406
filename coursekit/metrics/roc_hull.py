"""The ROC convex hull of several classifiers, and the random mixtures that attain it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display import Result
from .._errors import InputError, format_values, require_number
from .confusion import Confusion, get_roc_point
from .costs import Costs, find_min_cost_index, orient_costs
from .ranking import Ranking
from .threshold_counts import find_hull_vertices


@dataclass(frozen=True, repr=False, eq=False)
class Mix(Result):
    """A random choice between two adjacent vertices of a hull, from `Hull.mix`.

    Attributes
    ----------
    vertices : pandas.DataFrame
        Two rows of `Hull.vertices`, with the `probability` of using each on a row of data.
    fpr, tpr : float
        The expected rates of the mixture.

    Examples
    --------
    >>> import coursekit as ck
    >>> mix = ck.convex_hull(ck.Confusion(tp=3, fn=1, fp=1, tn=3)).mix(fpr=0.125)
    >>> mix.vertices["probability"].tolist()
    [0.5, 0.5]
    """

    vertices: pd.DataFrame
    fpr: float
    tpr: float

    def _build_table(self) -> pd.DataFrame:
        return self.vertices


@dataclass(frozen=True, repr=False)
class BestVertex(Result):
    """The vertex of minimum expected cost, from `Hull.best`.

    Attributes
    ----------
    model, threshold, fpr, tpr
        Its row of `Hull.vertices`.
    cost_per_row : float
        The expected cost per row.

    Examples
    --------
    >>> import coursekit as ck
    >>> hull = ck.convex_hull(ck.Confusion(tp=3, fn=1, fp=1, tn=3))
    >>> hull.best(ck.Costs(fn=1, fp=1)).cost_per_row
    0.25
    """

    model: Hashable
    threshold: float
    fpr: float
    tpr: float
    cost_per_row: float


@dataclass(frozen=True, repr=False, eq=False)
class Hull(Result):
    """The ROC convex hull of one or more models, from `convex_hull`.

    Attributes
    ----------
    vertices : pandas.DataFrame
        One row per vertex: `model` (its name; "always negative" and "always positive" at the
        ends), `threshold` (NaN for a Confusion), `fpr` and `tpr`.
    models : dict
        The models, by name.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.convex_hull({"A": ck.Confusion(tp=3, fn=1, fp=1, tn=3)}).vertices["model"].tolist()
    ['always negative', 'A', 'always positive']
    """

    vertices: pd.DataFrame
    models: Mapping[Any, Ranking | Confusion]

    def _build_table(self) -> pd.DataFrame:
        return self.vertices

    @property
    def auc(self) -> float:
        """The area under the hull.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.convex_hull(ck.rank([1, 0, 1, 0], [4, 3, 2, 1])).auc
        0.875
        """
        return float(np.trapezoid(self.vertices["tpr"], self.vertices["fpr"]))

    @property
    def prevalence(self) -> float:
        """The fraction of positives in the test rows, which must be the same for all models.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.convex_hull(ck.rank([1, 0, 0, 0], [4, 3, 2, 1])).prevalence
        0.25
        """
        values = [model.prevalence for model in self.models.values()]
        if not np.allclose(values, values[0], atol=0):
            raise InputError(f"The prevalences differ: {format_values(values)}. Pass prevalence=.")
        return values[0]

    def mix(self, *, fpr: float | None = None, tpr: float | None = None) -> Mix:
        """Find the best mixture of two vertices that has a given FPR or a given TPR.

        Parameters
        ----------
        fpr, tpr : float, default=None
            The target rate, from 0 to 1. Pass exactly one.

        Returns
        -------
        Mix
            `vertices`, `fpr` and `tpr`. At a vertex, one probability is 1.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.convex_hull(ck.rank([1, 0, 1, 0], [4, 3, 2, 1])).mix(fpr=0.25).tpr
        0.75
        """
        if (fpr is None) == (tpr is None):
            raise InputError(f"Pass either fpr= or tpr=; got fpr={fpr!r} and tpr={tpr!r}.")
        # np.interp takes the last of equal abscissas: the highest TPR, or reversed the lowest FPR.
        name, target, step = ("fpr", fpr, 1) if tpr is None else ("tpr", tpr, -1)
        target, rates = require_number(target, name, low=0, high=1), self.vertices[name][::step]
        position = np.interp(step * target, step * rates, rates.index)
        index = min(int(position), len(rates) - 2)
        pair = self.vertices.iloc[index : index + 2].reset_index(drop=True)
        pair["probability"] = [index + 1 - position, position - index]
        return Mix(pair, *(pair["probability"] @ pair[["fpr", "tpr"]]).tolist())

    def best(self, costs: Costs, *, prevalence: float | None = None) -> BestVertex:
        """Find the vertex of minimum expected cost; a tie goes to the lowest FPR.

        Parameters
        ----------
        costs : Costs
            At least one error must cost more than the correct decision.
        prevalence : float, default=None
            The expected fraction of positives. None means that of the test rows.

        Returns
        -------
        BestVertex
            `model`, `threshold`, `fpr`, `tpr` and `cost_per_row`.

        Examples
        --------
        >>> import coursekit as ck
        >>> hull = ck.convex_hull(ck.rank([1, 0, 1, 0], [4, 3, 2, 1]))
        >>> hull.best(ck.Costs(fn=1, fp=1), prevalence=0.9).threshold
        2.0
        """
        costs, prevalence = self._resolve_conditions(costs, prevalence)
        unit_costs = np.ravel(costs.table) * np.repeat([prevalence, 1 - prevalence], 2)
        fpr, tpr = self.vertices[["fpr", "tpr"]].to_numpy().T
        rates = np.array([tpr, 1 - tpr, fpr, 1 - fpr])
        index = find_min_cost_index(unit_costs, rates)
        vertex = self.vertices.to_dict("records")[index]
        return BestVertex(**vertex, cost_per_row=float(unit_costs @ rates[:, index]))

    def slope(self, costs: Costs, *, prevalence: float | None = None) -> float:
        """Compute the slope of the iso-cost line that touches the hull at `best`.

        Parameters
        ----------
        costs : Costs
            Matched by label to the positive class of the models.
        prevalence : float, default=None
            As in `best`.

        Returns
        -------
        float

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.convex_hull(ck.rank([1, 0, 0, 0], [4, 3, 2, 1])).slope(ck.Costs(fn=1, fp=1))
        3.0
        """
        return Costs.slope(*self._resolve_conditions(costs, prevalence))

    def _resolve_conditions(self, costs: Costs, prevalence: float | None) -> tuple[Costs, float]:
        matrix = max(map(_get_confusion, self.models.values()), key=lambda m: m._has_labels)
        prevalence = self.prevalence if prevalence is None else prevalence
        return orient_costs(costs, matrix), require_number(prevalence, "prevalence", low=0, high=1)


def convex_hull(models: Ranking | Confusion | Mapping[Any, Ranking | Confusion]) -> Hull:
    """Compute the best ROC points that the models and their random mixtures can attain.

    Parameters
    ----------
    models : Ranking, two-class Confusion, or dict of these by name
        All must have the same positive class.

    Returns
    -------
    Hull

    Examples
    --------
    >>> import coursekit as ck
    >>> ranking = ck.rank([1, 0, 1, 0], [4, 3, 2, 1])
    >>> ck.convex_hull({"score": ranking, "rule": ck.Confusion(tp=3, fn=1, fp=0, tn=4)}).auc
    0.9375
    """
    by_name = dict(models) if isinstance(models, Mapping) else {"model": models}
    if not by_name or not all(isinstance(m, Ranking | Confusion) for m in by_name.values()):
        raise InputError(
            "models must be a result of ck.rank, a ck.Confusion, or a dict that names several, "
            f'such as {{"A": ranking_a, "B": ranking_b}}; got a {type(models).__name__}.'
        )
    rows: list[Any] = [("always negative", np.inf, 0.0, 0.0), ("always positive", -np.inf, 1, 1)]
    for name, model in by_name.items():
        if isinstance(model, Ranking):
            rows += [(name, *vertex) for vertex in model.hull().itertuples(index=False)]
        else:
            rows.append((name, np.nan, *get_roc_point(model)))
    matrices = map(_get_confusion, by_name.values())
    require_same_pos_label([matrix.pos_label for matrix in matrices if matrix._has_labels])
    rows.sort(key=lambda row: row[2:])
    rows = [rows[index] for index in find_hull_vertices(*np.array([row[2:] for row in rows]).T)]
    vertices = pd.DataFrame(rows, columns=["model", "threshold", "fpr", "tpr"])
    if any(isinstance(row[1], int) for row in rows):  # A category, or too large for a float.
        vertices["threshold"] = pd.Series([row[1] for row in rows], dtype=object)
    return Hull(vertices, by_name)


def _get_confusion(model: Ranking | Confusion) -> Confusion:
    return model.confusion(np.inf) if isinstance(model, Ranking) else model


def require_same_pos_label(pos_labels: list[Any]) -> None:
    """Raise InputError if `pos_labels` holds different values."""
    if len(distinct := dict.fromkeys(pos_labels)) > 1:
        raise InputError(
            f"The positive classes differ: {format_values(distinct)}. Use one pos_label."
        )
