"""`read_table` against `pandas.read_csv` on French CSV files of about 50 MB, clean and untidy."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import coursekit as ck

from .harness import Benchmark

ROW_COUNT, BYTE_COUNT = 50_000, 50 * 10**6


def make_numeric_table(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(ROW_COUNT, 20)).round(6)).add_prefix("x")


def make_mixed_table(rng: np.random.Generator) -> pd.DataFrame:
    income = rng.gamma(2, 900, ROW_COUNT).round(1)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, ROW_COUNT),
            "job": rng.choice(["employé", "cadre", "retraité", "ouvrier, qualifié"], ROW_COUNT),
            "balance": rng.normal(1000, 3000, ROW_COUNT).round(2),
            "client": [f"C{number}" for number in rng.integers(10**9, size=ROW_COUNT)],
            "date": rng.choice(pd.date_range("2020", "2024").astype(str), ROW_COUNT),
            "score": rng.random(ROW_COUNT),
            "answer": rng.choice(["oui", "non"], ROW_COUNT),
            "income": np.where(rng.random(ROW_COUNT) < 0.1, np.nan, income),
        }
    )


TABLE_FACTORIES = {"numeric": make_numeric_table, "mixed": make_mixed_table}


@cache
def write_file(directory: str, kind: str, is_untidy: bool) -> Path:
    """The untidy file has a title, a blank line and a footnote, and a "-" in its last row."""
    table = TABLE_FACTORIES[kind](np.random.default_rng(0))
    text = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\n")
    header, rows = text.encode().split(b"\n", 1)
    # The rows repeat, as this runs inside the first timed call and must stay short.
    content = header + b"\n" + rows * round(BYTE_COUNT / len(rows))
    if is_untidy:
        content = b"Clients\n\n" + content.rpartition(b";")[0] + b";-\nSource : simulation\n"
    path = Path(directory, f"{kind}_{is_untidy}.csv")
    path.write_bytes(content)
    return path


def read_with_coursekit(directory: str, kind: str, is_untidy: bool) -> pd.DataFrame:
    return ck.read_table(write_file(directory, kind, is_untidy))


def read_with_pandas(directory: str, kind: str) -> pd.DataFrame:
    """pandas always gets the clean file, and is told its dialect."""
    return pd.read_csv(write_file(directory, kind, False), sep=";", decimal=",")


def iter_benchmarks() -> Iterator[Benchmark]:
    with tempfile.TemporaryDirectory() as directory:
        for kind in TABLE_FACTORIES:
            for is_untidy in (False, True):
                yield Benchmark(
                    name=f"read_table, 50 MB, {kind}, {'untidy' if is_untidy else 'clean'}",
                    ours=partial(read_with_coursekit, directory, kind, is_untidy),
                    peers={"pandas.read_csv": partial(read_with_pandas, directory, kind)},
                    targets={"pandas.read_csv": 0.2},
                    agree=lambda ours, peer: len(ours) == len(peer) and ours[:-1].equals(peer[:-1]),
                )
