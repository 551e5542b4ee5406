"""A neural network with one hidden layer and weight decay, as in the lecture."""

import warnings
from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning

from .._errors import require_count, require_number
from .._estimators import resolve_seed
from .._typing import FloatArray, IndexArray, RandomStateLike
from .base import BatchClassifier, BatchEstimator, BatchRegressor
from .lbfgs import Array, Objective, minimize_batch

# An approximate second derivative of one row's loss. It scales the steps, not the objective.
CURVATURE = 0.02
MIN_FLOAT32_TOL = 1e-5


class _Network(BatchEstimator):
    route = "network"
    _batched_parameters: ClassVar = {"size", "decay"}

    def __init__(
        self,
        size: int = 5,
        decay: float = 1.0,
        *,
        tol: float = 1e-5,
        max_iter: int = 5000,
        random_state: RandomStateLike = None,
    ) -> None:
        self.size = size
        self.decay = decay
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    @abstractmethod
    def _compute_loss(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        """Return each network's summed loss, and its gradient with respect to `outputs`.

        `outputs` has shape (n_networks, n_outputs, n_samples).
        """

    def _fit_batch(self, models: list[Self], X: FloatArray, targets: FloatArray) -> None:
        sizes = np.array([require_count(model.size, "size") for model in models])
        decays = np.array([require_number(model.decay, "decay", low=0) for model in models])
        tol, max_iter = (
            require_number(self.tol, "tol", low=0),
            require_count(self.max_iter, "max_iter"),
        )
        dtype = np.float32 if tol >= MIN_FLOAT32_TOL else np.float64
        # L-BFGS needs fewer iterations on the principal axes, each scaled by its curvature.
        center = X.mean(axis=0)
        left, singular_values, axes = np.linalg.svd(X - center, full_matrices=False)
        inputs = np.vstack([(left * singular_values).T, np.ones(len(X))], dtype=dtype)
        (input_count, row_count), output_count = inputs.shape, targets.shape[1]

        # A network is a matrix, padded to the largest size. Row 0 has the output intercepts.
        # Each other row has one hidden unit's input weights, intercept and output weights.
        shape = (len(models), sizes.max() + 1, input_count + output_count)
        penalty = np.full(shape, decays[:, None, None])
        penalty[:, 0] = penalty[..., input_count - 1] = 0
        squared_norms = np.append(singular_values**2, [row_count] * (1 + output_count))
        scale = 1 / np.sqrt(CURVATURE * squared_norms + penalty + 1e-8)
        rng = np.random.default_rng(resolve_seed(self.random_state))
        start = np.full(shape, rng.uniform(-1, 1, shape[1:]))
        start[..., :input_count] *= np.sqrt(CURVATURE * row_count / input_count)
        start[..., input_count:] /= scale[..., input_count:] * np.sqrt(sizes + 1)[:, None, None]
        scale[np.arange(shape[1]) > sizes[:, None]] = scale[:, 0, :input_count] = 0

        scale, penalty = scale.astype(dtype), penalty.astype(dtype)
        solutions, minima, iteration_counts = minimize_batch(
            lambda active: self._make_objective(
                inputs, targets, sizes[active], scale[active], penalty[active]
            ),
            start.reshape(len(models), -1).astype(dtype),
            tol,
            max_iter,
        )
        for index, model in enumerate(models):
            weights = (solutions[index].reshape(shape[1:]) * scale[index])[: model.size + 1]
            inner, outer = np.hsplit(weights, [input_count])
            model.coefs_ = [(inner[1:, :-1] @ axes).T, outer[1:]]
            model.intercepts_ = [inner[1:, -1] - center @ model.coefs_[0], outer[0]]
            model.loss_, model.n_iter_ = minima[index] / row_count, int(iteration_counts[index])
        if iteration_counts.max() == max_iter:
            message = f"The network did not converge in {max_iter=}; increase decay or max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _make_objective(
        self, inputs: Array, targets: Array, sizes: IndexArray, scale: Array, penalty: Array
    ) -> Objective:
        """Evaluate the networks as one wide network whose output layer is block-diagonal."""
        input_count, row_count = inputs.shape
        targets = np.ascontiguousarray(targets.T, dtype=inputs.dtype)
        indices = np.arange(scale.size).reshape(scale.shape)
        networks, units = np.nonzero(np.arange(scale.shape[1] - 1) < sizes[:, None])
        inner_indices, unit_outputs = np.hsplit(indices[networks, units + 1], [input_count])
        # Entries outside the blocks point to index 0, whose scale is zero.
        outer_indices = np.zeros((len(sizes), len(targets), len(units) + 1), np.intp)
        outer_indices[networks, :, np.arange(len(units))] = unit_outputs
        outer_indices[..., -1] = indices[:, 0, input_count:]
        scale, penalty = scale.reshape(len(sizes), -1), penalty.reshape(len(sizes), -1)
        hidden, gradient = np.ones((len(units) + 1, row_count), inputs.dtype), np.zeros_like(scale)
        activations, buffer = hidden[:-1], np.empty_like(hidden[:-1])

        def evaluate_objective(points: Array) -> tuple[Array, Array]:
            weights = points * scale
            outer = weights.take(outer_indices).reshape(-1, len(hidden))
            np.tanh(np.dot(weights.take(inner_indices), inputs, out=buffer), out=activations)
            outputs = (outer @ hidden).reshape(len(sizes), -1, row_count)
            losses, errors = self._compute_loss(outputs, targets)
            errors = errors.reshape(-1, row_count)
            gradient.put(outer_indices, errors @ hidden.T)
            derivatives = np.subtract(1, np.square(activations, out=activations), out=activations)
            derivatives *= np.dot(outer[:, :-1].T, errors, out=buffer)
            gradient.put(inner_indices, derivatives @ inputs.T)
            shrinkage = penalty * weights
            return losses + np.vecdot(shrinkage, weights) / 2, (gradient + shrinkage) * scale

        return evaluate_objective

    def _predict_targets(self, X: FloatArray) -> FloatArray:
        hidden = np.tanh(X @ self.coefs_[0] + self.intercepts_[0])
        return hidden @ self.coefs_[1] + self.intercepts_[1]


