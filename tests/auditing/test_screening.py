import numpy as np
import pandas as pd
import pytest

import coursekit as ck

ROWS = np.arange(200)
DAYS = pd.date_range("2024-01-01", periods=200)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("n", np.random.default_rng(1).permutation(200) + 1000, "identifier"),
        ("client_id", ROWS * 37, "identifier"),
        ("Unnamed: 0", ROWS, "identifier"),
        ("ref", [f"C{i}" for i in ROWS], "identifier"),
        ("note", [f"called back on day {i}" for i in ROWS], "free text"),
        ("one", 1, "constant"),
        ("void", np.nan, "constant"),
        ("day", DAYS, "date"),
        ("day", DAYS.date, "date"),
        ("day", DAYS.strftime("%d/%m/%Y"), "date"),
        ("day", DAYS.strftime("%d %b %Y"), "date"),
    ],
)
def test_unusable_column_is_dropped_and_reported(table, get_findings, name, values, kind):
    table[name] = values
    result = ck.audit(table, "churn")
    assert name not in result.X
    assert get_findings(result, kind).index.tolist() == [name]
    assert name in ck.audit(table, "churn", keep=[name]).X


@pytest.mark.parametrize(
    "values",
    [
        np.sort(np.random.default_rng(1).choice(10**6, 200, replace=False)),
        1820 + ROWS,
        [f"cabin {i}" if i % 4 == 0 else None for i in ROWS],
        [f"brand {i}" if i % 3 else "none" for i in ROWS],
    ],
    ids=["sorted amounts", "years", "mostly missing", "one frequent level"],
)
def test_column_with_many_values_is_kept(table, values):
    assert "v" in ck.audit(table.assign(v=values), "churn").X


@pytest.mark.parametrize(
    ("name", "make_column", "advice"),
    [
        ("n", lambda t: t["a"].rank(), "row number in drop"),
        ("client_id", lambda t: ROWS // 4, "as group"),
        ("weight", lambda t: [f"{i} kg" if i % 2 else f"{i} lb" for i in ROWS], "plain numbers"),
    ],
)
def test_ambiguous_column_raises_until_settled(table, name, make_column, advice):
    table[name] = make_column(table)
    with pytest.raises(ck.InputError, match=rf"(?s)'{name}'.*{advice}"):
        ck.audit(table, "amount")
    assert name in ck.audit(table, "amount", keep=name).X
    assert name not in ck.audit(table, "amount", drop=name).X
