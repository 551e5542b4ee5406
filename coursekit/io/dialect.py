"""Decode a text file and detect its separator."""

import re
from collections import Counter
from unicodedata import normalize

from bs4 import UnicodeDammit

from .._errors import InputError
from .number_parsing import is_number, is_word

_NOT_TEXT = (
    "It is neither a workbook nor text in UTF-8, UTF-16 or cp1252. Save it as CSV UTF-8, or pass "
    'its encoding, as in encoding="mac_roman" or encoding="utf-16-le".'
)


def decode_content(content: bytes, encoding: str | None) -> bytes:
    r"""Return `content` in UTF-8, with "\n" line endings and no byte-order mark or NUL."""
    try:
        if encoding:
            text = content.decode(encoding)
        else:
            text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    except UnicodeError:
        raise InputError(_NOT_TEXT) from None
    except LookupError, TypeError:
        raise InputError(f'Unknown encoding {encoding!r}. Try encoding="utf-8".') from None
    content, start = text.encode(), text[:10_000]
    if re.search("[\x01-\x08]", start) or start.count("\0") > len(start) / 8:
        raise InputError(_NOT_TEXT)
    content = content.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a").replace(b"\0", b"")
    if re.match(rb'\s*(<(\?xml|!doctype|html|table)|(\[\s*)?\{\s*")', content, re.IGNORECASE):
        raise InputError(
            "It is HTML, XML or JSON. Save it as CSV or .xlsx, or read it with pandas."
        )
    if b"\xcc" in content:  # Combining accents, as macOS writes them.
        content = normalize("NFC", content.decode()).encode()
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def detect_separator(text: str) -> str:
    """Return the separator of `text`: " " for any whitespace, and a tab if it has one column."""
    text = re.sub(r'(?<![^\s,;|])"[^"]*"', '"', text)
    lines = [line for line in text.split("\n") if line.strip()]
    if not lines:
        return "\t"
    start = "\n".join(lines[:3])
    if re.search(r'^" +["\w-]', start, re.MULTILINE) and not re.search('"[\t;,|]', start):
        return " "
    # "0,9" and "1 234" under one name are one column.
    names = [line for line in lines if not is_number(line) and is_word(line)]
    if names and names == lines[: len(names)] != lines and not re.search("[\t;,|]", names[-1]):
        return "\t"
    widths = {sep: [line.count(sep) + 1 for line in lines] for sep in "\t;,|"}
    widths[" "] = [len(line.split()) for line in lines]
    candidates = [sep for sep in "\t;,|" if _splits_lines(widths[sep])]
    sep = max(candidates, key=lambda sep: _measure_regularity(widths[sep]), default=None)
    is_titled_comma = sep == "," and widths[","][0] == 1

    # Whitespace separates numbers and aligned columns, but not the words of a name.
    tokens = " ".join(lines[1:]).split()[:2000]
    if _splits_lines(widths[" "]) and 2 * sum(map(is_word, tokens)) <= len(tokens):
        regularity = _measure_regularity(widths[" "])
        if sep is None or (is_titled_comma and regularity == 1 and ", " not in text):
            return " "
        is_aligned = re.search(r"[\d?] {2,}[\d?-]|\.\d+ -?\d+\.", start)
        if sep == "\t" and regularity > _measure_regularity(widths[sep]) - 0.1 * bool(is_aligned):
            return " "
    if is_titled_comma and not re.search(r",\S|, \d", text):
        raise InputError(
            'Line 1 is a title, or the name of the only column. Pass sep=";" to read one column, '
            'or sep="," to split the lines below it.'
        )
    is_regular = _measure_regularity(widths[" "]) == 1 and min(widths[" "]) > 2
    return sep or (" " if is_regular and len(lines) > 2 else "\t")


def _splits_lines(widths: list[int]) -> bool:
    """Return whether the first two lines have several fields, or half of all lines do."""
    return min(widths[:2]) > 1 or 2 * sum(width > 1 for width in widths) >= len(widths)


def _measure_regularity(widths: list[int]) -> float:
    """Return the fraction of the lines that have the most common number of fields."""
    return max(Counter(widths).values()) / len(widths)
