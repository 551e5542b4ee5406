"""Translate Weka's ARFF format into CSV, for pandas to parse.

`scipy.io.arff` rejects string attributes, accents and many quoted values.
"""

import re

from .._errors import InputError

_QUOTED = rb"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rb"^\s*@attribute\s+(%b|[^\s{]+)\s*(\S+)" % _QUOTED, re.I | re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(rb"(?<![^\s,])(?:%b)|%%.*" % _QUOTED)


def is_arff(content: bytes) -> bool:
    """Return whether the first line that is not a comment declares a relation."""
    return bool(re.match(rb"(?:\s|%.*)*+@relation\s", content, re.IGNORECASE))


def convert_arff(content: bytes) -> tuple[bytes, str, int, list[str]]:
    """Return CSV with the same line numbers, its separator, header line and text columns."""
    declarations, *data = re.split(rb"(?im)^[ \t]*@data\b", content, maxsplit=1)
    attributes = _ATTRIBUTE.findall(declarations)
    is_relational = any(kind.lower() == b"relational" for _, kind in attributes)
    if not (attributes and data) or is_relational or re.search(rb"\n\s*\{", data[0]):
        raise InputError("This ARFF file is sparse, relational or incomplete. Save it as CSV.")
    sep = "," if b"," in _QUOTED_OR_COMMENT.sub(b"", data[0][:100_000]) else " "
    header = sep.encode().join(name for name, _ in attributes)
    text_columns = [
        _unquote(name).decode()
        for name, kind in attributes
        if not re.match(rb"numeric|real|integer", kind, re.IGNORECASE)
    ]
    line_count = declarations.count(b"\n")
    csv_content = _QUOTED_OR_COMMENT.sub(_requote, header + data[0])
    return b"\n" * line_count + csv_content, sep, line_count + 1, text_columns


def _unquote(token: bytes) -> bytes:
    return re.sub(rb"\\(['\"\\%])", rb"\1", token[1:-1]) if token[:1] in b"'\"" else token


def _requote(match: re.Match[bytes]) -> bytes:
    return b"" if match[0][:1] == b"%" else b'"%b"' % _unquote(match[0]).replace(b'"', b'""')
