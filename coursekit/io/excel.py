"""Read one sheet of an Excel or OpenDocument workbook."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, SheetVisibleEnum, load_workbook

from .._errors import InputError, format_values, require_choice
from .header import SAMPLE_ROWS, RawTable, find_header, require_cell_limit, require_size_limit
from .type_inference import infer_default_decimal

MAX_CELLS = 20_000_000
ZIP_SIGNATURE, XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_sheet(content: bytes, sheet: str | int | None, header_line: int | None) -> RawTable:
    """Read a sheet. Cells are numbers where the workbook stores numbers, and strings elsewhere."""
    try:
        worksheet, merged_ranges = _load_sheet(content, sheet)
    except (CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise InputError(
            f"It is not a readable workbook ({error}). Extract it if it is an archive, or save it "
            "again as .xlsx or CSV, with no password."
        ) from None
    last_row, last_column = worksheet.end or (0, 0)
    require_cell_limit(last_row + 1, last_column + 1, MAX_CELLS)
    cells = np.array(worksheet.to_python(skip_empty_area=False) or [[""]], object)
    filled_mask = cells != ""
    cells[filled_mask] = np.array(list(map(_convert_cell, cells[filled_mask])), object)
    # A merged range stores its value in the first cell only.
    for (top, left), (bottom, _) in merged_ranges:
        if top <= last_row and left <= last_column:
            cells[top : bottom + 1, left] = cells[top, left]
    filled_mask = cells != ""
    row_indices = np.flatnonzero(filled_mask.any(axis=1))
    cells = cells[row_indices, : np.flatnonzero(filled_mask.any(axis=0)).max(initial=0) + 1]
    frame = pd.DataFrame(cells, row_indices + 1, dtype=object)

    sample = frame[: SAMPLE_ROWS + (header_line or 0)].itertuples(name=None)
    header = find_header({line: list(map(str, row)) for line, *row in sample}, header_line)
    frame = frame.loc[min(header.body) :].set_axis(list(header.get_columns(cells.shape[1])), axis=1)
    default_decimal = infer_default_decimal(frame[:SAMPLE_ROWS].to_numpy().T, ".")
    return RawTable(frame, header, default_decimal, {})


def _load_sheet(content: bytes, sheet: str | int | None) -> tuple[CalamineSheet, list[Any]]:
    is_ods = content.startswith(ZIP_SIGNATURE) and "content.xml" in _check_archive(content)
    with load_workbook(BytesIO(content)) as book:
        names = book.sheet_names
        if isinstance(sheet, int) and 0 <= sheet < len(names):
            sheet = names[sheet]
        if sheet is None:
            names = [m.name for m in book.sheets_metadata if m.visible == SheetVisibleEnum.Visible]
            names = [name for name in names if len(names) == 1 or _has_cells(book, name)]
            if len(names) != 1:
                cause = f"several sheets: {format_values(names)}" if names else "only empty sheets"
                raise InputError(f"It has {cause}. Name one with sheet=.")
            sheet = names[0]
        require_choice(sheet, names, "sheet")
        worksheet = book.get_sheet_by_name(str(sheet), load_merged_cells=not is_ods)
        return worksheet, [] if is_ods else worksheet.merged_cell_ranges


def _has_cells(book: Any, name: str) -> bool:
    return bool(book.get_sheet_by_name(name, load_merged_cells=False).height)


def _check_archive(content: bytes) -> list[str]:
    """Apply the limits before calamine allocates each sheet's rectangle; return the members."""
    with ZipFile(BytesIO(content)) as archive:
        require_size_limit(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]*\.xml", name):
                measure_sheets = _measure_ods if name == "content.xml" else _measure_xlsx
                for row_count, column_count in measure_sheets(archive.read(name)):
                    require_cell_limit(row_count, column_count, MAX_CELLS)
        return archive.namelist()


def _measure_xlsx(xml: bytes) -> Iterator[tuple[int, int]]:
    """The declared dimension is optional, and includes cells that are only formatted."""
    references = rb' r="([A-Z]+)(\d+)"[^>/]*><(?!/)'
    row_count, last_column = 0, b""
    for match in re.finditer(references, xml):
        row_count = max(row_count, int(match[2]))
        last_column = max(last_column, match[1].rjust(3))
    yield row_count, sum((code - 64) * 26**i for i, code in enumerate(last_column.strip()[::-1]))


def _measure_ods(xml: bytes) -> Iterator[tuple[int, int]]:
    for table in xml.split(b"</table:table>"):
        row = column = row_count = column_count = 0
        for tag in re.finditer(rb"<table:(?:covered-)?table-(row|cell)\b([^>]*)", table):
            repeats = re.search(rb'-repeated="(\d+)', tag[2])
            step = int(repeats[1]) if repeats else 1
            row, column = (row + step, 0) if tag[1] == b"row" else (row, column + step)
            if b"value-type" in tag[2]:
                row_count, column_count = row, max(column_count, column)
        yield row_count, column_count


def _convert_cell(value: Any) -> Any:
    if type(value) in (int, float):
        return int(value) if value % 1 == 0 and abs(value) < 2**53 else value
    return normalize("NFC", str(value).strip())
