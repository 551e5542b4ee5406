"""Parse dates written with digits, or with English or French month names."""

import re
from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

_MONTH_PATTERNS = ["jan(v|vier|uary)?", "f[eé](b|bruary|v|vr|vrier)", "mar(s|ch)?", "a[pv]r(il)?"]
_MONTH_PATTERNS += ["ma[iy]", "june?|juin", "july?|juil(l|let)?", "aug(ust)?|ao[uû]t?"]
_MONTH_PATTERNS += ["sep(t|tember|tembre)?", "oct(ober|obre)?", "nov(ember|embre)?"]
_MONTH_PATTERNS += ["d[eé]c(ember|embre)?"]
_DATE_PATTERN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun|lun|mardi|mer|jeu|ven|sam|dim)[a-z]*\.?,? )?"
    r"(?:(\d{4}|\d\d?|[a-zéû]{3,9})(?:st|nd|rd|th|er)?[-/. ]+)?"
    r"(\d{4}|\d\d?|[a-zéû]{3,9})(?:st|nd|rd|th)?([-/., ]+)(\d{4}|\d\d?)"
    r"(?:(?:t|,? +)(\d\d?:\d\d.*))?"
)


def _split_date(cell: str) -> dict[str, tuple[str, int, int, str]]:
    """Map each field order that `cell` admits, such as "dmy", to (year, month, day, time)."""
    if not (match := _DATE_PATTERN.fullmatch(cell.strip().casefold())):
        return {}
    first, second, separator, third, time = match.groups()
    fields, readings = [field for field in (first, second, third) if field], {}
    has_month_name = any(map(str.isalpha, fields))
    if not has_month_name and (" " in separator or (not first and separator not in "-/")):
        return {}
    for order in ("dmy", "mdy", "ymd") if first else ("my", "ym"):
        parts = dict(zip(order, fields, strict=True))
        year, month, day = parts["y"], _parse_month(parts["m"]), parts.get("d", "1")
        # Without a day, "03/24" and "Mar 24" could be anything; "Mar-24" is Excel's month format.
        year_widths = (2, 4) if first or (has_month_name and "-" in separator) else (4,)
        if (year + day).isdecimal() and len(year) in year_widths and month and 0 < int(day) < 32:
            readings[order] = year, month, int(day), time or ""
    return readings


def infer_date_format(cells: Iterable[str]) -> tuple[tuple[str, ...], int | None]:
    """Return the field orders that fit every cell, and the first year of their century.

    There is no order if a cell is not a date. The first year is None if two-digit years leave no
    interval of 50 years unused, so that their order is unknown.
    """
    orders, readings = ["dmy", "mdy", "ymd", "my", "ym"], []
    for cell in cells:
        readings.append(_split_date(cell))
        if not (orders := [order for order in orders if order in readings[-1]]):
            return (), None
    if not readings:
        return ("dmy", "mdy"), 1950
    years = {order: {reading[order][0] for reading in readings} for order in orders}
    # "01/03/24" fits "ymd" too, but then has more distinct years than the right order.
    orders = [order for order in orders if len(years[order]) <= len(years[orders[0]])]
    short_years = sorted(int(year) for year in years[orders[0]] if len(year) == 2) or [0]
    intervals = np.diff(short_years, append=short_years[0] + 100)
    if intervals.max() < 50:
        return tuple(orders), None
    # The last year of the run is at most 20 years ahead; the century ends mid-interval.
    horizon = date.today().year + 20
    last_year = horizon - (horizon - short_years[intervals.argmax()]) % 100
    return tuple(orders), last_year + int(intervals.max()) // 2 - 99


def parse_dates(cells: Iterable[str], order: str, first_year: int) -> pd.DatetimeIndex:
    """Return the dates in UTC, or NaT. A cell with only one reading ignores `order`."""
    timestamps: list[str | None] = []
    for readings in map(_split_date, cells):
        if reading := readings.get(order) or (len(readings) == 1 and readings.popitem()[1]):
            year, month, day, time = reading
            full_year = year if len(year) == 4 else first_year + (int(year) - first_year) % 100
            timestamps.append(f"{full_year}-{month:02}-{day:02} {time.upper()}".strip())
        else:
            timestamps.append(None)
    return pd.to_datetime(timestamps, format="mixed", errors="coerce", utc=True).tz_localize(None)


def _parse_month(field: str) -> int | None:
    if field.isdecimal():
        return int(field) if len(field) <= 2 and 1 <= int(field) <= 12 else None
    return next((n for n, name in enumerate(_MONTH_PATTERNS, 1) if re.fullmatch(name, field)), None)
