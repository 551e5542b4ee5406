"""Type aliases and protocols of the public signatures."""

from collections.abc import Iterable
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type MatrixLike = ArrayLike | pd.DataFrame | sparray | spmatrix
"""One row per observation. A polars DataFrame is array-like."""
type RandomStateLike = int | np.random.RandomState | np.random.Generator | None


class Estimator(Protocol):
    """The part of scikit-learn's estimator API that the library calls."""

    def fit(self, X: Any, y: Any) -> Self: ...
    def predict(self, X: Any) -> Any: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def set_params(self, **params: Any) -> Self: ...


class Splitter(Protocol):
    """A scikit-learn cross-validation splitter."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[Split]: ...


type Split = tuple[IndexArray, IndexArray]
"""Training indices and test indices."""
type CVLike = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
