"""Classes in the plane whose densities are known, so that the best possible rule is known too."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, softmax

from .._errors import InputError, require_choice, require_count, require_number
from .._validation import check_numeric_vector, check_table

# Two interlocking arcs, and a third class above them.
_CENTRES = (
    ((-2.0, -0.4), (-1.2, 1.1), (0.4, 1.1), (0.9, -0.2)),
    ((-0.7, -0.2), (-0.2, -1.5), (1.5, -1.5), (2.3, 0.1)),
    ((-2.7, 1.7), (-1.2, 2.7), (0.6, 2.7), (2.1, 1.8)),
)


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """Equally likely classes, each an equal-weight mixture of isotropic Gaussians.

    `predict` is the Bayes rule, so the mixture can be plotted and scored like a fitted classifier.

    Attributes
    ----------
    centres : ndarray of shape (n_classes, n_components, 2)
        The means of the Gaussians.
    spread : float
        Their standard deviation.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.datasets.gaussian_mixture().centres.shape
    (2, 4, 2)
    """

    centres: NDArray[np.float64]
    spread: float

    @property
    def classes_(self) -> NDArray[np.int64]:
        """The class labels, of shape (n_classes,).

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.datasets.gaussian_mixture().classes_
        array([0, 1])
        """
        return np.arange(len(self.centres))

    def sample(
        self, n: int, random_state: int | np.random.Generator | None = None
    ) -> tuple[pd.DataFrame, pd.Series]:
        """Draw independent points.

        Parameters
        ----------
        n : int
            The number of points.
        random_state : int, Generator or None, default=None
            The seed.

        Returns
        -------
        X : DataFrame of shape (n, 2)
            The coordinates `x1` and `x2`.
        y : Series of shape (n,)
            The classes.

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.datasets.gaussian_mixture().sample(5, random_state=0)[0].shape
        (5, 2)
        """
        n = require_count(n, "n")
        rng = np.random.default_rng(random_state)
        y, component = rng.integers(self.centres.shape[:2], size=(n, 2)).T
        points = rng.normal(self.centres[y, component], self.spread)
        return pd.DataFrame(points, columns=["x1", "x2"]), pd.Series(y, name="class")

    def densities(self, X: ArrayLike) -> NDArray[np.float64]:
        """Compute the density of each class at each point.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            Points in the plane.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.datasets.gaussian_mixture().densities([[0, 0]]).shape
        (1, 2)
        """
        return np.exp(self._compute_log_densities(X))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Compute the true posterior probability of each class at each point.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            Points in the plane.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.datasets.gaussian_mixture().predict_proba([[2, -2]]).round(2)
        array([[0., 1.]])
        """
        return softmax(self._compute_log_densities(X), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Apply the Bayes rule.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            Points in the plane.

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        >>> import coursekit as ck
        >>> ck.datasets.gaussian_mixture().predict([[0, 1], [2, -2]])
        array([0, 1])
        """
        return self._compute_log_densities(X).argmax(axis=1)

    @cached_property
    def bayes_error(self) -> float:
        """The error rate of `predict`, by numerical integration on a grid.

        Examples
        --------
        >>> import coursekit as ck
        >>> 0 < ck.datasets.gaussian_mixture().bayes_error < 0.5
        True
        """
        limit = np.abs(self.centres).max() + 5 * self.spread
        axis, step = np.linspace(-limit, limit, 401, retstep=True)
        density = self.densities(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
        return float((density.sum() - density.max(axis=1).sum()) * step**2 / len(self.centres))

    def _compute_log_densities(self, X: ArrayLike) -> NDArray[np.float64]:
        table = np.asarray(check_table(X))
        if table.shape[1] != 2:
            raise InputError(f"X must have two columns, x1 and x2; its shape is {table.shape}.")
        x1, x2 = (check_numeric_vector(column, "X")[:, None, None] for column in table.T)
        squared_distances = (x1 - self.centres[..., 0]) ** 2 + (x2 - self.centres[..., 1]) ** 2
        scale = 2 * np.pi * self.spread**2 * self.centres.shape[1]
        return logsumexp(-squared_distances / (2 * self.spread**2), axis=2) - np.log(scale)


def gaussian_mixture(n_classes: int = 2, *, spread: float = 0.6) -> GaussianMixture:
    """Make classes in the plane with known densities and a curved Bayes boundary.

    Parameters
    ----------
    n_classes : {2, 3}, default=2
        The number of classes, each a mixture of four Gaussians.
    spread : float in [0.1, 10], default=0.6
        The standard deviation of the Gaussians. A larger one increases the overlap.

    Returns
    -------
    GaussianMixture

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.datasets.gaussian_mixture(3).classes_
    array([0, 1, 2])
    """
    require_choice(require_count(n_classes, "n_classes"), (2, 3), "n_classes")
    spread = require_number(spread, "spread", low=0.1, high=10)
    return GaussianMixture(np.array(_CENTRES[:n_classes]), spread)
