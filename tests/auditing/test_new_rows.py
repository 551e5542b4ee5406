"""Lesson 19's calls, from saved files to predictions, against a model of the clean table."""

import numpy as np
import pandas as pd
import pytest

import coursekit as ck


def save_french_csv(frame, path):
    frame.to_csv(path, sep=";", decimal=",", encoding="cp1252", index=False)


def save_with_index(frame, path):
    frame.to_csv(path, na_rep="?")


def save_with_sentinels(frame, path):
    frame.fillna({"ratio": -999}).to_csv(path, sep="\t", index=False)


@pytest.mark.parametrize("save", [save_french_csv, save_with_index, save_with_sentinels])
@pytest.mark.parametrize(("name", "target"), [("la_ozone", "O3"), ("bank_deposit", "balance")])
def test_predictions_equal_those_from_the_clean_table(tmp_path, name, target, save):
    table = ck.datasets.load(name).frame.head(300)
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))
    table = table.assign(ratio=(table.index % 7 / 8).where(table.index % 10 > 0))
    train, new = table[:250], table[250:].drop(columns=target)
    model = ck.lecture_methods("regression")["linear"]
    expected = model.fit(train[new.columns], train[target]).predict(new)

    labels = train.select_dtypes("str")
    untidy = train.assign(**{n: c.mask(c.index == 3, c.str.upper()) for n, c in labels.items()})
    untidy.insert(0, "client", [f"C{row}" for row in train.index])
    save(pd.concat([untidy, untidy[:2]]), tmp_path / "train.csv")
    result = ck.audit(ck.read_table(tmp_path / "train.csv"), target, missing=-999)
    model.fit(result.X, result.y)
    for row_count in (1, 50):
        save(new.iloc[:row_count, ::-1], tmp_path / "new.csv")
        predicted = model.predict(result.prepare(ck.read_table(tmp_path / "new.csv")))
        np.testing.assert_allclose(predicted, expected[:row_count], rtol=1e-6)
