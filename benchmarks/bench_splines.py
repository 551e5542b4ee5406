"""Smoothing splines: a bias–variance study against SciPy, and one large fit against R."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import make_smoothing_spline

import coursekit as ck

from .harness import Benchmark, RPeer

DFS = np.linspace(2.5, 25, 30)
N_SAMPLES = 500
NOISE_SD = 0.5


def make_bias_variance_benchmark(n: int) -> Benchmark:
    x = np.sort(np.random.default_rng(n).uniform(0, 10, n))
    # SciPy cannot search for a df, so each λ is computed outside the timed code.
    penalties = [ck.SmoothingSpline(df).fit(x, x).lambda_ for df in DFS]

    def run_coursekit() -> Any:
        options: dict[str, Any] = {
            "noise_sd": NOISE_SD,
            "method": "simulation",
            "n_repeats": N_SAMPLES,
        }
        result = ck.bias_variance(ck.SmoothingSpline(), x, np.sin, vary={"df": DFS}, **options)
        return result.table[["bias2", "variance"]].to_numpy()

    def run_scipy_batched() -> list[list[float]]:
        noise = NOISE_SD * np.random.default_rng(0).standard_normal((N_SAMPLES, n))
        samples = (np.sin(x) + noise).T
        rows = []
        for penalty in penalties:
            fits = make_smoothing_spline(x, samples, lam=penalty)(x)
            variance = fits.var(axis=1, ddof=1).mean()
            bias2 = ((fits.mean(axis=1) - np.sin(x)) ** 2).mean() - variance / N_SAMPLES
            rows.append([max(bias2, 0), variance])
        return rows

    return Benchmark(
        f"Spline bias–variance, n = {n}, {len(DFS)} df × {N_SAMPLES} samples",
        run_coursekit,
        {"SciPy, batched": run_scipy_batched},
        {"SciPy, batched": 10},
        lambda actual, expected: np.allclose(actual, expected, atol=1e-5),
    )


def make_fit_benchmark(n: int, df: float) -> Benchmark:
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, n)
    y = np.sin(x) + rng.normal(0, NOISE_SD, n)
    frame, grid = pd.DataFrame({"x": x, "y": y}), np.linspace(0, 10, 200)
    r_fit = f"predict(smooth.spline(x, y, df = {df}), grid)$y"
    return Benchmark(
        f"One spline, {n:,} points, df = {df}",
        lambda: ck.SmoothingSpline(df).fit(frame[["x"]], frame["y"]).predict(grid),
        {"R smooth.spline": RPeer("", r_fit, {"x": x, "y": y, "grid": grid})},
        {"R smooth.spline": 10},
        lambda actual, expected: np.allclose(actual, expected, rtol=0, atol=1e-3 * y.std()),
    )


def iter_benchmarks() -> Iterator[Benchmark]:
    yield make_bias_variance_benchmark(50)
    yield make_bias_variance_benchmark(200)
    yield make_fit_benchmark(100_000, df=12)
