"""Short descriptions of a student's values and exceptions, for feedback."""

import inspect
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_MAX_LENGTH = 240
_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def describe_error(error: BaseException) -> str:
    """Return the exception in one line, after the line of the student's code that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((f for f in frames if not _is_library_file(Path(f.filename))), None)
    line = f"in  {frame.line}\n" if frame and frame.line else ""
    return f"{line}{type(error).__name__}: {_truncate(str(error))}"


def _is_library_file(path: Path) -> bool:
    is_course_code = path.is_relative_to(_PACKAGE_DIRECTORY) or path.parent.name == "checks"
    return is_course_code or "site-packages" in path.parts


def describe_value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(describe_value, value))})"
    if isinstance(value, list):
        return _truncate(f"[{', '.join(map(describe_value, value[:100]))}]")
    if isinstance(value, pd.DataFrame):
        return _truncate(f"DataFrame({value.head(6).to_dict('list')}{', ...' * (len(value) > 6)})")
    if isinstance(value, pd.Series):
        return _truncate(f"Series({value.to_dict()})")
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        return _truncate(np.array2string(array, precision=5, threshold=24, separator=", "))
    return _truncate(value.__name__ if inspect.isroutine(value) else repr(value))


def _truncate(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MAX_LENGTH else f"{line[:_MAX_LENGTH]}..."
