"""Write a table as a CSV file that a spreadsheet opens correctly."""

import locale
import os
import sys
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from .._errors import InputError, require_choice
from .._files import write_atomically

_FORMULA_PREFIXES = tuple("=+-@")


def write_table(
    table: pd.DataFrame | pd.Series,
    path: str | os.PathLike[str],
    *,
    sep: Literal[",", ";"] | None = None,
) -> None:
    """Write a table to a new CSV file for a spreadsheet. An existing file is never replaced.

    Text that starts with =, +, - or @ gets a leading apostrophe, so that it is not evaluated as a
    formula. The index is written unless it is unnamed and counts the rows from 0.

    Parameters
    ----------
    table : DataFrame or Series
        The table, with one level of column names.
    path : str or path-like
        A file name that ends in ".csv".
    sep : {",", ";"}, optional
        The separator; ";" implies decimal commas. By default, the separator and the decimal mark
        are those that Excel expects under this computer's regional settings.

    Examples
    --------
    >>> import coursekit as ck
    >>> import pandas as pd
    >>> from pathlib import Path
    >>> path = Path("results.csv")
    >>> ck.write_table(pd.DataFrame({"method": ["ridge"], "risk": [0.25]}), path, sep=";")
    >>> path.read_text(encoding="utf-8-sig").split()
    ['method;risk', 'ridge;0,25']
    """
    if not isinstance(table, pd.DataFrame | pd.Series) or not isinstance(path, str | os.PathLike):
        raise InputError(
            f"table must be a DataFrame and path a file name; got {type(table).__name__} and "
            f'{type(path).__name__}. Call write_table(table, "results.csv").'
        )
    require_choice(sep, (None, ",", ";"), "sep")
    path, table = Path(path).expanduser(), pd.DataFrame(table)
    if path.suffix.lower() != ".csv":
        raise InputError(f"path must end in .csv; got {path}.")
    if (level_count := table.columns.nlevels) > 1:
        raise InputError(f"table has {level_count} levels of column names. Flatten them to one.")
    if any(table.index.names) or not table.index.equals(pd.RangeIndex(len(table))):
        table = table.reset_index(allow_duplicates=True)
    try:
        write_atomically(path, serialize_csv(table, sep), exclusive=True)
    except FileExistsError:
        raise InputError(f"{path} already exists. Choose another path, or delete it.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its directory.") from None


def serialize_csv(table: pd.DataFrame, sep: str | None) -> bytes:
    """Return `table` as CSV without its index; `sep=None` follows the regional settings."""
    sep, decimal = (sep, "," if sep == ";" else ".") if sep else _get_regional_format()

    def format_cell(cell: object) -> object:
        if isinstance(cell, float | np.floating | Decimal) and not pd.isna(cell):
            return str(cell).replace(".", decimal)
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES)
        return f"'{cell}" if is_formula else cell

    formatted = table.rename(columns=format_cell)
    for index, (_, column) in enumerate(table.items()):
        if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM"):
            formatted.isetitem(index, pd.array(list(map(format_cell, column)), object))
    text = formatted.to_csv(sep=sep, decimal=decimal, index=False, lineterminator="\r\n")
    # Without the byte-order mark, Excel misreads accents.
    return text.encode("utf-8-sig", errors="backslashreplace")


def _get_regional_format() -> tuple[str, str]:
    """Return Excel's list separator and decimal mark, which are independent on Windows."""
    if sys.platform == "win32":
        import winreg

        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, r"Control Panel\International") as key:
            return winreg.QueryValueEx(key, "sList")[0][:1], winreg.QueryValueEx(key, "sDecimal")[0]
    previous = locale.setlocale(locale.LC_NUMERIC)
    with suppress(locale.Error):
        locale.setlocale(locale.LC_NUMERIC, "")
    name, decimal = locale.setlocale(locale.LC_NUMERIC), str(locale.localeconv()["decimal_point"])
    locale.setlocale(locale.LC_NUMERIC, previous)
    # Other systems have no such setting. Switzerland and Liechtenstein pair ";" with a point.
    return ";" if decimal == "," or name[2:5] in ("_CH", "_LI") else ",", decimal
