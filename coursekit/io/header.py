"""Find the column names among the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_high

import numpy as np
import pandas as pd

from .._errors import InputError
from .number_parsing import NumberParser, is_number, is_word

SAMPLE_ROWS = 200
MAX_MEGABYTES = 250
type Row = list[str]


@dataclass(frozen=True)
class Header:
    """The header's cells ("" for an unnamed column), and the sampled rows below it by line."""

    cells: Row
    body: dict[int, Row]

    def get_columns(self, width: int, lines: Container[int] | None = None) -> dict[str, Row]:
        """Map distinct names to the sampled cells, of all `lines` by default.

        A blank third name becomes "column_3", and a second "x" becomes "x_2".
        """
        names: dict[str, None] = {}
        for number, cell in zip_longest(range(1, width + 1), self.cells, fillvalue=""):
            name = stem = cell or f"column_{number}"
            copy_count = 1
            while name in names or (name != cell and name in self.cells):
                copy_count += 1
                name = f"{stem}_{copy_count}"
            names[name] = None
        rows = [row for line, row in self.body.items() if lines is None or line in lines]
        columns = islice(zip_longest(names, *rows, fillvalue=""), width)
        return {name: cells for name, *cells in columns}


@dataclass(frozen=True)
class RawTable:
    """A table before type conversion, indexed by line number.

    `field_counts` lists the lines with too many or too few fields, and `default_decimal` is the
    file's usual decimal mark, if it has one.
    """

    frame: pd.DataFrame
    header: Header
    default_decimal: str | None
    field_counts: dict[int, int]


def require_size_limit(byte_count: int) -> None:
    """Raise InputError if a file, or an uncompressed workbook, is too large."""
    if byte_count > MAX_MEGABYTES * 10**6:
        raise InputError(
            f"It holds {byte_count / 10**6:.0f} MB, and the limit is {MAX_MEGABYTES} MB. "
            "Save a sample of its rows, or read it with pandas."
        )


def require_cell_limit(row_count: int, column_count: int, max_cells: int) -> None:
    """Raise InputError if the rectangle that holds the cells is too large."""
    if row_count * column_count > max_cells:
        raise InputError(
            f"Its cells span {row_count:,} rows and {column_count:,} columns, and the limit is "
            f"{max_cells:,} cells. Delete any stray cell far from the table, or save a sample."
        )


def find_header(
    sample: dict[int, Row], header_line: int | None, *, may_have_row_names: bool = False
) -> Header:
    """Locate the header in `sample`, the first rows by line number, and merge its rows."""
    rows = {line: cells for line, row in sample.items() if (cells := _trim_row(row))}
    if not rows:
        raise InputError("The file is empty.")
    if header_line == 0:
        return Header([], rows)
    if header_line and header_line not in rows:
        raise InputError(f"header_line={header_line}, but no row starts on that line.")
    line = header_line or _find_header_line(rows, may_have_row_names)
    cells, body = rows[line], {number: row for number, row in rows.items() if number > line}
    if may_have_row_names and _lacks_first_name(cells, list(body.values())):
        cells = ["", *cells]
    groups = rows.get(line - 1, [])
    if 1 < _count_filled(groups) < len(groups) and not _is_complete(cells):
        cells = _merge_rows(groups, cells)
    while len(body) > 1 < len(cells) and _continues_header(cells, *body.values()):
        cells = _merge_rows(cells, body.pop(min(body)))
    if not body:
        raise InputError(f"There are no rows below the header on line {line}.")
    if header_line is None:
        _reject_ambiguous_header(line, cells, body)
    return Header(cells, body)


def _find_header_line(rows_by_line: dict[int, Row], may_have_row_names: bool) -> int:
    lines, rows = list(rows_by_line), list(rows_by_line.values())
    usual_count = median_high(map(_count_filled, rows))
    # A title fills few cells. So does the header of one column beside its row names.
    index = next(
        index
        for index, row in enumerate(rows)
        if 2 * _count_filled(row) > usual_count
        or (usual_count == 2 == len(row) == len(rows[index + 1]))
        or (usual_count == 2 and may_have_row_names and _lacks_first_name(row, rows[index + 1 :]))
        or (usual_count == 2 and _is_data(rows[index + 1], rows[index + 2 :]))
    )
    # Wider notes are followed by a longer row of words: above numbers, or after a blank line.
    for later in range(index + 1, min(index + 20, len(rows) - 1)):
        row, follows_blank = rows[later], lines[later] > lines[later - 1] + 1
        if any(is_number(above[0]) for above in rows[index:later]) or any(map(is_number, row)):
            continue
        has_names = any(map(is_word, _get_cells_above_numbers(row, rows[later + 1 :])))
        is_one_column = usual_count == 1 and is_word(row[-1])
        is_as_full = follows_blank and _count_filled(row) >= _count_filled(rows[index])
        is_longer = _is_complete(row) and max(map(len, rows[index:later])) < len(row) > 2
        if has_names and (is_one_column or is_as_full or is_longer):
            index = later
        elif is_one_column and follows_blank:
            raise _make_two_headers_error(lines[index], lines[later])
    return lines[index]