class NetworkRegressor(BatchRegressor, _Network):
    """One hidden layer of tanh units, fitted by L-BFGS to the standardised response.

    The objective is that of scikit-learn's MLP with `alpha=decay`: the summed loss, plus `decay`
    times half the sum of squared weights. Standardise the features first.

    Parameters
    ----------
    size : int, default=5
        Number of hidden units.
    decay : float, default=1.0
        Weight decay.
    tol : float, default=1e-5
        The fit ends when an iteration changes the objective by less than this fraction. Below
        the default, it runs in double precision.
    max_iter : int, default=5000
        Maximum number of evaluations of the objective.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the initial weights.

    Attributes
    ----------
    coefs_, intercepts_ : list of two ndarrays
        The hidden and the output layer, as in scikit-learn's MLP.
    loss_ : float
        The objective divided by the number of samples.
    n_iter_ : int
        Number of evaluations of the objective.

    Examples
    --------
    >>> network = NetworkRegressor(3, 0.01, random_state=0).fit([[-1], [0], [1]], [5, 0, 5])
    >>> network.predict([[-1], [1]]).round()
    array([5., 5.])
    """

    def _compute_loss(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        errors = outputs - targets
        return np.vecdot(errors, errors)[:, 0] / 2, errors


class NetworkClassifier(BatchClassifier, _Network):
    """`NetworkRegressor` with the log loss: a logistic output for two classes, else a softmax.

    Examples
    --------
    >>> network = NetworkClassifier(3, 0.01, random_state=0).fit([[-1], [0], [1]], ["a", "b", "a"])
    >>> network.predict([[0], [1]]).tolist()
    ['b', 'a']
    """

    def _predict_targets(self, X: FloatArray) -> FloatArray:
        outputs = super()._predict_targets(X)
        return expit(outputs) if len(self.classes_) == 2 else softmax(outputs, axis=1)

    def _compute_loss(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        is_binary = len(self.classes_) == 2
        shift = np.maximum(outputs, 0) if is_binary else outputs.max(axis=1, keepdims=True)
        odds = np.exp(outputs - shift)
        total = odds + np.exp(-shift) if is_binary else odds.sum(axis=1, keepdims=True)
        losses = np.log(total) + shift - (outputs * targets).sum(axis=1, keepdims=True)
        return losses.sum(axis=(1, 2)), odds / total - targets
