"""Clean a table column by column, and drop the rows that are not usable observations."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from .._errors import InputError, format_values
from ..estimators.column_encoding import find_words_among_numbers
from ..io.date_parsing import infer_date_format
from ..io.footer import find_total_rows
from ..io.number_parsing import is_word
from ..io.type_inference import ColumnType, infer_column_type
from .cleaning import ColumnCleaner, fit_cleaner, mask_values
from .findings import AuditLog, format_row_count
from .screening import Faults, screen_column
from .sentinels import find_sentinels

MIN_ROW_COUNT = 30


@dataclass
class TableCleaner:
    """The arguments of `audit` that name columns, and what is learnt about each column.

    `roles` maps "target", and "group" or "time" if given, to a column name.
    """

    roles: dict[str, Hashable]
    drop: list[Hashable]
    keep: list[Hashable]
    missing: dict[Hashable, list[Hashable]]
    log: AuditLog
    cleaners: dict[Hashable, ColumnCleaner] = field(default_factory=dict)
    faults: Faults = field(default_factory=dict)

    def clean(self, frame: pd.DataFrame, task: str | None) -> pd.DataFrame:
        """Return the cleaned observations, and fill `cleaners` and `faults`."""
        declared_codes = {name: self.missing.setdefault(name, []) for name in frame}
        total_mask = find_total_rows(self._parse_numbers(frame))
        if count := int(total_mask.sum()):
            found = f"{format_row_count(count)} with the sum or mean of the others"
            self.log.add_finding("total", "", found, "rows left out")
        frame, cleaned = frame[~total_mask], {}
        # Rows are dropped first, so that a footnote in one of them cannot affect a column's type.
        for role, name in self.roles.items():
            cleaned[name] = self._clean_role(frame[name], role, task)
            if count := cleaned[name].isna().sum():
                found = f"missing in {format_row_count(count)}"
                self.log.add_finding(f"no {role}", name, found, "rows left out")
                frame = frame[cleaned[name].notna()]
            require_rows(frame, self.roles["target"])
        cleaned |= {n: self._clean_column(c) for n, c in frame.items() if n not in cleaned}
        table = pd.DataFrame({name: cleaned[name] for name in frame}, index=frame.index)
        if suspects := [name for name in frame if self.missing[name] != declared_codes[name]]:
            codes = {name: values for name, values in self.missing.items() if values}
            self.log.add_question(
                f"Some values of {format_values(suspects)} look like codes of a missing number",
                f"Pass missing={codes}, or name a column in keep if its values are real.",
            )
        settled = {*self.faults, *self.keep, *self.roles.values()}
        for name, column in table.drop_duplicates().items():
            if name not in settled and (fault := screen_column(column)):
                self.faults[name] = fault
        return table

    def _parse_numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        for name, column in frame.select_dtypes(["str", "object"]).items():
            with suppress(InputError):  # Raised again, if it matters, by _clean_column.
                if (column_type := infer_column_type(column)).kind == "number":
                    frame[name] = column_type.convert(column)
        return frame

    def _clean_role(self, column: pd.Series, role: str, task: str | None) -> pd.Series:
        if role == "time" and column.dtype == "category":
            column = column.astype(object)
        cleaned = self._clean_column(column)
        column_type = self.cleaners[column.name].column_type
        self.faults.pop(column.name, None)
        if column_type.kind == "date" and role == "target" and task != "classification":
            raise InputError(f"The target {column.name!r} holds dates. Convert them to numbers.")
        if column_type.kind == "date" and role == "time":
            return column_type.convert(mask_values(column, self.missing[column.name]))
        if column_type.kind == "text" and (
            role == "time" or (role, task) == ("target", "regression")
        ):
            try:
                return ColumnType("number").convert(cleaned)
            except InputError:
                need = "time needs dates or" if role == "time" else "task='regression' needs"
                words = [
                    v for v in column_type.levels if is_word(v) and not infer_date_format([v])[0]
                ]
                found = format_values(sorted(words or column_type.levels), max_items=5)
                raise InputError(
                    f"{need} numbers, but {column.name!r} holds {found}. Correct such values, or "
                    "name them in missing."
                ) from None
        return cleaned

    def _clean_column(self, column: pd.Series) -> pd.Series:
        name, codes, log = column.name, self.missing[column.name], AuditLog()
        try:
            cleaner = fit_cleaner(column, codes, log, merge_case=name not in self.keep)
            self.cleaners[name] = cleaner
            if cleaner.column_type.kind == "date" and name not in self.keep:
                self.faults[name] = "date", "dates"
                return mask_values(column, codes)
            cleaned = cleaner.clean(column)
        except InputError:
            if name not in self.drop:
                raise
            return column.map(repr)
        if name not in [*self.drop, *self.keep, self.roles.get("group")]:
            found: list = find_words_among_numbers(column, cleaner.column_type)
            if cleaner.column_type.kind == "number":
                found = find_sentinels(cleaned, is_target=name == self.roles["target"])
            # Continue as if the caller had agreed, so that one error lists all the questions.
            if suspected := [code for code in found if code not in codes]:
                self.missing[name] = [*codes, *suspected]
                return self._clean_column(column)
        self.log.findings += log.findings
        return cleaned


def require_rows(table: pd.DataFrame, target: Hashable) -> None:
    if len(table) < MIN_ROW_COUNT:
        raise InputError(
            f"Only {format_row_count(len(table))} can be used to predict target={target!r}. "
            f"Tuning, comparing and testing require at least {MIN_ROW_COUNT}."
        )