def _continues_header(upper: Row, lower: Row, *below: Row) -> bool:
    """Return whether `lower` holds units, or the names under the merged cells of `upper`."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    subheadings = _get_cells_above_numbers(lower, below)
    has_merged_cells = not _is_complete([top for top, bottom in pairs[1:] if bottom])
    lacks_label = lower[0] in ("", upper[0]) and upper[0] != ""
    if numbers := list(filter(is_number, lower)):
        are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers)
        are_repeated = len(set(numbers)) <= len(numbers) / 2
        if has_merged_cells:
            return are_years + are_repeated + lacks_label >= 2
        # Under distinct names, years are a heading only if the columns hold nothing like them.
        others = [row[i] for row in below[:20] for i, cell in enumerate(lower[: len(row)]) if cell]
        is_typical = any(re.match(r"[12]\d{3}\b", cell) for cell in others)
        return are_years and lacks_label and len(numbers) > 1 and not is_typical
    if not (subheadings and any(map(is_word, lower))):
        return all(set(cell) <= set("-–—=_:$€£") for cell in lower)
    # Unlike an observation with missing numbers, a row of units has no value in a text column.
    words = [bottom for top, bottom in pairs if is_word(bottom) and bottom != top]
    labels = [word for word in words if word not in subheadings and word[0] not in "(["]
    return not labels or (has_merged_cells and all(map(is_word, subheadings)))


def _merge_rows(upper: Row, lower: Row) -> Row:
    """Use the row whose names are distinct, or else join each name to the group above it."""
    width = max(len(upper), len(lower))
    upper, lower = (row + [""] * (width - len(row)) for row in (upper, lower))
    if _is_complete([top for top, bottom in zip(upper, lower, strict=True) if top or bottom][1:]):
        return [upper[0] or lower[0] * is_word(lower[0]), *upper[1:]]
    names = [bottom or top for top, bottom in zip(upper, lower, strict=True)]
    if _is_complete(names[1:]) and all(map(is_word, names[1:])):
        return names
    groups = pd.Series([top or None for top in upper], dtype="str").ffill().fillna("")
    return [" ".join(dict.fromkeys(pair)).strip() for pair in zip(groups, lower, strict=True)]


def _reject_ambiguous_header(line: int, cells: Row, body: dict[int, Row]) -> None:
    first, *below = rows = list(body.values())
    if _is_data(cells, rows):
        raise InputError(
            f"Line {line} looks like data, not column names. Pass header_line=0 if the table has "
            f"no header, or the line of the header, such as header_line={line}."
        )
    if any(map(is_number, first)):
        return
    heads_numbers = any(map(is_word, _get_cells_above_numbers(first, below)))
    recurrences = _get_recurrences(first, below)
    if heads_numbers or (len(recurrences) > 1 and not any(recurrences)):
        raise _make_two_headers_error(line, min(body))


def _make_two_headers_error(first_line: int, second_line: int) -> InputError:
    return InputError(
        f"Lines {first_line} and {second_line} both look like column names. Pass "
        f"header_line={first_line} or header_line={second_line}, or delete one of them."
    )


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    if not any(map(is_word, row)):
        return any(map(is_number, row))
    tops = _get_cells_above_numbers(row, below)
    if not tops:
        recurrences = _get_recurrences(row, below)
        return 2 * sum(recurrences) > len(recurrences) > 1
    if any(map(is_word, tops)) or not any(map(is_number, tops)):
        return False
    # Years and evenly spaced wavelengths are names.
    numbers = NumberParser(np.array(list(filter(is_number, tops)), object)).parse(".")
    steps = np.diff(numbers)
    is_even = len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.1)
    return not is_even and not all(number in range(1900, 2100) for number in numbers)


def _get_cells_above_numbers(row: Row, below: Sequence[Row]) -> Row:
    """Ten rows from the middle avoid both a second header row and a footer."""
    start = max(0, len(below) // 2 - 10)
    middle = below[start : max(len(below) - 3, min(len(below), 2))][:10]
    return [
        top
        for top, *cells in zip_longest(row, *middle, fillvalue="")
        if top and any(map(is_number, cells)) and not any(map(is_word, cells))
    ]


def _get_recurrences(row: Row, below: Sequence[Row]) -> list[bool]:
    """Return, for each column of a few repeated words, whether its cell of `row` recurs."""
    columns = ((top, Counter(cells)) for top, *cells in zip_longest(row, *below, fillvalue=""))
    return [
        top in counts
        for top, counts in columns
        if 0 < len(counts) <= len(below) / 5 and is_word(top)
    ]


def _lacks_first_name(header: Row, body: Sequence[Row]) -> bool:
    """Return whether `header` is one field short, above distinct row names, as R writes it."""
    names = {row[0] for row in body if len(row) == len(header) + 1}
    return header[0] != "" and len(names) == len(body) > 0


def _is_complete(names: Row) -> bool:
    return len(set(names) - {""}) == len(names)


def _count_filled(row: Row) -> int:
    return len(row) - row.count("")


def _trim_row(row: Row) -> Row:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
