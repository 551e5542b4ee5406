"""The specifications of the named datasets, and the readers of their files."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
lazy import rdata


@dataclass(frozen=True)
class DatasetSpec:
    """One table of `data/datasets.toml`.

    A dataset with a `url` is downloaded; one without is `data/<name>.csv`. Columns whose names
    match `excluded_pattern` are not predictors. Rows that agree on `group_columns` form a group.
    """

    title: str
    target: str
    description: str
    credit: str
    positive: str | int | None = None
    excluded_pattern: str = ""
    group_columns: Sequence[str] = ()
    url: str = ""
    sha256: str = ""


def _read_meat(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path).drop_duplicates()
    return frame.set_axis([*(f"{nm:.1f}" for nm in np.linspace(850, 1050, 100)), "fat"], axis=1)


def _read_cookies(path: Path) -> pd.DataFrame:
    cookie = rdata.read_rda(path)["cookie"]
    spectra = cookie["NIR"].set_axis([str(nm) for nm in range(1100, 2500, 2)], axis=1)
    return pd.concat([spectra, cookie["constituents"].rename(columns=str)], axis=1)


_TABLES = tomllib.loads((files("coursekit.data") / "datasets.toml").read_text(encoding="utf-8"))
REGISTRY = {name: DatasetSpec(**table) for name, table in _TABLES.items()}

# The other datasets are plain CSV files.
READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "meat_nir": _read_meat,
    "mocage_ozone": lambda path: pd.read_csv(path).astype({"JOUR": "category"}),
    "cookies_nir": _read_cookies,
    "visa_premier": partial(pd.read_csv, sep=" "),
    "clouds": partial(pd.read_csv, sep=" "),
}
