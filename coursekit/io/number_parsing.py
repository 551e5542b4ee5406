"""Parse numbers as spreadsheets format them: decimal commas, digit groups, units and signs."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NUMBER_TYPES = (Real, Decimal, np.bool_)
MISSING_MARKERS = {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "#N/A", "#NA"}
MISSING_MARKERS |= {"#DIV/0!", "#VALUE!", "#VALEUR!", "#NUM!", "#NOMBRE!", "#REF!", "#NAME?"}
MISSING_MARKERS |= {"#NOM?", "#NULL!"}
# In a text column these may be categories; in a numeric column they cannot be.
MISSING_NUMBERS = {"-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "none", "missing", "\\n"}
MISSING_NUMBERS |= {"manquant", "nd", "n.d.", "n/d", "nc", "n.c.", "n.a.", "nat"}
MISSING_NUMBERS |= set(map(str.casefold, MISSING_MARKERS))

_CURRENCIES, _SPACES = "€$£¥₹", " \u00a0\u2009\u202f"
_SYMBOL = rf"[{_SPACES}]*(?:[{_CURRENCIES}%][{_SPACES}]*)?"
# A unit follows a space, unless it is a common symbol: "3A" and "2nd" are labels.
_UNIT_PATTERN = re.compile(rf"(?<=\d)(?:[{_SPACES}][^\W\d][^\s\d]*|[{_SPACES}]?°[CF]?|[kcm][gml])$")
_DIGIT_MASK = bytes.maketrans(b"12345678", b"9" * 8)
_DECORATION = b" \t\r\n'$%()" + bytes(range(128, 255))


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    groups = [rf"(?:{mark}\d\d\d)+" for mark in (f"[{thousands}]", f"[{_SPACES}'’]")]
    groups += [r"(?:,\d\d)+,\d\d\d"] * (thousands == ",")  # India: 12,34,567.
    digits = rf"(?=[{decimal}]?\d)(?:\d*|[1-9]\d?\d?(?:{'|'.join(groups)}))"
    amount = rf"{_SYMBOL}{digits}(?:[{decimal}]\d*)?(?:e[+−-]?\d+)?{_SYMBOL}"
    signed = rf"[+−–-]?{amount}|\({amount}\)|{amount}-|[+-]?inf(?:inity)?"
    return re.compile(rf"{_SYMBOL}(?:{signed}){_SYMBOL}", re.IGNORECASE | re.ASCII)


_NUMBER_PATTERNS = _compile_number_pattern(".", ","), _compile_number_pattern(",", ".")


@lru_cache(maxsize=4096)
def _match_template(template: str) -> tuple[bool, ...]:
    """Return whether `template` is a number with a decimal point, and with a decimal comma."""
    return tuple(bool(pattern.fullmatch(template)) for pattern in _NUMBER_PATTERNS)


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number under either decimal mark."""
    return any(_match_template(cell.strip().translate(_DIGIT_MASK)))


def is_missing_number(cell: str) -> bool:
    """Return whether `cell` denotes a missing value in a numeric column, such as "-" or "$-"."""
    return cell.strip().strip(_CURRENCIES + _SPACES).casefold() in MISSING_NUMBERS


def is_word(cell: str) -> bool:
    """Return whether `cell` is neither a number, with or without a unit, nor a missing number."""
    return not (
        is_number(cell) or is_missing_number(cell) or is_number(_UNIT_PATTERN.sub("", cell.strip()))
    )


