import numpy as np
import pandas as pd
import pytest

import coursekit as ck


def test_spellings_are_merged_in_target_predictors_and_new_rows(table, get_findings):
    table.loc[:1, "churn"], table.loc[:1, "town"] = ["Oui", " OUI"], ["LYON", "lyon "]
    result = ck.audit(table, "churn", positive="OUI")
    assert (set(result.y), result.positive) == ({"oui", "non"}, "oui")
    assert set(result.X["town"]) == {"Lyon", "Nice", "Metz"}
    assert "' OUI'" in get_findings(result, "spellings").loc["churn", "found"]
    new = table.head(3).assign(town=[" NICE", "Pau", None], a=np.inf)
    prepared = result.prepare(new.iloc[:, ::-1])
    assert prepared["town"].fillna("").tolist() == ["Nice", "Pau", ""]
    assert prepared["a"].isna().all()
    assert prepared.columns.equals(result.X.columns)
    with pytest.raises(ck.InputError, match=r"lacks columns.*'town'"):
        result.prepare(new.drop(columns="town"))


@pytest.mark.parametrize(
    ("labels", "keep", "level_count"),
    [
        (["AA", "Aa", "aa", "aa "], (), 3),
        (["AaBb", "AABB", "aabb"], (), 3),
        (["M", "m", "F", "f"], (), 2),
        (["Yes", "yes", "No", "NO"], (), 2),
        (["VRAI", "TRUE", "faux"], (), 2),
        (["Aaa", "AAA", "Baa"], "label", 3),
    ],
)
def test_case_is_merged_only_in_words(table, labels, keep, level_count):
    table["label"] = np.resize(labels, len(table))
    assert ck.audit(table, "label", keep=keep).y.nunique() == level_count


@pytest.mark.parametrize("is_kept", [False, True])
@pytest.mark.parametrize(
    ("values", "new_value"),
    [
        (["VRAI", "FAUX", None], True),
        ([True, False], "VRAI"),
        ([True, False], 1),
        (["07", "13", "75"], 7),
        (["07", "13", "2A"], 7.0),
        ([None, "a", "b"], np.nan),
        ([np.nan, 1.0, 2.0], None),
        ([1.5, 2.0], "1,5"),
        (["1,234", "0,5"], "1,234"),
        (pd.to_timedelta([90, 30], unit="s"), "00:01:30"),
    ],
)
def test_single_new_row_of_another_dtype_matches_training_row(table, values, new_value, is_kept):
    table["v"] = (list(values) * len(table))[: len(table)]
    result = ck.audit(table, "amount", keep=["v"] * is_kept)
    prepared = result.prepare(table.head(1).assign(v=new_value))
    model = ck.lecture_methods("regression")["linear"].fit(result.X, result.y)
    assert prepared["v"].astype("str").equals(result.X["v"].head(1).astype("str"))
    assert model.predict(prepared) == pytest.approx(model.predict(result.X.head(1)))


def test_kept_date_becomes_days_with_the_training_format(table):
    table["day"] = pd.date_range("1970-01-01", periods=len(table)).strftime("%m/%d/%Y")
    result = ck.audit(table, "amount", keep="day")
    assert result.X["day"].tolist() == list(range(len(table)))
    assert result.prepare(table.head(1).assign(day="02/01/1970"))["day"].item() == 31


def test_codes_with_letters_are_categories(table):
    table["department"] = np.resize(["2A", "2B", *(f"{i:02}" for i in range(1, 30))], len(table))
    assert ck.audit(table, "amount").X["department"].nunique() == 31


def test_codes_stay_categorical_in_any_subset_of_rows(table):
    table["district"] = pd.Categorical(np.arange(len(table)) % 40)
    result = ck.audit(table, "amount")
    model = ck.lecture_methods("regression")["linear"].fit(result.X[:150], result.y[:150])
    assert "district = 1" in model[0].get_feature_names_out()
