import numpy as np
from scipy.optimize import rosen, rosen_der

from coursekit.estimators.lbfgs import HISTORY_SIZE, minimize_batch


def test_each_problem_reaches_its_own_minimum():
    shifts = np.random.default_rng(0).normal(size=(5, 3))

    def make_objective(active):
        def evaluate_objective(points):
            shifted = points - shifts[active]
            return rosen(shifted.T), np.array([rosen_der(point) for point in shifted])

        return evaluate_objective

    start = np.zeros_like(shifts)
    start[2] = shifts[2] + 1
    solutions, minima, iteration_counts = minimize_batch(make_objective, start, 1e-14, 1000)
    np.testing.assert_allclose(solutions, shifts + 1, atol=1e-5)
    np.testing.assert_allclose(minima, 0, atol=1e-10)
    assert iteration_counts[2] == 1
    assert HISTORY_SIZE < iteration_counts.max() < 200
