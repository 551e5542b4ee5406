"""What a student was given: the stamp in a notebook's metadata, and the digests behind it.

Version 1.0 wrote no stamp. `unstamped.json` holds the same facts for its notebooks, and is final.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from .cells import get_source
from .lessons import Notebook

_STAMP_KEY = "coursekit"
_QUESTION_ID = re.compile(r"""\b(?:check|quiz)\(\s*["']([\w-]+)["']""")
# JupyterLab writes these when a cell is trusted, expanded, collapsed or scrolled.
_VIEW_STATE_KEYS = ("trusted", "jupyter", "collapsed", "scrolled", "jp-MarkdownHeadingCollapsed")


def add_stamp(notebook: Notebook, *, is_solutions: bool) -> Notebook:
    """Record in the metadata the notebook's fingerprint, code cells and question ids."""
    sources = get_code_sources(notebook)
    notebook["metadata"][_STAMP_KEY] = {
        "solutions": is_solutions,
        "fingerprint": compute_fingerprint(notebook),
        "cells": " ".join(map(compute_cell_digest, sources)),
        "questions": " ".join(_QUESTION_ID.findall("\n".join(sources))),
    }
    return notebook


def read_stamp(notebook: Notebook) -> dict[str, Any]:
    """Return the stamp, or an empty dict if it is absent or malformed."""
    match notebook:
        case {"metadata": {"coursekit": {"cells": str(), "questions": str()} as stamp}}:
            return dict(stamp)
    return {}


def get_unstamped_lesson(number: str) -> dict[str, str]:
    """Return the stamp that lesson `number` of version 1.0 would have, or an empty dict.

    It also has the lesson's `imports`, and the `solutions_digest` of its solutions' code.
    """
    return _load_unstamped_lessons().get(number, {})


@cache
def _load_unstamped_lessons() -> dict[str, dict[str, str]]:
    return json.loads((files("coursekit.course") / "unstamped.json").read_bytes())


def get_code_sources(notebook: Notebook) -> list[str]:
    return [get_source(cell) for cell in notebook["cells"] if cell["cell_type"] == "code"]


def compute_cell_digest(source: str) -> str:
    return hashlib.sha256(source.strip().encode(errors="replace")).hexdigest()[:10]


def compute_code_digest(sources: Iterable[str]) -> str:
    """Hash the non-empty cells: running the last cell appends an empty one."""
    return compute_cell_digest("\n".join(source for source in sources if source.strip()))


def compute_fingerprint(notebook: Notebook) -> str:
    """Hash a notebook, without its stamp and what Jupyter rewrites when it is only viewed.

    The value for a notebook of version 1.0 is the one in a workspace record of format 1.
    """
    metadata = _omit_keys(notebook["metadata"], "language_info", _STAMP_KEY)
    if "kernelspec" in metadata:
        metadata["kernelspec"] = _omit_keys(metadata["kernelspec"], "display_name")
    cells = [_normalize_cell(cell) for cell in notebook["cells"]]
    content = json.dumps(notebook | {"metadata": metadata, "cells": cells}, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def _normalize_cell(cell: dict[str, Any]) -> dict[str, Any]:
    normalized = cell | {
        "metadata": _omit_keys(cell["metadata"], *_VIEW_STATE_KEYS),
        "source": get_source(cell).splitlines(keepends=True),
    }
    if "outputs" in cell:
        normalized["outputs"] = [_normalize_output(output) for output in cell["outputs"]]
    return normalized


def _normalize_output(value: Any) -> Any:
    """Join lists of lines, and write 1.0 as 1: a browser saves either form as the other."""
    if isinstance(value, dict):
        return {key: _normalize_output(item) for key, item in value.items()}
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "".join(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _omit_keys(mapping: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
