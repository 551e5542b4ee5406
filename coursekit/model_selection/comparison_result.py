"""The result of `compare`: risks, tests, curves and every held-out prediction."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from .._display import Result
from .._errors import InputError, format_values, require_choice
from .._typing import Split
from ..metrics.labels import make_pos_label_error
from ..metrics.ranking import Ranking, auc, rank
from ..metrics.roc_average import AverageRoc, average_roc
from .corrected_t_test import compute_corrected_t_tests
from .split_evaluation import SplitResult, Study
from .splitters import find_single_class_splits, require_both_classes


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The result of `compare`. It displays as its `summary`. Splits are numbered from 0.

    Attributes
    ----------
    splits : list of (ndarray, ndarray)
        The training indices and the test indices of each split.
    pos_label : label or None
        The positive class, if it was given or inferred.
    duplicate_share : float
        The mean share of test rows that equal a training row, in X and y.
    n_reused : int
        The number of fits whose result was loaded from `memory`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> methods = ck.lecture_methods("classification", only=["baseline", "LDA"])
    >>> result = ck.compare(methods, ozone.X, ozone.y > 20, n_splits=3)
    >>> result.risks.shape, result.aucs["baseline"].tolist(), list(result.mean_rocs)
    ((3, 2), [0.5, 0.5, 0.5], ['baseline', 'LDA'])
    """

    splits: list[Split]
    pos_label: Hashable | None
    duplicate_share: float
    n_reused: int
    _results: dict[str, list[SplitResult]]
    _study: Study
    _uncached_reasons: dict[str, str]

    @property
    def methods(self) -> list[str]:
        """The names of the methods that succeeded on every split, in the order given."""
        return [name for name, rs in self._results.items() if not any(r.failure for r in rs)]

    @property
    def loss(self) -> str:
        """The name of the loss of `risks`."""
        loss = self._study.loss
        return loss.name or getattr(loss.function, "__name__", "loss").strip("<>")

    @property
    def risks(self) -> pd.DataFrame:
        """The mean loss on the test rows, of shape (n_splits, n_methods)."""
        return _make_table({name: [r.risk for r in self._results[name]] for name in self.methods})

    @property
    def aucs(self) -> pd.DataFrame:
        """The AUC on the test rows: a row per split, and a column per method that has scores."""
        return _make_table({n: self._apply_to_scores(auc, n) for n in self._get_scored_methods()})

    @property
    def summary(self) -> pd.DataFrame:
        """A row per method, lowest risk first.

        Returns
        -------
        DataFrame
            `risk`, `std` and `median` over the splits; `wins`, the share of splits with the lowest
            risk, ties being shared; and the mean `auc`, if every method and split has one.
        """
        risks = self.risks
        is_best = np.isclose(risks, risks.min(axis=1).to_numpy()[:, None], rtol=1e-12, atol=0)
        wins = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
        spread = {"std": risks.std(), "median": risks.median()} if len(risks) > 1 else {}
        table = pd.DataFrame({"risk": risks.mean(), **spread, "wins": wins})
        has_scores = all(self._results[name][0].score is not None for name in self.methods)
        if has_scores and not find_single_class_splits(self.splits, self._study.data.y):
            table["auc"] = self.aucs.mean()
        return table.sort_values("risk", kind="stable")

    @property
    def failures(self) -> pd.DataFrame:
        """A row per failed fit, with the columns `method`, `split` and `cause`."""
        rows = [
            (name, index, result.failure)
            for name, results in self._results.items()
            for index, result in enumerate(results)
            if result.failure
        ]
        return pd.DataFrame(rows, columns=["method", "split", "cause"])

    @property
    def mean_rocs(self) -> dict[str, AverageRoc]:
        """The mean ROC curve of each method that has scores, as `average_roc` returns it."""
        return {name: average_roc(self.rankings(name)) for name in self._get_scored_methods()}

    def differences(
        self, measure: Literal["risk", "auc"] | pd.DataFrame = "risk", against: str | None = None
    ) -> pd.DataFrame:
        """Test the differences between methods by Nadeau and Bengio's corrected t-test.

        Parameters
        ----------
        measure : {"risk", "auc"} or DataFrame of shape (n_splits, n_methods), default="risk"
            The values to compare. `evaluate` returns such a table.
        against : str, default=None
            The reference method. By default, every pair of methods is tested.

        Returns
        -------
        DataFrame
            A row per pair, indexed by `first` and `second`; or with `against`, a row per other
            method. The columns are `difference` (first minus second, or method minus `against`),
            its unadjusted 95% interval `low` and `high`, `t`, `p_value`, and `p_holm`, which is
            adjusted over the rows. If the difference is the same on every split, the interval is
            NaN, and so is the test unless that difference is 0.

        Examples
        --------
        >>> import coursekit as ck
        >>> ozone = ck.datasets.load("la_ozone")
        >>> methods = ck.lecture_methods("regression", only=["baseline", "linear"])
        >>> result = ck.compare(methods, ozone.X, ozone.y, n_splits=5)
        >>> (result.differences(against="baseline")["high"] < 0).to_dict()
        {'linear': True}
        """
        train_size, test_size = np.mean([list(map(len, split)) for split in self.splits], axis=0)
        table = measure if isinstance(measure, pd.DataFrame) else self._get_measure(measure)
        if len(table) != len(self.splits) or not np.isfinite(table.to_numpy(float)).all():
            raise InputError(
                f"measure needs a finite value for each of the {len(self.splits)} splits; got a "
                f"table of shape {table.shape}."
            )
        return compute_corrected_t_tests(table, test_size / train_size, against)

    def predictions(self, method: str) -> pd.DataFrame:
        """Return the held-out predictions of one method.

        Parameters
        ----------
        method : str
            A name in `methods`.

        Returns
        -------
        DataFrame
            A row per test row of each split: `split`, `row` (its position in X), `truth` and
            `predicted`. With a positive class, `score` is its probability, or else the decision
            function.

        Examples
        --------
        >>> import coursekit as ck
        >>> methods = ck.lecture_methods("regression", only=["baseline"])
        >>> ck.compare(methods, [1, 2, 3], [2, 4, 9], cv=[([0, 2], [1])]).predictions("baseline")
           split  row  truth  predicted
        0      0    1    4.0        5.5
        """
        results = self._get_results(method)
        rows = np.concatenate([test for _, test in self.splits])
        table = {
            "split": np.repeat(np.arange(len(results)), [len(test) for _, test in self.splits]),
            "row": rows,
            "truth": self._study.data.y[rows],
            "predicted": np.concatenate([np.asarray(result.predicted) for result in results]),
        }
        if self.pos_label is not None and results[0].score is not None:
            table["score"] = np.concatenate([np.asarray(result.score) for result in results])
        return pd.DataFrame(table)

    def evaluate(self, measure: Callable[[pd.DataFrame], float]) -> pd.DataFrame:
        """Compute another measure from the held-out predictions, without refitting.

        Parameters
        ----------
        measure : callable
            Maps one split's rows of `predictions` to a number.

        Returns
        -------
        DataFrame of shape (n_splits, n_methods)

        Examples
        --------
        >>> import coursekit as ck
        >>> methods = ck.lecture_methods("regression", only=["baseline"])
        >>> result = ck.compare(methods, [1, 2, 3], [2, 4, 9], cv=[([0, 2], [1])])
        >>> result.evaluate(lambda rows: (rows.predicted - rows.truth).mean()).to_dict("list")
        {'baseline': [1.5]}
        """
        if not callable(measure):
            raise InputError(
                f"measure must be a function, like lambda t: t.predicted.mean(); got {measure!r}."
            )
        grouped = {name: self.predictions(name).groupby("split") for name in self.methods}
        return _make_table({name: [measure(rows) for _, rows in grouped[name]] for name in grouped})

    def chosen(self, method: str) -> pd.DataFrame:
        """Return the hyperparameters that the tuning of one method chose.

        Parameters
        ----------
        method : str
            A name in `methods`.

        Returns
        -------
        DataFrame
            A row per split, and a column per key of the search's `best_params_`.

        Examples
        --------
        >>> import coursekit as ck
        >>> from sklearn.linear_model import Ridge
        >>> methods = {"ridge": ck.Tuned(Ridge(), {"alpha": [1000, 1]}, cv=3)}
        >>> ck.compare(methods, range(20), range(20), n_splits=2).chosen("ridge").to_dict("list")
        {'alpha': [1, 1]}
        """
        params = [result.params for result in self._get_results(method)]
        return pd.DataFrame(params, index=pd.RangeIndex(len(params), name="split"))

    def rankings(self, method: str) -> list[Ranking]:
        """Return the ranking of the test rows by one method, for ROC, lift and cost curves.

        Parameters
        ----------
        method : str
            A name in `methods`.

        Returns
        -------
        list of Ranking
            One per split, as `rank` returns it.

        Examples
        --------
        >>> import coursekit as ck
        >>> methods = ck.lecture_methods("classification", only=["LDA"])
        >>> result = ck.compare(methods, range(20), [0] * 10 + [1] * 10, n_splits=2)
        >>> [ranking.auc for ranking in result.rankings("LDA")]
        [1.0, 1.0]
        """
        self._get_results(method)
        require_choice(method, self._get_scored_methods(), "method with scores")
        if self.pos_label is None:
            raise make_pos_label_error(np.unique(self._study.data.y).tolist())
        return self._apply_to_scores(rank, method)

    def _get_measure(self, measure: str) -> pd.DataFrame:
        require_choice(measure, ["risk", "auc"], "measure")
        return self.risks if measure == "risk" else self.aucs

    def _get_results(self, method: str) -> list[SplitResult]:
        require_choice(method, self._results, "method")
        if method not in self.methods:
            raise InputError(f"Method {method!r} failed, so it has no results. See .failures.")
        return self._results[method]

    def _get_scored_methods(self) -> list[str]:
        names = [name for name in self.methods if self._results[name][0].score is not None]
        if not names:
            raise InputError(
                "AUC and ROC curves need two classes, and classifiers that have predict_proba or "
                "decision_function."
            )
        require_both_classes(self.splits, self._study.data.y)
        return names

    def _apply_to_scores[T](self, function: Callable[..., T], method: str) -> list[T]:
        return [
            function(self._study.data.y[test], result.score, pos_label=self._study.scored_label)
            for (_, test), result in zip(self.splits, self._results[method], strict=True)
        ]

    def _format_failures(self) -> list[str]:
        return [
            f"{name!r} is left out: it failed on split "
            f"{format_values(rows['split'], max_items=5)}. {rows['cause'].iloc[0]}"
            for name, rows in self.failures.groupby("method", sort=False)
        ]

    def _format_duplicates(self) -> str:
        return (
            f"{self.duplicate_share:.0%} of the test rows are copies of a training row. If these "
            "are repeated records, the risks are too low: drop the duplicates, or pass groups=."
        )

    def _format_notes(self) -> list[str]:
        notes = self._format_failures()
        if self.duplicate_share >= 0.01:
            notes.append(self._format_duplicates())
        if self.n_reused:
            n_fits = len(self.splits) * len(self._results)
            notes.append(f"Reused {self.n_reused} of {n_fits} fits from the cache.")
        for reason in dict.fromkeys(self._uncached_reasons.values()):
            names = [name for name, other in self._uncached_reasons.items() if other == reason]
            notes.append(f"Not cached: {format_values(names)} ({reason}).")
        return notes

    def _build_table(self) -> pd.DataFrame:
        return self.summary


def _make_table(columns: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame(columns).rename_axis(index="split", columns="method")
