"""Read a table from a text file or a workbook, and convert its columns."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from .._errors import InputError, require_choice, require_count
from .arff import convert_arff, is_arff
from .delimited import read_delimited
from .dialect import decode_content
from .excel import XLS_SIGNATURE, ZIP_SIGNATURE, read_sheet
from .footer import TOTAL_LABEL, count_note_rows, find_total_rows
from .header import SAMPLE_ROWS, RawTable, require_size_limit
from .number_parsing import MISSING_MARKERS, NumberParser, is_number, is_word
from .type_inference import BOOLEANS, find_stray_words, get_proven_decimal, infer_column_type


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    header_line: int | None = None,
    footer_rows: int | None = None,
    missing: Iterable[str | float] | str | float = (),
    text: Iterable[str] | str = (),
    ragged: Literal["error", "skip", "pad"] = "error",
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, R `write.table`, ARFF, Excel or OpenDocument file.

    The path is usually enough. If the file is ambiguous, the error names the option to pass.

    Parameters
    ----------
    path : str or path-like
        A file of at most 250 MB. Its content decides the format, whatever the extension.
    sheet : str or int, optional
        A sheet's name, or its index from 0. Required if several visible sheets hold data.
    sep : {",", ";", "\t", "|", " ", ":", "~", "^"}, optional
        The separator; " " is any run of spaces and tabs. The last three are never detected.
    decimal : {".", ","}, optional
        The decimal mark, for cells such as "1,234" that their column does not settle.
    header_line : int, optional
        The line of the column names, from 1; 0 if there are none.
    footer_rows : int, optional
        The number of last non-empty rows to drop; 0 keeps every row. By default, totals and
        footnotes are detected and dropped.
    missing : str, float or list of them, default=()
        Further markers of a missing value, such as -999.
    text : str or list of str, default=()
        Columns to keep as typed, in which even "NA" is a value. Those that resemble numbers or
        booleans get the dtype "category".
    ragged : {"error", "skip", "pad"}, default="error"
        Whether a row with too many or too few fields raises, is skipped, or is padded if short.
    encoding : str, optional
        Required for anything but UTF-8, UTF-16 with a byte-order mark, or cp1252.

    Returns
    -------
    DataFrame
        Columns have string names, and dtype int64, float64, bool, "str" or "category". Dates
        stay text.

    Examples
    --------
    >>> import coursekit as ck
    >>> from pathlib import Path
    >>> path = Path("clients.csv")
    >>> _ = path.write_text("client;solde\nA;1 234,5\nB;(12,25)\nTotal;1 222,25\n")
    >>> ck.read_table(path)
      client    solde
    0      A  1234.50
    1      B   -12.25
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f'path must be a file name such as "data.csv"; got {type(path).__name__}.')
    require_choice(sep, (None, *",;\t| :~^"), "sep")
    require_choice(decimal, (None, ".", ","), "decimal")
    require_choice(ragged, ("error", "skip", "pad"), "ragged")
    for name, count in [("header_line", header_line), ("footer_rows", footer_rows)]:
        require_count(count or 0, name, minimum=0)
    path, missing, text = Path(path).expanduser(), _list_strings(missing), _list_strings(text)
    try:
        content = _read_content(path)
        if content.startswith((ZIP_SIGNATURE, XLS_SIGNATURE)):
            table = read_sheet(content, sheet, header_line)
        elif sheet is not None:
            raise InputError(f"It is a text file, which has no sheets; got sheet={sheet!r}.")
        else:
            if is_arff(content := decode_content(content, encoding)):
                content, sep, header_line, declared_text = convert_arff(content)
                decimal, footer_rows = ".", footer_rows or 0
                missing, text = [*missing, "?"], text + declared_text
            table = read_delimited(
                content, sep=sep, decimal=decimal, header_line=header_line, text_columns=text
            )
        for name in text:
            require_choice(name, table.frame, "column in text")
        frame = _convert_table(table, decimal, footer_rows, missing, text, ragged)
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
    for name, column in frame.select_dtypes("str").drop(columns=text, errors="ignore").items():
        has_numbers = any(map(is_number, column[:SAMPLE_ROWS].dropna()))
        if has_numbers and (words := find_stray_words(column)):
            warnings.warn(
                f"Line {(column == words[0]).idxmax()}, column {name!r}: {words[0]!r} is not a "
                "number, so the column is read as text. If it marks a missing value, pass "
                f"missing={words}; if the column is text, pass text=[{name!r}].",
                stacklevel=2,
            )
    # The audit and the presets would parse such strings again, but never a categorical.
    for name in text:
        if infer_column_type(frame[name]).kind not in ("text", "date"):
            frame[name] = frame[name].astype("category")
    return _extract_index(frame.reset_index(drop=True), table.header.cells)


def _list_strings(values: Iterable[object] | object) -> list[str]:
    items = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [str(item) for item in items if item is not None]


def _read_content(path: Path) -> bytes:
    if path.is_dir():
        raise InputError("It is a directory. Pass the path of a file in it.")
    if not path.is_file():
        raise InputError(f"There is no such file. Relative paths start from {Path.cwd()}.")
    require_size_limit(path.stat().st_size)
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Close the file in other programs.") from None


def _convert_table(
    table: RawTable,
    decimal: str | None,
    footer_rows: int | None,
    missing: list[str],
    text: list[str],
    ragged: str,
) -> pd.DataFrame:
    """Drop the rows that are not observations, and give each column its type."""
    frame = table.frame.copy(deep=False)
    for name, column in frame.select_dtypes(exclude="number").items():
        column = column.str.strip() if column.dtype == "str" else column
        missing_mask = column.isin([*missing, *([""] if name in text else MISSING_MARKERS)])
        frame[name] = column.mask(missing_mask) if missing_mask.any() else column
    blank_index = next(map(int, np.flatnonzero(np.diff(frame.index) > 1) + 1), None)
    footer_count = count_note_rows(frame, blank_index) if footer_rows is None else footer_rows
    frame = _drop_ragged_rows(frame[: max(len(frame) - footer_count, 0)], table, ragged)
    missing_numbers = NumberParser(np.array(missing, object)).parse(decimal or ".")

    def convert_columns(frame: pd.DataFrame) -> pd.DataFrame:
        columns = {
            name: column
            if name in text
            else _convert_column(column, decimal, table.default_decimal)
            for name, column in frame.items()
        }
        frame = pd.DataFrame(columns, copy=False)
        return (
            frame.mask(frame.isin(missing_numbers) & (frame.dtypes != "bool")) if missing else frame
        )

    frame = convert_columns(frame)
    if footer_rows is None:
        if (total_mask := find_total_rows(frame)).any():
            frame = convert_columns(frame[~total_mask])
        _reject_unverified_total(frame)
    sample = table.header.get_columns(frame.shape[1], frame.index)
    return pd.DataFrame(
        {name: _finish_column(frame[name], sample[name]) for name in frame}, copy=False
    )


def _drop_ragged_rows(frame: pd.DataFrame, table: RawTable, ragged: str) -> pd.DataFrame:
    width = frame.shape[1]
    lines = [
        line
        for line, field_count in table.field_counts.items()
        if line in frame.index and (ragged != "pad" or field_count > width)
    ]
    if lines and ragged != "skip":
        field_count = table.field_counts[lines[0]]
        pad_hint = ', or ragged="pad" to read the last cells as missing' * (field_count < width)
        raise InputError(
            f"Line {lines[0]} has {field_count} field{'s' * (field_count > 1)} where the header "
            f'has {width}. Correct the line, or pass ragged="skip" to drop such rows{pad_hint}. '
            "If the layout was misdetected, pass sep=, header_line= or footer_rows=."
        )
    if len(lines) == len(frame):
        raise InputError("No rows are left. Check sep=, header_line= and footer_rows=.")
    return frame.drop(index=lines) if lines else frame


def _convert_column(column: pd.Series, decimal: str | None, default: str | None) -> pd.Series:
    """Return `column` as floats or booleans if it holds them, and otherwise unchanged."""
    if (inferred := column.infer_objects()).dtype.kind in "biuf":
        return inferred
    sample = list(map(str, column[:SAMPLE_ROWS].unique()))
    if all(cell.casefold() in BOOLEANS for cell in sample):
        booleans = column.astype("str").str.lower().map(BOOLEANS)
        return column if booleans.hasnans else booleans.astype(bool)
    if any(map(is_word, sample)):
        return column
    codes, cells = column.array.factorize()
    parser = NumberParser(np.asarray(cells, object))
    if len(cells) and not parser.is_numeric:
        return column
    decimal = get_proven_decimal([parser]) or decimal
    if not decimal and (ambiguous_mask := parser.get_ambiguous_mask(default)).any():
        code = ambiguous_mask.argmax()
        raise InputError(
            f"Line {column.index[(codes == code).argmax()]}, column {column.name!r}: "
            f'{cells[code]!r} is ambiguous. Pass decimal="," to read it as '
            f'{parser.parse(",")[code]:g}, or decimal="." for {parser.parse(".")[code]:g}.'
        )
    return pd.Series(
        np.append(parser.parse(decimal or default or "."), np.nan)[codes], column.index
    )


def _reject_unverified_total(frame: pd.DataFrame) -> None:
    for _, column in frame.select_dtypes(["str", "object"]).iloc[:, :2].items():
        is_labelled = column[-SAMPLE_ROWS:].astype("str").str.fullmatch(TOTAL_LABEL, case=False)
        if is_labelled.iloc[-1] and is_labelled.sum() == 1 and frame.select_dtypes("number").size:
            raise InputError(
                f"Line {frame.index[-1]} is labelled {column.iloc[-1]!r}, but is not verifiably "
                "the sum of the other rows. Pass footer_rows=0 to keep every row, or the number "
                "of last rows to drop, such as footer_rows=1."
            )


def _finish_column(column: pd.Series, sample: list[str]) -> pd.Series:
    """Give text the dtype "str", and integers the dtype that a dropped row may have cost them."""
    if column.dtype.kind == "O":
        return column.astype("str")
    if column.dtype.kind == "f" and not set("".join(sample)) & set(".,eE%"):
        values = column.to_numpy()
        if ((np.abs(values) < 2**53) & (values == np.trunc(values))).all():
            return column.astype(np.int64)
    return column


def _extract_index(frame: pd.DataFrame, header_cells: list[str]) -> pd.DataFrame:
    """Drop the columns with neither name nor content, and make row names the index."""
    unnamed = frame.columns.difference(header_cells, sort=False)
    unnamed = [name for name in unnamed if name.startswith("column_")]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    if not (
        header_cells
        and frame.shape[1] > 1
        and frame.columns[0] in unnamed
        and frame.iloc[:, 0].is_unique
    ):
        return frame
    first = frame.pop(frame.columns[0])
    is_counter = first.dtype.kind == "i" and first.iloc[0] <= 1 and (first.diff()[1:] == 1).all()
    return frame if is_counter else frame.set_axis(pd.Index(first).rename(None))
