"""Load a dataset by name."""

import re
from dataclasses import dataclass
from html import escape
from importlib.resources import as_file, files

import pandas as pd

from .._errors import require_choice
from .download import fetch_file
from .registry import READERS, REGISTRY


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """A named dataset, as returned by `load`. It displays its description and credit.

    Attributes
    ----------
    name, title : str
        The argument of `load`, and a title for figures.
    X : DataFrame of shape (n_samples, n_features)
        The predictors, unscaled and indexed from 0. Qualitative ones have dtype "category".
    y : Series of shape (n_samples,)
        The target.
    frame : DataFrame
        Every column, including the target and those unfit to predict from.
    description, credit : str
        The rows and columns with their units, and the source with its terms.
    positive : str, int or None
        The label of the positive class; None unless the target has two classes.
    groups : Series of shape (n_samples,) or None
        An integer shared by related rows, to pass as `groups=`: the mixture, for "concrete".

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.datasets.load("concrete").groups.nunique()
    427
    """

    name: str
    title: str
    X: pd.DataFrame
    y: pd.Series
    frame: pd.DataFrame
    description: str
    credit: str
    positive: str | int | None
    groups: pd.Series | None

    def __repr__(self) -> str:
        positive = "" if self.positive is None else f", positive class {self.positive!r}"
        size = f"{len(self.X)} rows, {self.X.shape[1]} features, target {self.y.name}{positive}."
        return f"{self.title} ({self.name})\n{size}\n{self.description}\nCredit: {self.credit}"

    def _repr_html_(self) -> str:
        title, size, rows, *columns, credit = escape(repr(self)).splitlines()
        items = "".join(f"<li>{column}</li>" for column in columns)
        return f"<p><b>{title}</b><br>{size}</p><p>{rows}</p><ul>{items}</ul><p>{credit}</p>"


def load(name: str) -> Dataset:
    """Load a named dataset.

    Parameters
    ----------
    name : str
        Bundled: "la_ozone", "meat_nir", "bank_deposit", "concrete", "penguins", "census_income".
        Downloaded once, or read from the directory named by the environment variable
        COURSEKIT_DATA: "mocage_ozone", "cookies_nir", "visa_premier", "clouds".

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import coursekit as ck
    >>> data = ck.datasets.load("penguins")
    >>> data.X.shape, data.y.name
    ((344, 6), 'species')
    """
    require_choice(name, REGISTRY, "dataset")
    spec, read_file = REGISTRY[name], READERS.get(name, pd.read_csv)
    if spec.url:
        frame = read_file(fetch_file(spec.url, spec.sha256))
    else:
        with as_file(files("coursekit.data") / f"{name}.csv") as path:
            frame = read_file(path)
    candidates = frame.drop(columns=spec.target)
    categories = dict.fromkeys(candidates.select_dtypes("str"), "category")
    frame = frame.astype(categories).reset_index(drop=True)
    group_columns = list(spec.group_columns)
    return Dataset(
        name=name,
        title=spec.title,
        X=frame[[c for c in candidates if not re.fullmatch(spec.excluded_pattern, c)]],
        y=frame[spec.target],
        frame=frame,
        description=spec.description,
        credit=spec.credit,
        positive=spec.positive,
        groups=frame.groupby(group_columns).ngroup().rename("group") if group_columns else None,
    )
