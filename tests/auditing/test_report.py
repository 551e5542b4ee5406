import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets

import coursekit as ck

ROW_COUNT = 200
DAYS = pd.date_range("2024-01-01", periods=ROW_COUNT)


def test_clean_table_is_unchanged(table):
    original = table.copy()
    result = ck.audit(table, "amount")
    assert isinstance(result, ck.Audit)
    assert (result.task, result.positive) == ("regression", None)
    assert result.findings.empty
    pd.testing.assert_frame_equal(result.X, table.drop(columns="amount"))
    pd.testing.assert_series_equal(result.y, table["amount"])
    pd.testing.assert_frame_equal(table, original)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("iris", (150, 4)), ("wine", (178, 13)), ("diabetes", (442, 10)), ("digits", (1797, 61))],
)
def test_scikit_learn_tables_pass(name, shape):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert ck.audit(frame, "target").X.shape == shape


def test_polars_equals_pandas(table):
    result = ck.audit(pl.DataFrame(table.to_dict("list")), "churn")
    pd.testing.assert_frame_equal(result.X, ck.audit(table, "churn").X)
    new = pl.DataFrame(table.iloc[:, ::-1].to_dict("list"))
    pd.testing.assert_frame_equal(result.prepare(new), result.X)


def test_rows_without_target_are_counted_and_index_is_kept(table, get_findings):
    table.loc[:2, "churn"] = [None, " ", ""]
    table.index = [f"row {i // 2}" for i in range(ROW_COUNT)]
    result = ck.audit(table, "churn")
    assert get_findings(result, "no target").loc["churn", "found"] == "missing in 3 rows"
    assert result.X.index.equals(table.index[3:])
    assert result.y.tolist() == table["churn"].iloc[3:].tolist()


@pytest.mark.parametrize("label", ["Total", None])
@pytest.mark.parametrize("dtype", [float, "str"])
def test_total_and_footnote_rows_are_dropped(table, get_findings, label, dtype):
    numeric = ["a", "b", "amount"]
    table[numeric] = table[numeric].abs()
    total = pd.DataFrame([{"town": label, **table[numeric].sum()}])
    frame = pd.concat([table[:50], total, table[50:], pd.DataFrame({"town": ["Source: survey"]})])
    result = ck.audit(frame.astype(dict.fromkeys(numeric, dtype)), "amount")
    pd.testing.assert_frame_equal(result.X, table.drop(columns="amount"))
    assert len(get_findings(result, "total")) == 1


def make_untidy(table):
    rng = np.random.default_rng(1)
    untidy = table.assign(
        tied=np.resize(["cat", "Cat", "dog", "DOG"], ROW_COUNT),
        income=np.sort(rng.choice(10**6, ROW_COUNT, replace=False)),
        client_id=np.arange(ROW_COUNT),
        day=DAYS.strftime("%d %b %Y"),
        age=np.r_[[-99] * 5, rng.integers(18, 80, ROW_COUNT - 5)],
        score=table["amount"] + rng.normal(0, 0.01, ROW_COUNT),
        size=["abs", "ill", *map(str, rng.integers(90, size=ROW_COUNT - 2))],
        balanced=np.resize(["left", "right"], ROW_COUNT),
    )
    untidy.loc[:5, "town"] = ["Pau", "Dax"] * 3
    return pd.concat([untidy, untidy[-4:]], ignore_index=True)


def test_one_error_lists_all_questions_and_its_advice_settles_them(table):
    with pytest.raises(ck.InputError) as error:
        ck.audit(make_untidy(table).assign(region=lambda t: t["town"] + t["churn"]), "town")
    missing = {"age": [-99], "size": ["abs", "ill"]}
    assert all(
        part in str(error.value) for part in (f"missing={missing}", "rare_classes=", "'region'")
    )
    result = ck.audit(make_untidy(table), "town", missing=missing, rare_classes="keep")
    assert result.X[["age", "size"]].isna().sum().tolist() == [5, 2]
    assert result.X["size"].dtype == float


def run_audit(frame, target, **options):
    """Return the error message, or the findings and the rows in a canonical order."""
    try:
        result = ck.audit(frame, target, **options)
    except ck.InputError as error:
        return str(error)
    rows = sorted(result.X.assign(y=result.y).to_csv(index=False).splitlines())
    return result.findings.to_dict(), result.positive, rows


