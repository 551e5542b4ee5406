"""scors and rapidstats have no build for Python 3.15, so the harness times them under 3.14.

That process imports this file and the harness, and never coursekit.
"""

import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd

from .harness import measure_workload


def compute_scors_auc(labels: pd.Series, scores: pd.Series) -> float:
    import scors

    return scors.roc_auc(_mask_positives(labels), scores.to_numpy())


def compute_rapidstats_auc(labels: pd.Series, scores: pd.Series) -> float:
    from rapidstats.metrics import roc_auc

    return roc_auc(_mask_positives(labels), scores.to_numpy())


def compute_rapidstats_interval(labels: pd.Series, scores: pd.Series) -> list[float]:
    from rapidstats import Bootstrap

    low, _, high = Bootstrap(iterations=2000, seed=0).roc_auc(
        _mask_positives(labels), scores.to_numpy()
    )
    return [low, high]


def _mask_positives(labels: pd.Series) -> np.ndarray:
    # The peers take no text, so they get the quickest comparison that a user could write.
    return labels.to_numpy() if labels.dtype == bool else np.asarray(labels) == "yes"


if __name__ == "__main__":
    work, arguments, budget_seconds = pickle.load(sys.stdin.buffer)
    pickle.dump(measure_workload(partial(work, *arguments), budget_seconds), sys.stdout.buffer)