class NumberParser:
    """Classify and parse the cells of one column: strings or number objects, none of them NaN.

    Replacing the digits 1 to 8 by 9 leaves few distinct strings, the templates. Only these are
    matched against the number syntax.
    """

    def __init__(self, cells: NDArray[np.object_]) -> None:
        if pd.api.types.infer_dtype(cells) != "string":
            cells = np.array(list(map(_format_cell, cells)), object)
        self.cells = cells
        # The byte 0xff never occurs in UTF-8, so it can separate the cells.
        self._content = "\udcff".join(cells).encode(errors="surrogateescape")
        masked = self._content.translate(_DIGIT_MASK).split(b"\xff")[: len(cells)]
        self._codes, templates = pd.factorize(np.array(masked, object))
        self._templates = [template.decode(errors="replace").strip() for template in templates]
        units = {_UNIT_PATTERN.search(t) for t in self._templates if not is_missing_number(t)}
        suffixes = {unit[0] if unit else "" for unit in units}
        self._unit = suffixes.pop() if len(suffixes) == 1 else ""
        self._templates = [template.removesuffix(self._unit) for template in self._templates]
        matches = np.array(list(map(_match_template, self._templates)), bool).reshape(-1, 2)
        self._matches = dict(zip(".,", matches.T, strict=True))
        self._is_number = self._matches["."] | self._matches[","]
        self._number_templates = list(np.array(self._templates, object)[self._is_number])

    @property
    def number_mask(self) -> NDArray[np.bool_]:
        """Which cells are numbers."""
        return self._is_number[self._codes]

    @cached_property
    def word_mask(self) -> NDArray[np.bool_]:
        """Which cells are neither numbers nor missing."""
        return ~self.number_mask & ~self._expand(map(is_missing_number, self._templates))

    @property
    def proven_decimals(self) -> set[str]:
        """The decimal marks without which some cell is invalid: "0,5" proves the comma."""
        point, comma = self._matches.values()
        return {mark for mark, only in [(".", point > comma), (",", comma > point)] if only.any()}

    @property
    def is_numeric(self) -> bool:
        """False for words, codes, telephone numbers and amounts in several currencies."""
        templates = self._number_templates
        symbols = set("".join(templates)) & set(_CURRENCIES + "%")
        if not templates or self.word_mask.any() or len(symbols) > 1:
            return False
        if self._unit or not all(re.fullmatch(r"[+-]?\d+", template) for template in templates):
            return True
        if any(re.fullmatch(r"\+\d{10,}|-?\d{16,}", template) for template in templates):
            return False
        if not (padded_widths := [len(t) for t in templates if re.match(r"0\d", t)]):
            return True
        distinct = {cell.strip() for cell in set(self.cells[self.number_mask])}
        padded_count = sum(cell[0] == "0" != cell for cell in distinct)
        is_typo = max(padded_widths) == 2 and padded_count == 1 and len(distinct) > 20
        is_fixed_width = min(map(len, templates)) >= min(padded_widths)
        return is_typo or not (is_fixed_width or 2 * padded_count >= len(distinct))

    def get_ambiguous_mask(self, default_decimal: str | None) -> NDArray[np.bool_]:
        """Flag the cells, such as "1,234", with two values and a mark other than the default."""
        other_marks = {".", ","} - {default_decimal}
        has_other_mark = self._expand(bool(other_marks & set(t)) for t in self._templates)
        return (self._matches["."] & self._matches[","])[self._codes] & has_other_mark

    def parse(self, decimal: str) -> NDArray[np.float64]:
        """Return the values, or NaN. A cell that is invalid under `decimal` uses the other mark."""
        content = self._content.replace(self._unit.encode(), b"") if self._unit else self._content
        content = content.replace("−".encode(), b"-").replace("–".encode(), b"-") + b"\xff"
        values, other = np.full(len(self.cells), np.nan), ".,".replace(decimal, "")
        matches = self._matches[decimal]
        for marks, mask in [
            (decimal + other, matches),
            (other + decimal, self._is_number > matches),
        ]:
            if (mask := mask[self._codes]).any():
                table = bytes.maketrans(marks[0].encode(), b".")
                plain = content.translate(table, _DECORATION + marks[1].encode())
                cells = np.array(plain.replace(b"-\xff", b"\xff").split(b"\xff")[:-1], object)
                values[mask] = cells[mask].astype(float)
        values[self._expand(bool(re.search(r"\(|\d\D*-\D*$", t)) for t in self._templates)] *= -1
        values[self._expand("%" in template for template in self._templates)] /= 100
        return values

    def _expand(self, template_flags: Iterable[bool]) -> NDArray[np.bool_]:
        return np.fromiter(template_flags, bool)[self._codes]


def _format_cell(cell: Any) -> str:
    """Write a number object without a decimal mark, so that it is never ambiguous."""
    if not isinstance(cell, NUMBER_TYPES):
        return str(cell)
    if isinstance(cell, int | np.integer | np.bool_):
        return str(int(cell))
    digits, _, exponent = f"{float(cell):.16e}".partition("e")
    return f"{digits.replace('.', '')}e{int(exponent) - 16}" if exponent else digits
