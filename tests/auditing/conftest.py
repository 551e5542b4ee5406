import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """200 clean rows, with a numeric target `amount` and a binary target `churn`."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200))
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "town": rng.choice(["Lyon", "Nice", "Metz"], 200),
            "amount": a + b + rng.normal(size=200),
            "churn": np.where(a + b + rng.normal(size=200) > 1, "oui", "non"),
        }
    )


@pytest.fixture
def get_findings():
    return lambda result, kind: result.findings[result.findings["kind"] == kind].set_index("column")
