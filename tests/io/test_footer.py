import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.io.footer import count_note_rows, find_total_rows


def make_table(seed=0, row_count=30):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "region": rng.choice(["Nord", "Sud"], row_count),
            "population": rng.integers(100, 9000, row_count),
            "sales": rng.gamma(2, 50, row_count).round(2),
            "rate": rng.random(row_count).round(2),
        }
    )


def append_rows(table, *rows):
    return pd.concat([table, pd.DataFrame(rows, columns=table.columns)], ignore_index=True)


@pytest.mark.parametrize("label", ["Total", "TOTAL général", "Ensemble", "France", np.nan])
def test_total_is_found_in_any_position(label):
    table = make_table()
    table = append_rows(table, [label, table.population.sum(), table.sales.sum(), 0.5])
    for seed in range(3):
        shuffled = table.sample(frac=1, random_state=seed)
        assert list(shuffled.index[find_total_rows(shuffled)]) == [30]


def test_subtotals_total_mean_and_notes():
    table = make_table()
    sums = table.groupby("region")[["population", "sales"]].sum()
    table = append_rows(
        table,
        *[[f"Total {region}", *row, np.nan] for region, row in sums.iterrows()],
        ["Grand total", *sums.sum(), np.nan],
        ["Moyenne", *table.iloc[:, 1:].mean().round(2)],
        [np.nan] * 4,
        ["Source : INSEE", *[np.nan] * 3],
        ["provisoire", *[np.nan] * 3],
    )
    assert list(np.flatnonzero(find_total_rows(table))) == [30, 31, 32, 33]
    assert count_note_rows(table) == 2


@pytest.mark.parametrize(
    "row", [["Total", 500, 20.5, 0.1], ["Est", np.nan, np.nan, np.nan], ["Moyenne", 5, 5, 5]]
)
def test_observation_that_resembles_a_footer_is_kept(row):
    table = append_rows(make_table(), row)
    assert not find_total_rows(table).any()
    assert count_note_rows(table) == 0


def test_total_level_of_a_long_table_is_kept():
    table = pd.DataFrame({"sex": ["F", "M", "Total"] * 2, "count": [1, 2, 3, 10, 20, 30]})
    assert not find_total_rows(table).any()


def test_random_counts_and_real_tables_have_no_footer():
    rng = np.random.default_rng(0)
    shapes = rng.integers([3, 1], [15, 6], size=(150, 2))
    tables = [pd.DataFrame(rng.poisson(rng.gamma(0.5, 4, shape))) for shape in shapes]
    tables += [pd.DataFrame(rng.normal(0, 2, (300, 3)).round()) for _ in range(100)]
    tables += [ck.datasets.load(name).frame for name in ("concrete", "penguins", "bank_deposit")]
    assert not any(find_total_rows(table).any() for table in tables)
