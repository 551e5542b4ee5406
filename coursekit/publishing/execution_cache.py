"""Outputs of executed lessons, stored under a key that covers everything that computed them."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from typing import Any

import platformdirs

from .._files import write_atomically
from ..course.cells import get_source
from ..course.lessons import Lesson, Notebook

type Outputs = list[list[dict[str, Any]]]
"""The outputs of each code cell."""


def hash_code_cells(notebook: Notebook) -> str:
    sources = [get_source(cell) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


class ExecutionCache:
    """One entry per lesson and `variant`, so the size is bounded. An I/O error is a cache miss."""

    def __init__(self, variant: str) -> None:
        root = os.environ.get("COURSEKIT_CACHE") or platformdirs.user_cache_dir("coursekit")
        self.directory = Path(root, "executions").expanduser().resolve()
        self._variant = variant
        self._environment_digest = _hash_environment()
        with suppress(OSError):
            self.directory.mkdir(parents=True, exist_ok=True)

    def read_outputs(self, lesson: Lesson, notebook: Notebook) -> Outputs | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            entry = json.loads(self._get_path(lesson).read_bytes())
            if entry["key"] == self._make_key(lesson, notebook):
                return entry["outputs"]
        return None

    def write_outputs(self, lesson: Lesson, notebook: Notebook) -> None:
        outputs = [cell["outputs"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
        entry = {"key": self._make_key(lesson, notebook), "outputs": outputs}
        with suppress(OSError):
            write_atomically(self._get_path(lesson), json.dumps(entry).encode())

    def _get_path(self, lesson: Lesson) -> Path:
        return self.directory / f"{lesson.number}-{self._variant}.json"

    def _make_key(self, lesson: Lesson, notebook: Notebook) -> list[str]:
        stem = f"lab_{lesson.number[3:]}" if lesson.is_lab else f"lesson_{lesson.number}"
        checks = _get_package_directory("coursekit.notebooks.checks").glob("*.py")
        # Modules that are not named after a lesson hold code that several checks share.
        used = [path for path in checks if path.stem == stem or not path.stem[-2:].isdigit()]
        return [hash_code_cells(notebook), _hash_files(used), self._environment_digest]


def _hash_environment() -> str:
    """Hash the library, the bundled data, and the versions of Python and of every package."""
    library, data = map(_get_package_directory, ("coursekit", "coursekit.data"))
    modules = [path for path in library.rglob("*.py") if path.parent.name != "checks"]
    versions = sorted({f"{package.name} {package.version}" for package in distributions()})
    parts = [sys.version, *versions, _hash_files([*modules, *data.glob("*.csv")])]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _hash_files(paths: list[Path]) -> str:
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _get_package_directory(package: str) -> Path:
    return Path(str(files(package)))
