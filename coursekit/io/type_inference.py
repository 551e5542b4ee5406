"""Infer a column's type, for the reader, the audit and the preprocessor alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._errors import InputError
from .date_parsing import infer_date_format, parse_dates
from .number_parsing import NumberParser, is_missing_number, is_number, is_word

BOOLEANS = {"true": True, "false": False, "vrai": True, "faux": False}
Kind = Literal["number", "boolean", "date", "duration", "text"]
_DTYPE_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "duration"}
_DTYPE_KINDS |= dict.fromkeys("iuf", "number")
_DATE_TYPES = (date, np.datetime64, pd.Period)
_DURATION_TYPES = (timedelta, np.timedelta64, time)


@dataclass(frozen=True)
class ColumnType:
    """A column's kind, with what `convert` needs to treat new rows as the original ones.

    Attributes
    ----------
    kind : {"number", "boolean", "date", "duration", "text"}
    decimal : {".", ","} or None
        The decimal mark that settles "1,234".
    date_orders : tuple of str
        The field orders, such as "dmy", that fit every date written as text.
    first_year : int or None
        The earliest year that two digits denote; None if the century is ambiguous.
    levels : frozenset of str
        The distinct values of a text column.
    """

    kind: Kind
    decimal: str | None = None
    date_orders: tuple[str, ...] = ("dmy", "mdy")
    first_year: int | None = 1950
    levels: frozenset[str] = field(default=frozenset(), repr=False)

    def convert(self, column: pd.Series) -> pd.Series:
        """Convert `column`, whatever its dtype; raise InputError for a value of another kind.

        The result is a NumPy number, "boolean", naive datetime64, timedelta64 or "str" column.
        """
        if self.kind == _DTYPE_KINDS.get(column.dtype.kind):
            if self.kind == "boolean":
                return column.astype("boolean")
            if isinstance(column.dtype, np.dtype):
                return column
        codes, values = _factorize(column)
        converted = getattr(self, f"_convert_to_{self.kind}")(values, column.name)
        for value in values[pd.isna(converted)]:
            if not (isinstance(value, str) and is_missing_number(value)):
                raise InputError(
                    f"Column {column.name!r} has type {self.kind}, but contains {value!r}. "
                    "Correct that value, or replace it by a missing value."
                )
        return pd.Series(converted.take(codes, allow_fill=True), column.index, name=column.name)

    def _convert_to_number(self, values: NDArray[np.object_], name: object) -> Any:
        parser = _make_parser(values)
        decimal = self.decimal or get_proven_decimal([parser])
        if not decimal and len(ambiguous := values[parser.get_ambiguous_mask(".")]):
            raise InputError(
                f"Column {name!r} contains {min(ambiguous)!r}, whose comma is a decimal mark or a "
                "thousands separator. Convert it to numbers, or use read_table with decimal=."
            )
        return pd.arrays.NumpyExtensionArray(parser.parse(decimal or "."))

    def _convert_to_boolean(self, values: NDArray[np.object_], name: object) -> Any:
        numbers = self._convert_to_number(values, name)
        return pd.array([{0: False, 1: True}.get(number) for number in numbers], "boolean")

    def _convert_to_duration(self, values: NDArray[np.object_], name: object) -> Any:
        durations = [v if isinstance(v, timedelta | np.timedelta64) else str(v) for v in values]
        return pd.to_timedelta(durations, errors="coerce").array

    def _convert_to_date(self, values: NDArray[np.object_], name: object) -> Any:
        cells = [
            str(value.start_time if isinstance(value, pd.Period) else value) for value in values
        ]
        if self.first_year is None:
            raise InputError(
                f"Column {name!r} has two-digit years whose century is ambiguous. "
                "Write the years with four digits."
            )
        readings = [parse_dates(cells, order, self.first_year) for order in self.date_orders]
        error_count = min(reading.isna().sum() for reading in readings)
        dates, *others = [reading for reading in readings if reading.isna().sum() == error_count]
        if any((other.argsort() != dates.argsort()).any() for other in others):
            raise InputError(
                f"The dates in column {name!r}, such as {min(cells)!r}, could be day first, month "
                "first or year first. Write them as 2024-03-01."
            )
        return dates.array

    def _convert_to_text(self, values: NDArray[np.object_], name: object) -> Any:
        labels = [_format_label(value) for value in values]
        # Another file may hold the level "07" as 7, or "VRAI" as True.
        if keys := _parse_labels(set(labels) - self.levels):
            levels = {key: level for level, key in _parse_labels(self.levels).items()}
            labels = [levels.get(keys.get(label, np.nan), label) for label in labels]
        return pd.array([label if label.strip() else None for label in labels], "str")


def infer_column_type(column: pd.Series) -> ColumnType:
    """Infer the type of `column` from its dtype and its set of values, never from their order.

    A categorical column is text. So are integers stored as strings, if they have at most 20 levels
    or one width of five digits or more: any CSV reader parses those, unless told not to.
    """
    if kind := _DTYPE_KINDS.get(column.dtype.kind):
        return ColumnType(kind)
    values = _factorize(column)[1]
    inferred = None if column.dtype == "category" else _infer_from_values(values)
    return inferred or ColumnType("text", levels=frozenset(map(_format_label, values)))


def find_stray_words(column: pd.Series) -> list[str]:
    """Return the few words, sorted, that keep a column of mostly numbers from being numeric."""
    if sum(is_word(str(value)) for value in column[:100].dropna().unique()) > 10:
        return []
    codes, values = _factorize(column)
    parser, counts = NumberParser(values), np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    words = sorted(parser.cells[parser.word_mask])
    is_mostly_numeric = counts[parser.number_mask].sum() >= 3 * counts[parser.word_mask].sum()
    return words if is_mostly_numeric and len(words) <= 10 else []


def get_proven_decimal(parsers: Iterable[NumberParser], default: str | None = None) -> str | None:
    """Return the decimal mark that the cells prove: None if both are, `default` if neither is."""
    decimals = set().union(*(parser.proven_decimals for parser in parsers))
    return default if not decimals else decimals.pop() if len(decimals) == 1 else None


def infer_default_decimal(columns: Iterable[Any], default: str | None) -> str | None:
    """Return the decimal mark that the first 100 numeric `columns` prove, or `default`."""
    parsers = (NumberParser(np.array(cells, object)) for cells in columns)
    numeric = (p for p in parsers if p.number_mask.sum() > 3 * p.word_mask.sum())
    return get_proven_decimal(islice(numeric, 100), default)


def _infer_from_values(values: NDArray[np.object_]) -> ColumnType | None:
    """Return None for text. Each test stops at the first value that fails it."""

    def iter_known() -> Iterable[Any]:
        return (v for v in values if not (isinstance(v, str) and is_missing_number(v)))

    if (first := next(iter(iter_known()), None)) is None:
        return None
    if all(str(value).strip().casefold() in BOOLEANS for value in iter_known()):
        return ColumnType("boolean")
    if all(isinstance(value, _DURATION_TYPES) for value in iter_known()):
        return ColumnType("duration")
    cells = (str(value) for value in iter_known() if not isinstance(value, _DATE_TYPES))
    orders, first_year = infer_date_format(cells)
    if orders:
        return ColumnType("date", date_orders=orders, first_year=first_year)
    if isinstance(first, str) and is_word(first):
        return None
    if all(isinstance(value, str) and value.isdecimal() for value in values):
        widths = set(map(len, values))
        if len(values) <= 20 or (len(widths) == 1 and min(widths) >= 5):
            return None
    parser = NumberParser(values)
    return ColumnType("number", get_proven_decimal([parser])) if parser.is_numeric else None


def _factorize(column: pd.Series) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    """Return the code of each row, -1 if missing, and the distinct values as Python objects."""
    try:
        codes, values = column.array.factorize()
    except TypeError, NotImplementedError:
        raise InputError(
            f"Column {column.name!r} contains lists or other containers. Drop it, or split it "
            "into columns of scalars."
        ) from None
    return codes, np.asarray(values.astype(object))


def _make_parser(values: Iterable[Any]) -> NumberParser:
    """Booleans count as 0 and 1."""
    return NumberParser(
        np.array([BOOLEANS.get(str(v).strip().casefold(), v) for v in values], object)
    )


def _format_label(value: object) -> str:
    """A missing value turns the integers of a column into floats: 1.0 is still the level "1"."""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def _parse_labels(labels: Iterable[str]) -> dict[str, float]:
    """Map the labels that are numbers or booleans to their values, in reverse sorted order."""
    cells = sorted((c for c in labels if is_number(c) or c.casefold() in BOOLEANS), reverse=True)
    return dict(zip(cells, _make_parser(cells).parse("."), strict=True)) if cells else {}