@pytest.mark.parametrize("target", ["amount", "town", "balanced", "tied"])
@pytest.mark.parametrize("is_settled", [False, True])
def test_row_order_does_not_change_the_result(table, target, is_settled):
    frame = make_untidy(table)
    options = {"missing": [-99, "abs", "ill"], "keep": "score", "rare_classes": "drop"}
    options = options if is_settled else {}
    expected = run_audit(frame, target, **options)
    assert isinstance(expected, str) != is_settled
    for shuffled in (frame[::-1], frame.sort_values(target), frame.sample(frac=1, random_state=0)):
        assert run_audit(shuffled, target, **options) == expected


@pytest.mark.parametrize("start", ["2024-01-01", "1968-09-01", "1999-09-01"])
@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y"])
def test_rows_are_sorted_by_time(table, start, date_format):
    days = pd.date_range(start, periods=ROW_COUNT)[::-1].strftime(date_format)
    result = ck.audit(table.assign(day=days), "amount", time="day")
    assert result.y.tolist() == table["amount"].tolist()[::-1]
    assert result.times.iloc[0] == pd.Timestamp(start)
    assert result.X.index.equals(result.times.index)
    assert "day" not in result.X


def test_groups_are_aligned_with_rows(table, get_findings):
    table["patient"] = pd.Series(np.arange(ROW_COUNT) // 4).mask(table.index == 5)
    result = ck.audit(table, "churn", group="patient")
    pd.testing.assert_series_equal(result.groups, table["patient"].dropna())
    assert "patient" not in result.X
    assert len(get_findings(result, "no group")) == 1


def test_dropped_column_may_hold_anything(table):
    table = table.assign(tags=[[1]] * ROW_COUNT, code=np.resize([-999, 1, 2], ROW_COUNT))
    assert ck.audit(table, "churn", drop=["tags", "code"]).X.shape == (ROW_COUNT, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: ck.audit(t, "Chrun"), "Did you mean 'churn'"),
        (lambda t: ck.audit(t, None), "Unknown column None"),
        (lambda t: ck.audit("churn", t), "frame must be a DataFrame"),
        (lambda t: ck.audit(t, t["churn"]), "one column name"),
        (lambda t: ck.audit(t.head(0), "churn"), "Only 0 rows"),
        (lambda t: ck.audit(t, "churn", drop="twon"), "Did you mean 'town'"),
        (lambda t: ck.audit(t, "churn", missing={"twon": 0}), "Did you mean 'town'"),
        (lambda t: ck.audit(t, "churn", drop="churn"), "named twice"),
        (lambda t: ck.audit(t, "churn", task="regression"), "needs numbers.*'non'"),
        (lambda t: ck.audit(t, "amount", task="classification"), "too few rows in its classes"),
        (lambda t: ck.audit(t, "churn", positive="yes"), "Unknown positive class"),
        (lambda t: ck.audit(t, "town", positive="Lyon"), "for two classes"),
        (lambda t: ck.audit(t.assign(churn="oui"), "churn"), "one value only"),
        (lambda t: ck.audit(t.assign(day=DAYS), "day"), "holds dates"),
        (lambda t: ck.audit(t[["churn"]], "churn"), "No predictor is left"),
        (lambda t: ck.audit(t, "churn", group="town"), "3 distinct values"),
        (lambda t: ck.audit(t, "churn", group="a", time="b"), "only one"),
        (lambda t: ck.audit(t, "churn", time="town"), "time needs dates or numbers"),
        (
            lambda t: ck.audit(t.assign(d=["01/02/24", "02/01/24"] * 100), "a", time="d"),
            "day first",
        ),
        (lambda t: ck.audit(t.rename(columns={"b": "a"}), "churn"), "Several columns"),
        (lambda t: ck.audit(t.assign(v=["abs", *map(str, range(199))]), "v"), "'abs'"),
    ],
)
def test_invalid_call_raises_input_error(table, call, message):
    with pytest.raises(ck.InputError, match=message):
        call(table)


def test_column_names_are_escaped(table):
    html = ck.audit(table.assign(**{"<b>x</b>": 1}), "churn")._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>" not in html
