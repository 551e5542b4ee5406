import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.auditing.leakage import compute_strength


@pytest.mark.parametrize(
    ("target", "make_column"),
    [
        ("amount", lambda t: t["amount"].mask(t.index % 2 == 0)),
        ("amount", lambda t: (1200 * t["amount"] + 5).round(2)),
        ("churn", lambda t: t["churn"].map({"oui": 7, "non": 3})),
    ],
)
def test_copy_of_target_is_dropped(table, get_findings, target, make_column):
    result = ck.audit(table.assign(leak=make_column(table)), target)
    assert "leak" not in result.X
    assert get_findings(result, "leak").loc["leak", "found"] == "a copy of the target"
    assert result.strengths()["leak"] > 0.3


@pytest.mark.parametrize(
    ("target", "make_column", "evidence"),
    [
        ("amount", lambda t: np.exp(-t["amount"]), "rank correlation .* -1.000"),
        ("amount", lambda t: t["amount"] + t["a"] / 10, "rank correlation"),
        ("amount", lambda t: np.where(t["amount"] > 0, "high", "low"), "a binning of the target"),
        ("amount", lambda t: (t["amount"] > 0) * 1, "a binning of the target"),
        ("churn", lambda t: t["b"].where(t["churn"] == "oui"), "when the target is"),
        ("churn", lambda t: t["b"] + 100 * (t["churn"] == "oui"), "the target is a binning"),
        ("churn", lambda t: t["churn"] + t["town"], "100% of the target"),
        ("churn", lambda t: t["churn"].mask(t.index == t["a"].idxmin(), "oui"), "alone"),
    ],
)
def test_possible_leak_raises_until_settled(table, get_findings, target, make_column, evidence):
    table["leak"] = make_column(table)
    with pytest.raises(ck.InputError, match=rf"(?s)'leak': .*{evidence}.*keep.*drop"):
        ck.audit(table, target)
    assert "leak" not in ck.audit(table, target, drop="leak").X
    result = ck.audit(table, target, keep="leak")
    assert "leak" in result.X
    assert get_findings(result, "leak").loc["leak", "done"] == "kept, as asked"


def test_call_duration_is_reported_as_strong(get_findings):
    result = ck.audit(ck.datasets.load("bank_deposit").frame, "y")
    assert get_findings(result, "strong").index.tolist() == ["duration"]


@pytest.mark.parametrize("has_classes", [False, True])
def test_noise_is_not_a_leak(has_classes):
    rng = np.random.default_rng(2)
    noise = pd.DataFrame(rng.normal(size=(40, 100))).mask(rng.random((40, 100)) < 0.3)
    noise["y"] = np.arange(40) % 3 == 0 if has_classes else rng.normal(size=40)
    assert ck.audit(noise, "y").X.shape == (40, 100)


@pytest.mark.parametrize("target", ["amount", "churn"])
def test_strength_is_leave_one_out_r2(table, target):
    level = table["a"].round().astype(str).mask(table.index == 0, "singleton")
    y = table[target]
    values = (pd.get_dummies(y) if target == "churn" else y.rank().to_frame()).astype(float)
    others = [values[(level == level[i]) & (level.index != i)] for i in table.index]
    predicted = np.array([(rows if len(rows) else values).mean() for rows in others])
    r2 = 1 - ((values - predicted) ** 2).sum().sum() / ((values - values.mean()) ** 2).sum().sum()
    assert r2 > 0
    assert compute_strength(level, y) == pytest.approx(r2)
