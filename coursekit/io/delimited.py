"""Split delimited text into columns with pandas' parser."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from statistics import mode

import numpy as np
import pandas as pd

from .._errors import InputError
from .dialect import detect_separator
from .header import SAMPLE_ROWS, RawTable, Row, find_header, require_cell_limit
from .number_parsing import MISSING_MARKERS, MISSING_NUMBERS, is_number, is_word
from .type_inference import infer_default_decimal

MAX_CELLS = 50_000_000
# pandas pads a short row silently. This extra field, appended to each line, shows where rows end.
_ROW_END = "\x01"
# Cells whose spelling pandas would lose: codes, telephone numbers and booleans.
_VERBATIM_CELL = re.compile(r"0\d+|\+\d{10,}|-?\d{16,}|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class _Dialect:
    sep: str
    escape: str | None

    def split_rows(self, lines: Iterable[bytes], first_line: int = 1) -> Iterator[tuple[int, Row]]:
        """Yield each row with its line number. Unlike pandas, reject unbalanced quotes."""
        padding = re.compile(rf'" +(?={re.escape(self.sep)}|$)')
        texts = (padding.sub('"', line.decode()) for line in lines)
        if self.sep == " ":
            texts = (text.replace("\t", " ").strip() + "\n" for text in texts)
        reader = csv.reader(
            texts, delimiter=self.sep, escapechar=self.escape, skipinitialspace=True, strict=True
        )
        line = first_line
        try:
            for cells in reader:
                yield line, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {line} has a quotation mark that is not closed at the end of its cell "
                f"({error}). Correct the line, or pass sep= if {self.sep!r} is not the separator."
            ) from None


def read_delimited(
    content: bytes,
    *,
    sep: str | None,
    decimal: str | None,
    header_line: int | None,
    text_columns: Collection[str],
) -> RawTable:
    """Read UTF-8 `content`. Columns of plain numbers are parsed; all others stay strings."""
    if declaration := re.match(rb'"?sep=([ -~\t])"?[;, \t]*(?=\n)', content, re.IGNORECASE):
        sep, content = sep or declaration[1].decode(), content[declaration.end() :]
    content += b"" if content.endswith(b"\n") else b"\n"
    skipped_count = (header_line or 1) - 1
    sample_size = skipped_count + min(SAMPLE_ROWS, max(content.count(b"\n", 0, 10**6), 20))
    start = b"".join(islice(BytesIO(content), skipped_count, sample_size)).decode()
    sep = sep or detect_separator(start)
    # R writes a quotation mark inside a cell as \".
    dialect = _Dialect(sep, "\\" if re.search(rf'\\"[^{re.escape(sep)}\n"]', start) else None)
    sample = dict(islice(dialect.split_rows(BytesIO(content)), sample_size))
    is_from_r = bool(re.match(r'".*\n"', start)) or (sep in " \t" and len(sample) > 2)
    header = find_header(sample, header_line, may_have_row_names=is_from_r)

    first_line, field_count = min(header.body), mode(len(sample[line]) for line in header.body)
    required_count = len(header.cells) or field_count
    # An unnamed last column counts if the header has its separator.
    width = max(required_count, min(len(sample.get(first_line - 1, [])), field_count))
    columns = header.get_columns(width)
    # Semicolons come from locales where "1.234" may be an integer.
    default_decimal = infer_default_decimal(
        (cells for name, cells in columns.items() if name not in text_columns),
        None if sep == ";" else ".",
    )
    # A first line of column numbers tells pandas the width, which the first row may lack.
    numbers = sep.join(map(str, range(max(width, field_count)))).encode()
    offset = sum(map(len, islice(BytesIO(content), first_line - 1)))
    body, first_line = b"\n".join([numbers, memoryview(content)[offset:]]), first_line - 1
    frame, is_regular = _parse_body(
        body, first_line, dialect, columns, field_count, decimal or default_decimal, text_columns
    )

    suspect_lines = frame.index[~is_regular | frame.isna().all(axis=1)]
    line_ends = np.flatnonzero(np.frombuffer(body if len(suspect_lines) else b"", "u1") == 10)
    stream, blank_lines, field_counts = BytesIO(body), [], {}
    for line in suspect_lines:
        stream.seek(line_ends[line - first_line - 1] + 1)
        _, cells = next(dialect.split_rows(stream, line))
        if not "".join(cells).strip():
            blank_lines.append(line)
        elif len(cells) < required_count or "".join(cells[width:]).strip():
            field_counts[line] = len(cells)
    frame = frame.drop(index=blank_lines) if blank_lines else frame
    return RawTable(frame, header, default_decimal, field_counts)


def _parse_body(
    body: bytes,
    first_line: int,
    dialect: _Dialect,
    sample: dict[str, Row],
    field_count: int,
    decimal: str | None,
    text_columns: Collection[str],
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows below `first_line` by line number, and which have `field_count` fields."""
    row_end = f"{dialect.sep}{_ROW_END}\n"
    content = body.replace(b"\n", row_end.encode())
    line_count, width = (len(content) - len(body)) // 2, max(len(sample), field_count)
    require_cell_limit(line_count, width, MAX_CELLS)
    na_values = {index: {"", _ROW_END} for index in range(width)}
    verbatim = set()
    for index, (name, cells) in enumerate(sample.items()):
        if name in text_columns or any(map(_VERBATIM_CELL.fullmatch, cells)):
            verbatim.add(index)
        elif any(map(is_number, cells)) and not any(map(is_word, cells)):
            na_values[index] |= MISSING_MARKERS | MISSING_NUMBERS

    def read_columns() -> pd.DataFrame:
        return pd.read_csv(
            BytesIO(content),
            sep=r"\s+" if dialect.sep == " " else dialect.sep,
            escapechar=dialect.escape,
            skipinitialspace=True,
            index_col=False,
            usecols=range(width + 1),
            dtype={str(index): "str" for index in verbatim} | {_ROW_END: "S1"},
            decimal=decimal or "\x02",  # With no mark known, only integers are parsed.
            keep_default_na=False,
            na_values={str(index): markers for index, markers in na_values.items()},
            low_memory=False,
        )

    try:
        frame = read_columns()
    except pd.errors.ParserError as error:
        list(dialect.split_rows(BytesIO(body), first_line))
        raise InputError(f"pandas cannot split it ({error}). Pass sep=.") from None
    if late := {i for i, cells in enumerate(sample.values()) if _may_be_code(frame[str(i)], cells)}:
        verbatim |= late
        frame = read_columns()
    if len(frame) == line_count - 1:
        frame.index += first_line + 1
    else:  # Some quoted cells contain line breaks.
        frame.index = pd.Index(
            [line for line, _ in dialect.split_rows(BytesIO(body), first_line)][1:]
        )
        for name, column in frame.select_dtypes("str").items():
            frame[name] = column.str.replace(row_end, "\n")
    is_regular = frame.pop(_ROW_END).to_numpy() == _ROW_END.encode()
    is_regular &= frame.iloc[:, len(sample) :].isna().all(axis=1).to_numpy()
    return frame.iloc[:, : len(sample)].set_axis(list(sample), axis=1), is_regular


def _may_be_code(column: pd.Series, sample: Row) -> bool:
    """Return whether integers parsed below `sample` may have lost leading zeros or last digits."""
    widths = [len(cell) for cell in sample if cell]
    if column.dtype == "str" or not widths or not all(map(str.isdecimal, filter(None, sample))):
        return column.dtype.kind in "bO" and column.dtype != "str"
    is_fixed_width = mode(widths) == min(widths) > 1
    return (is_fixed_width and 0 <= column.min() < 10 ** (min(widths) - 1)) or column.max() >= 1e15
