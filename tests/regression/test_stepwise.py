import json
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coursekit as ck

ROOT = Path(__file__).parents[2]
SEARCHES = json.loads((ROOT / "tests/reference/risk.json").read_text())["searches"]
X = pd.read_csv(ROOT / "data/la_ozone.csv")
y = X.pop("O3")
PRODUCTS = {f"{a}_{b}": X[a] * X[b] for a, b in combinations_with_replacement(X, 2)}
TABLES = {
    "plain": X,
    "seasons": X.assign(doy=(X["doy"] // 60).astype("category")),
    "quadratic": X.assign(**PRODUCTS),
}


@pytest.mark.parametrize("search", SEARCHES, ids=lambda search: "-".join([*search.values()][:3]))
def test_steps_match_r(search):
    table, criterion = TABLES[search["table"]], search["criterion"]
    result = ck.stepwise(table, y, criterion=criterion, direction=search["direction"])
    moves = result.steps["action"].map({"add": "+ ", "drop": "- "}) + result.steps["column"]
    assert " ".join(moves[1:]) == search["moves"]
    assert result.steps[criterion].iloc[-1] == pytest.approx(search["value"])
    refitted = ck.criteria(table[result.selected], y)
    assert refitted.table[criterion].item() == pytest.approx(search["value"])


@pytest.mark.parametrize("criterion", ["cp", "aic", "aicc", "bic"])
@pytest.mark.parametrize("seed", range(3))
def test_selection_is_local_minimum(criterion, seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(30, 7)) @ rng.normal(size=(7, 7))
    target = table[:, :3].sum(axis=1) + 3 * rng.normal(size=30)
    selected = ck.stepwise(table, target, criterion=criterion).selected
    designs = {j: table[:, sorted(set(selected) ^ {j})] for j in range(7)}
    designs["selected"] = table[:, selected]
    variance = ck.criteria(table, target).noise_variance
    assert ck.criteria(designs, target, noise_variance=variance).best[criterion] == "selected"


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_collinear_columns_do_not_change_selection(direction):
    padded = X.assign(celsius=(X["temp"] - 32) / 1.8, one=1.0, site="LA")
    expected = ck.stepwise(X, y, direction=direction).selected
    assert ck.stepwise(padded, y, direction=direction).selected == expected


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(20, 25))
    target = 10 * table[:, 3] + rng.normal(size=20)
    assert 3 in ck.stepwise(table, target, criterion="aicc").selected
    for options in ({}, {"direction": "backward"}, {"criterion": "cp"}):
        with pytest.raises(ck.InputError, match="too many columns"):
            ck.stepwise(table, target, **options)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (X, {"criterion": "AIC"}, "Did you mean 'aic'"),
        (X, {"direction": "backwards"}, "Did you mean 'backward'"),
        (X.assign(O3=y), {}, "y is not among the columns"),
        (X[["temp", "temp"]], {}, "repeats"),
        (X.assign(sky=["clear"] * 329 + [None]), {}, "'sky' of X has 1 missing"),
    ],
)
def test_invalid_input_raises_input_error(table, options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.stepwise(table, y, **options)
