"""Comparison of methods, each tuned and tested on the same repeated splits."""

import os
import warnings
from collections import defaultdict
from collections.abc import Hashable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import clone, is_classifier

from .._errors import InputError, format_values
from .._estimators import require_estimator, resolve_seed
from .._losses import LossLike, resolve_loss
from .._progress import create_progress_bar
from .._typing import CVLike, Estimator, MatrixLike, RandomStateLike, Split
from ..metrics.labels import order_positive_first
from .cache import ResultCache, TaskId
from .comparison_result import Comparison
from .data import check_data
from .duplicates import measure_duplicates
from .nested_search import bind_nested_searches, infer_row_structure
from .split_evaluation import SplitResult, Study, evaluate_split
from .splitters import (
    make_shuffle_splitter,
    make_splits,
    require_both_classes,
    require_disjoint_splits,
)


def compare(
    methods: Mapping[str, Estimator],
    X: MatrixLike,
    y: ArrayLike,
    *,
    n_splits: int = 50,
    test_size: float = 0.2,
    cv: CVLike | None = None,
    groups: ArrayLike | None = None,
    loss: LossLike = None,
    pos_label: Hashable | None = None,
    random_state: RandomStateLike = 0,
    n_jobs: int | None = None,
    memory: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Fit every method on the same training sets, and test it on the same test sets.

    Parameters
    ----------
    methods : dict of str to estimator
        All regressors, or all classifiers. They are cloned. A method that fails on a split is
        left out of the results, with a warning.
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The predictors.
    y : array-like of shape (n_samples,)
        The target.
    n_splits : int, default=50
        The number of random splits. They are stratified for classifiers, unless `groups` is given.
    test_size : float or int, default=0.2
        The share or the number of test rows, or of test groups if `groups` is given.
    cv : int, splitter or list of (train, test) indices, default=None
        Replaces `n_splits` and `test_size`. An integer is a number of shuffled folds.
    groups : array-like of shape (n_samples,), default=None
        The group of each row. No group is both in training and in test, in nested searches too.
    loss : str or callable, default=None
        The loss on the test rows, as for `Tuned`. By default "squared_error" or "error_rate".
        Each method is tuned by its own loss.
    pos_label : label, default=None
        The positive class, for scores and curves. Inferred for 0/1, -1/1 and boolean labels.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the splits and every `random_state` that is None in the methods.
    n_jobs : int, default=None
        The number of worker processes; -1 is one per core. None follows `joblib.parallel_config`.
    memory : str or path, default=None
        A directory that caches the result of each method on each split, such as ".cache".
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        The risks, tests, curves and held-out predictions.

    Examples
    --------
    >>> import coursekit as ck
    >>> ozone = ck.datasets.load("la_ozone")
    >>> methods = ck.lecture_methods("regression", only=["baseline", "linear"])
    >>> result = ck.compare(methods, ozone.X, ozone.y, n_splits=5)
    >>> result.summary["wins"].to_dict()
    {'linear': 1.0, 'baseline': 0.0}
    """
    estimators = _check_methods(methods)
    data = check_data(next(iter(estimators.values())), X, y, groups)
    resolved_loss, seed = resolve_loss(loss, data.classes), resolve_seed(random_state)
    labels = [] if data.classes is None else data.classes.tolist()
    if not labels and pos_label is not None:
        raise InputError(f"pos_label={pos_label!r} is for classifiers; the methods are regressors.")
    ordered_labels = order_positive_first(labels, pos_label) if labels else None
    # The AUC is the same for either class, so it does not require pos_label.
    scored_label = (ordered_labels or labels[::-1])[0] if len(labels) == 2 else None

    splitter = make_shuffle_splitter(n_splits, test_size, data) if cv is None else cv
    splits = make_splits(splitter, data, seed)
    require_disjoint_splits(splits)
    if loss == "auc":
        require_both_classes(splits, data.y)
    structure = infer_row_structure(cv, data.groups, splits)
    if structure.is_forward:
        splits = [(np.sort(train), test) for train, test in splits]
    for name, estimator in estimators.items():
        try:
            resolved_loss.get_response_method(estimator)
            bind_nested_searches(clone(estimator), structure)
        except InputError as error:
            raise InputError(f"Method {name!r}: {error}") from None

    study = Study(data, structure, resolved_loss, scored_label, get_config())
    seeds = np.random.default_rng(seed).integers(2**31 - 1, size=len(splits)).tolist()
    seeded_splits = list(zip(splits, seeds, strict=True))
    cache = ResultCache(memory, estimators, study, seeded_splits)
    results = cache.load_results()
    n_reused = len(results)
    tasks = [(name, index) for index in range(len(splits)) for name in estimators]
    if pending := [task for task in tasks if task not in results]:
        # Not scikit-learn's Parallel: its tasks reset the warning filters of concurrent threads.
        finished = Parallel(n_jobs, return_as="generator_unordered")(
            delayed(_run_task)((name, index), estimators[name], study, *seeded_splits[index])
            for name, index in pending
        )
        bar = create_progress_bar("Comparing", len(pending), "fit", disable=not progress)
        with bar, closing(cache):
            for task, result in finished:
                results[task] = result
                cache.store_result(task, result)
                bar.update()

    duplicate_share, exceeds_chance = measure_duplicates(data, splits)
    comparison = Comparison(
        splits=splits,
        pos_label=ordered_labels[0] if ordered_labels else None,
        duplicate_share=duplicate_share,
        n_reused=n_reused,
        _results={name: [results[name, i] for i in range(len(splits))] for name in estimators},
        _study=study,
        _uncached_reasons=cache.uncached_reasons,
    )
    _emit_warnings(comparison, has_duplicates=exceeds_chance)
    return comparison


def _check_methods(methods: Any) -> dict[str, Any]:
    if not isinstance(methods, Mapping) or not methods:
        raise InputError(
            "methods comes first, and must be a dict of one or more named estimators, such as "
            "{'linear': LinearRegression()} or ck.lecture_methods('regression')."
        )
    for name, estimator in methods.items():
        require_estimator(estimator, f"Method {name!r}")
    classifiers = [name for name, estimator in methods.items() if is_classifier(estimator)]
    if 0 < len(classifiers) < len(methods):
        raise InputError(
            f"methods mixes regressors with classifiers ({format_values(classifiers)}), whose "
            "risks cannot be compared. Make one comparison of each kind."
        )
    return {name: clone(estimator) for name, estimator in methods.items()}


def _run_task(
    task: TaskId, estimator: Any, study: Study, split: Split, seed: int
) -> tuple[TaskId, SplitResult]:
    return task, evaluate_split(estimator, study, split, seed)


def _emit_warnings(comparison: Comparison, *, has_duplicates: bool) -> None:
    """Warn of failures and duplicates, and repeat each warning of the fits once."""
    notes = comparison._format_failures()
    if not comparison.methods:
        raise InputError("\n".join(["Every method failed.", *notes]))
    for note in notes + [comparison._format_duplicates()] * has_duplicates:
        warnings.warn(note, RuntimeWarning, stacklevel=3)
    for name, results in comparison._results.items():
        split_indices = defaultdict(list)
        for index, result in enumerate(results):
            for warning in result.caught_warnings:
                split_indices[warning].append(index)
        for (category, message), indices in split_indices.items():
            location = f"split{'s' * (len(indices) > 1)} {format_values(indices, max_items=5)}"
            # __init__ is bypassed because some categories take other arguments than a message.
            warnings.warn(
                category.__new__(category, f"{name!r}, {location}: {message}"), stacklevel=3
            )
