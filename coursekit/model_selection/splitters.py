"""Splitters, and the validation of their splits before any model is fitted."""

from collections.abc import Iterable, Iterator
from copy import copy
from numbers import Integral, Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection as ms

from .._errors import InputError, format_values, require_count, require_number
from .._typing import Split
from .data import ResamplingData


class GroupTimeSeriesSplit(ms.TimeSeriesSplit):
    """A `TimeSeriesSplit` that removes the test rows' groups from each training set."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test indices of each split that has training rows."""
        codes = None if groups is None else pd.factorize(np.asarray(groups))[0]
        for train, test in super().split(X):
            if codes is not None:
                train = train[~np.isin(codes[train], codes[test])]
            # The training set is empty if the first group extends into the first test set.
            if len(train):
                yield train, test


def make_splits(cv: Any, data: ResamplingData, seed: int) -> list[Split]:
    """Return the validated splits of `cv`: a number of folds, a splitter or index pairs."""
    if isinstance(cv, type):
        raise InputError(f"cv is a class. Pass an instance: {cv.__name__}().")
    if isinstance(cv, Number | str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        cv = _make_default_splitter(require_count(cv, "cv", minimum=2), data, seed)
    if isinstance(cv, ms.StratifiedKFold | ms.StratifiedGroupKFold):
        _require_class_sizes(data.y, cv.n_splits)
    indices = np.arange(len(data.y))
    try:
        pairs = _run_splitter(cv, data, seed) if hasattr(cv, "split") else cv
        splits = [(indices[train], indices[test]) for train, test in pairs]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"cv cannot split {len(indices)} rows into folds: {error}") from error
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError(
            "cv gave no fold, or an empty one. A generator is exhausted after one use: pass the "
            "splitter itself, or a list of (training indices, test indices)."
        )
    if data.groups is not None:
        _require_disjoint_groups(splits, data.groups)
    if data.classes is not None:
        _require_all_classes_in_training(splits, data.y, data.classes)
    return splits


def make_shuffle_splitter(n_splits: int, test_size: float, data: ResamplingData) -> Any:
    """Return a splitter of repeated random splits: by group, else stratified for classes."""
    n_splits = require_count(n_splits, "n_splits")
    if not isinstance(test_size, Integral):
        require_number(test_size, "test_size", low=0, high=1)
    ungrouped = ms.ShuffleSplit if data.classes is None else ms.StratifiedShuffleSplit
    splitter_class = ungrouped if data.groups is None else ms.GroupShuffleSplit
    return splitter_class(n_splits, test_size=test_size)


def find_single_class_splits(splits: list[Split], y: NDArray[Any]) -> list[int]:
    """Return the indices of the splits whose test rows hold one class."""
    return [index for index, (_, test) in enumerate(splits) if (y[test] == y[test[0]]).all()]


def require_both_classes(splits: list[Split], y: NDArray[Any]) -> None:
    """Raise InputError if the AUC is undefined on a test set."""
    if indices := find_single_class_splits(splits, y):
        raise InputError(
            f"AUC and ROC curves are undefined: the test rows hold one class only in split "
            f"{format_values(indices, max_items=5)}. Use larger or stratified test sets."
        )


def require_disjoint_splits(splits: list[Split]) -> None:
    """Raise InputError if a split tests on one of its training rows."""
    for index, (train, test) in enumerate(splits):
        if np.isin(test, train).any():
            raise InputError(f"Split {index} has rows both in training and in test. Correct cv.")


def _make_default_splitter(n_folds: int, data: ResamplingData, seed: int) -> Any:
    if n_folds > len(data.y):
        raise InputError(
            f"cv={n_folds} asks for more folds than there are rows (n_samples={len(data.y)}). "
            "Lower cv."
        )
    if data.groups is not None:
        if n_folds > (n_groups := len(pd.unique(data.groups))):
            raise InputError(
                f"cv={n_folds} asks for more folds than the {n_groups} groups. Lower cv."
            )
        splitter_class = ms.GroupKFold if data.classes is None else ms.StratifiedGroupKFold
        return splitter_class(n_folds, shuffle=True, random_state=seed)
    if data.classes is None:
        return ms.KFold(n_folds, shuffle=True, random_state=seed)
    counts = np.unique_counts(data.y).counts
    # A class cannot reach every fold, but the table is small and no class is rare.
    if max(3, counts.mean() / 2) <= counts.min() < n_folds:
        return _make_round_robin_folds(data.y, n_folds, seed)
    return ms.StratifiedKFold(n_folds, shuffle=True, random_state=seed)


def _make_round_robin_folds(y: NDArray[Any], n_folds: int, seed: int) -> list[Split]:
    """Assign shuffled indices, sorted by class, to `n_folds` folds round-robin."""
    indices = np.random.default_rng(seed).permutation(len(y))
    indices = indices[y[indices].argsort(kind="stable")]
    tests = [np.sort(indices[start::n_folds]) for start in range(n_folds)]
    return [(np.setdiff1d(indices, test), test) for test in tests]


def _run_splitter(splitter: Any, data: ResamplingData, seed: int) -> Iterable[Split]:
    if getattr(splitter, "random_state", seed) is None:
        splitter = copy(splitter)
        splitter.random_state = seed
    groups = data.groups
    # scikit-learn's splitters warn about groups that they ignore; the splits are checked instead.
    is_built_in = getattr(ms, type(splitter).__name__, None) is type(splitter)
    if groups is not None and is_built_in:
        groups = groups if splitter.get_metadata_routing().consumes("split", ["groups"]) else None
    return splitter.split(data.X, data.y, groups)


def _require_class_sizes(y: NDArray[Any], n_folds: int) -> None:
    classes, counts = np.unique(y, return_counts=True)
    if (min_count := counts.min()) < n_folds:
        hint = f"lower cv to {min_count}, or " if min_count > 1 else ""
        raise InputError(
            f"Class {format_values([classes[counts.argmin()]])} is too rare for {n_folds} folds: "
            f"it has {min_count} row{'s' * int(min_count > 1)} and each fold needs one. You can "
            f"{hint}merge it with another class."
        )


def _require_disjoint_groups(splits: list[Split], groups: NDArray[Any]) -> None:
    codes = pd.factorize(groups)[0]
    for index, (train, test) in enumerate(splits):
        if np.isin(codes[test], codes[train]).any():
            raise InputError(
                f"cv ignores groups: split {index} has a group both in training and in test. "
                "Leave cv unset, or pass a number of folds or a splitter such as GroupKFold."
            )


def _require_all_classes_in_training(
    splits: list[Split], y: NDArray[Any], classes: NDArray[Any]
) -> None:
    codes = classes.searchsorted(y)
    for index, (train, _) in enumerate(splits):
        if len(absent := classes[np.bincount(codes[train], minlength=len(classes)) == 0]):
            raise InputError(
                f"The training rows of fold {index} lack class {format_values(absent)}, so no "
                "model could predict it. Use shuffled, stratified folds, as an integer cv does, "
                "or merge a class that is too rare or lies in one group."
            )
