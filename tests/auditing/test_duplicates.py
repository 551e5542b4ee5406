import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.auditing.duplicates import drop_copies
from coursekit.auditing.findings import AuditLog


@pytest.mark.parametrize("copy_count", [1, 7, 200])
def test_copies_of_precise_rows_are_dropped(table, copy_count):
    repeated = pd.concat([table, table.head(copy_count)])
    assert ck.audit(repeated, "churn").X.index.equals(table.index)
    assert len(ck.audit(repeated, "churn", duplicates="keep").X) == len(repeated)


def test_one_continuous_column_identifies_copies(table):
    frame = table[["a", "churn"]].assign(**dict.fromkeys("uvw", np.arange(len(table)) % 10))
    assert len(ck.audit(pd.concat([frame, frame[:7]]), "churn").X) == len(table)


def test_coarse_rows_are_copies_only_under_one_identifier(table, get_findings):
    coarse = table[["town", "churn"]]
    result = ck.audit(coarse, "churn")
    assert len(result.X) == len(table)
    assert get_findings(result, "duplicates")["done"].item().startswith("kept")
    identified = coarse.assign(id=range(len(table)))
    assert len(ck.audit(pd.concat([identified, identified[:7]]), "churn").X) == len(table)
    with pytest.raises(ck.InputError, match="Only 6 rows"):
        ck.audit(coarse, "churn", duplicates="drop")


def test_rows_with_distinct_identifiers_are_kept_unless_asked(table):
    repeated = pd.concat([table, table.head(7)]).assign(id=range(len(table) + 7))
    assert len(ck.audit(repeated, "churn").X) == len(table) + 7
    assert len(ck.audit(repeated, "churn", duplicates="drop").X) == len(table)


@pytest.mark.parametrize("has_identifier", [False, True])
@pytest.mark.parametrize("dormant_count", [2, 80])
def test_dormant_accounts_are_kept(has_identifier, dormant_count):
    rng = np.random.default_rng(0)
    usage = pd.DataFrame(rng.gamma(2, 20, (200, 12)).round(1)).assign(left=rng.random(200) < 0.2)
    usage.iloc[:dormant_count, :12], usage.loc[: dormant_count - 1, "left"] = 0, True
    usage = usage.assign(customer=[f"C{i}" for i in range(200)]) if has_identifier else usage
    assert len(ck.audit(usage, "left").X) == 200


@pytest.mark.parametrize(
    "repeat",
    [
        lambda t: pd.concat([t, t]).assign(id=range(400)),
        lambda t: pd.concat([t, *[t.head(1)] * 40]),
        lambda t: pd.concat([t.assign(**t[["a", "b", "amount"]].mul(2).round())] * 3),
    ],
    ids=["new identifiers", "one frequent row", "coarse table"],
)
def test_many_ambiguous_repeats_raise(table, repeat):
    with pytest.raises(ck.InputError, match="duplicates='drop'"):
        ck.audit(repeat(table), "churn")


@pytest.mark.parametrize("seed", range(10))
def test_independent_observations_are_kept(seed):
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.choice([40, 300, 1500]), rng.choice([2, 4, 12])
    dependent = rng.normal(size=(row_count, 1)) + 0.3 * rng.normal(size=(row_count, column_count))
    frame = pd.DataFrame((dependent * rng.choice([0.5, 2, 10], column_count)).round())
    log = AuditLog()
    assert len(drop_copies(frame, [], None, log)) == row_count
    assert not log.questions
