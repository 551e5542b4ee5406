"""L-BFGS on a batch of independent problems.

On a small table one iteration of `scipy.optimize.minimize` is mostly call overhead. Here each
NumPy call advances every problem that has not converged.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._typing import IndexArray

type Array = NDArray[np.floating]
type Objective = Callable[[Array], tuple[Array, Array]]
"""Maps points (n_problems, n_variables) to their values and their gradients."""

HISTORY_SIZE = 30
ARMIJO_FRACTION = 1e-4


def minimize_batch(
    make_objective: Callable[[IndexArray], Objective], start: Array, tol: float, max_iter: int
) -> tuple[Array, Array, IndexArray]:
    """Return each problem's solution, objective value and iteration count.

    `make_objective(indices)` builds the objective of those rows of `start`. A problem has
    converged when the actual and the predicted relative change of its value are below `tol`.
    """
    solutions, minima, iteration_counts = (
        start.copy(),
        np.empty(len(start)),
        np.zeros(len(start), int),
    )
    active = np.arange(len(start))
    objective = make_objective(active)
    point = start.copy()
    value, gradient = objective(point)
    # Compact form of the inverse Hessian (Byrd, Nocedal and Schnabel, 1994), in ring buffers:
    # the steps S, the gradient changes Y, the diagonal of S Y', and its upper triangle's inverse.
    S, Y = np.zeros((2, len(start), HISTORY_SIZE, start.shape[1]), start.dtype)
    diagonal = np.zeros(S.shape[:2], start.dtype)
    inverse = np.zeros((*diagonal.shape, HISTORY_SIZE), start.dtype)
    scale = 1 / np.maximum(np.linalg.norm(gradient, axis=1), 1)
    step_length = np.ones_like(value)
    for iteration in range(1, max_iter + 1):
        weights = np.matvec(inverse, np.matvec(S, gradient))
        direction = scale[:, None] * (np.vecmat(weights, Y) - gradient)
        direction -= np.vecmat(np.vecmat(diagonal * weights + np.matvec(Y, direction), inverse), S)
        slope, step = np.vecdot(direction, gradient), step_length[:, None] * direction
        new_value, new_gradient = objective(trial := point + step)
        decrease, change = value - new_value, new_gradient - gradient

        # A pair without positive curvature gets zero weight.
        curvature, change_norm = np.vecdot(step, change), np.vecdot(change, change)
        is_convex = curvature > 1e-6 * change_norm
        np.divide(curvature, change_norm, out=scale, where=is_convex)
        reciprocal = 1 / np.where(is_convex, curvature, np.inf)
        slot = iteration % HISTORY_SIZE
        S[:, slot], Y[:, slot], diagonal[:, slot], inverse[:, slot] = step, change, curvature, 0
        inverse[:, :, slot] = np.matvec(inverse, np.matvec(S, change)) * -reciprocal[:, None]
        inverse[:, slot, slot] = reciprocal

        # The line search takes one trial per iteration, so that no problem waits for another.
        accepted = decrease >= ARMIJO_FRACTION * step_length * np.abs(slope)
        np.copyto(point, trial, where=accepted[:, None])
        np.copyto(gradient, new_gradient, where=accepted[:, None])
        np.copyto(value, new_value, where=accepted)
        done = np.maximum(np.abs(decrease), -slope * step_length) <= tol * np.maximum(value, 1)
        step_length = np.where(accepted, np.where(is_convex, 1, 3 * step_length), step_length / 2)

        if iteration == max_iter or done.any():
            solutions[active], minima[active], iteration_counts[active] = point, value, iteration
            if done.all():
                break
            state = active, point, value, gradient, S, Y, diagonal, inverse, scale, step_length
            active, point, value, gradient, S, Y, diagonal, inverse, scale, step_length = (
                array[~done] for array in state
            )
            objective = make_objective(active)
    return solutions, minima, iteration_counts
