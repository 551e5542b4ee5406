"""AUC, the ROC table and the intervals, from the Series that users pass."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

import coursekit as ck

from .harness import Benchmark, OlderPythonPeer, RPeer
from .older_python import compute_rapidstats_auc, compute_rapidstats_interval, compute_scors_auc

PROC = "suppressMessages(library(pROC))"


@lru_cache(maxsize=1)
def make_sample(n_rows: int, kind: str = "untied") -> tuple[pd.Series, pd.Series]:
    """30% positives, and probabilities; tied ones have three decimals."""
    rng = np.random.default_rng(0)
    positive = rng.random(n_rows) < 0.3
    margin = rng.normal(size=n_rows) + positive
    scores = margin if kind == "signed" else 1 / (1 + np.exp(-margin))
    labels = pd.Series(positive)
    if kind == "text labels":
        labels = labels.map({True: "yes", False: "no"})
    return labels, pd.Series(scores.round(3) if kind == "tied" else scores)


def make_auc_benchmark(exponent: int, kind: str) -> Benchmark:
    get_data = partial(make_sample, 10**exponent, kind)
    pos_label = "yes" if kind == "text labels" else None
    peers = {
        "scors": OlderPythonPeer("scors", compute_scors_auc, get_data),
        "rapidstats": OlderPythonPeer("rapidstats", compute_rapidstats_auc, get_data),
    }
    return Benchmark(
        f"AUC, 10^{exponent} scores, {kind}",
        lambda: ck.auc(*get_data(), pos_label=pos_label),
        peers,
        {} if pos_label else dict.fromkeys(peers, 4),
        lambda actual, expected: abs(actual - expected) < 1e-9,
    )


def make_roc_benchmark(exponent: int, kind: str) -> Benchmark:
    get_data = partial(make_sample, 10**exponent, kind)
    pos_label = "yes" if kind == "text labels" else None

    def run_sklearn() -> Any:
        from sklearn.metrics import roc_curve

        return roc_curve(*get_data(), pos_label=pos_label, drop_intermediate=False)

    return Benchmark(
        f"ROC table, 10^{exponent} scores, {kind}",
        lambda: ck.rank(*get_data(), pos_label=pos_label).roc(),
        {"scikit-learn": run_sklearn},
        {"scikit-learn": 7} if exponent >= 5 else {},
        lambda actual, expected: np.allclose(
            actual[["fpr", "tpr", "threshold"]].to_numpy().T, expected
        ),
    )


def get_bounds(interval: Any) -> list[float]:
    return [interval.low, interval.high]


def make_bootstrap_benchmark() -> Benchmark:
    y, score = make_sample(10**4)
    expression = (
        'ci.auc(roc(y, score, levels = 0:1, direction = "<"), method = "bootstrap")[c(1, 3)]'
    )
    return Benchmark(
        "Bootstrap interval of AUC, 10^4 × 2000",
        lambda: get_bounds(ck.rank(y, score).auc_interval("bootstrap")),
        {
            "rapidstats": OlderPythonPeer(
                "rapidstats", compute_rapidstats_interval, lambda: (y, score)
            ),
            "pROC": RPeer(f"{PROC}; set.seed(0)", expression, {"y": y, "score": score}),
        },
        {"rapidstats": 8, "pROC": 8},
        # The draws differ: two bounds have a Monte Carlo error of about 0.0005.
        lambda actual, expected: np.allclose(actual, expected, rtol=0, atol=0.002),
    )


def make_delong_benchmarks() -> Iterator[Benchmark]:
    y, a = make_sample(10**6)
    b = a + np.random.default_rng(1).normal(scale=0.05, size=len(a))
    setup = f'{PROC}; curve <- function(score) roc(y, score, levels = 0:1, direction = "<")'
    yield Benchmark(
        "DeLong interval, 10^6",
        lambda: get_bounds(ck.rank(y, a).auc_interval()),
        {"pROC": RPeer(setup, "ci.auc(curve(a))[c(1, 3)]", {"y": y, "a": a})},
        {"pROC": 8},
        lambda actual, expected: np.allclose(actual, expected, rtol=0, atol=1e-9),
    )
    expression = "unname(roc.test(curve(a), curve(b), method = 'delong', paired = TRUE)$statistic)"
    yield Benchmark(
        "DeLong paired test, 10^6",
        lambda: ck.delong_test(y, a, b).z,
        {"pROC": RPeer(setup, expression, {"y": y, "a": a, "b": b})},
        {"pROC": 8},
    )


def iter_benchmarks() -> Iterator[Benchmark]:
    for exponent in (6, 7):
        yield from (make_auc_benchmark(exponent, kind) for kind in ("untied", "tied"))
    yield from (make_auc_benchmark(6, kind) for kind in ("signed", "text labels"))
    yield from (make_roc_benchmark(exponent, "untied") for exponent in range(3, 8))
    yield from (make_roc_benchmark(6, kind) for kind in ("tied", "text labels"))
    yield make_bootstrap_benchmark()
    yield from make_delong_benchmarks()
