"""The notebook display of results and computed text. Users' strings are always escaped."""

import re
from dataclasses import fields
from html import escape
from inspect import cleandoc
from typing import Any

import pandas as pd
lazy from IPython.display import Markdown, display

# These CSS classes stop Jupyter from typesetting a label such as "$a_b$".
_IGNORE_MATH = "tex2jax_ignore mathjax_ignore"


class Result:
    """Base of the frozen result dataclasses, which display as a labelled table and its notes.

    Declare a subclass with `@dataclass(frozen=True, repr=False)`. It shows its fields, except
    those with `field(repr=False)`, unless it overrides `_build_table`.
    """

    def _build_table(self) -> pd.DataFrame:
        instance: Any = self
        values = {field.name: getattr(self, field.name) for field in fields(instance) if field.repr}
        return pd.Series(values, dtype=object).to_frame(type(self).__name__)

    def _format_notes(self) -> list[str]:
        return []

    def _repr_html_(self) -> str:
        table = self._build_table().to_html(
            classes=_IGNORE_MATH, float_format=_format_number, max_rows=60, border=0
        )
        notes = (f'<p class="{_IGNORE_MATH}">{escape(note)}</p>' for note in self._format_notes())
        return table + "".join(notes)

    def __repr__(self) -> str:
        table = self._build_table().to_string(float_format=_format_number, max_rows=60)
        return "\n".join([table, *self._format_notes()])


def _format_number(number: float) -> str:
    return f"{number:.4g}" if abs(number) < 1000 else f"{number:.0f}"


def say(text: str) -> None:
    """Display Markdown as a cell's output, so that a sentence can quote a computed number.

    Parameters
    ----------
    text : str
        Markdown. Its common indentation is removed. Wrap strings from the data in `literal`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.say(f"The error rate is **{3 / 20:.0%}**.")
    <IPython.core.display.Markdown object>
    """
    display(Markdown(cleandoc(text)))


def literal(text: object) -> str:
    """Format a value as a Markdown code span, which `say` displays verbatim.

    Parameters
    ----------
    text : object
        A column name, a label or any other value. Line breaks become spaces.

    Returns
    -------
    str
        The code span.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.literal("*price* in $")
    '`*price* in $`'
    """
    line = " ".join(str(text).splitlines())
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line or ' '}`"
