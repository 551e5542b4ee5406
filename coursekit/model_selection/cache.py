"""The on-disk cache of `compare`: one gzipped JSON file per method and split, never a pickle."""

import ast
import gzip
import io
import json
import os
import re
import sys
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .._files import write_atomically
from .._typing import Split
from .fingerprint import compute_environment_fingerprint, compute_fingerprint, list_objects
from .split_evaluation import SplitResult, Study

MAX_CACHE_BYTES = 256 * 2**20
_BLOCK_BYTES = 4096
# Entries, and the temporary files of interrupted writes.
_OWN_FILE_NAME = re.compile(r"[0-9a-f]{64}\.json\.gz|\.[0-9a-f]{32}\.tmp")
# scikit-learn's searches turn the exception of a candidate into a warning.
_RESOURCE_ERROR = re.compile("MemoryError|Errno|WinError")

type TaskId = tuple[str, int]
"""A method's name and a split's index."""


class ResultCache:
    """The stored results of one comparison. An I/O error only causes recomputation."""

    def __init__(
        self,
        memory: Any,
        estimators: dict[str, Any],
        study: Study,
        seeded_splits: list[tuple[Split, int]],
    ) -> None:
        location = getattr(memory, "location", memory)  # A joblib.Memory, as Pipeline accepts.
        if not isinstance(location, str | os.PathLike | None):
            raise InputError(f"memory must be a directory, such as '.cache'; got {memory!r}.")
        self.uncached_reasons: dict[str, str] = {}
        self._estimators, self._written_bytes = estimators, 0
        self._paths: dict[TaskId, Path] = {}
        if location is None:
            return
        self._directory = Path(location).expanduser().absolute() / "coursekit-compare"
        if not (environment := compute_environment_fingerprint()):
            reason = "a package changed during this session; restart the kernel"
            self.uncached_reasons = dict.fromkeys(estimators, reason)
            return
        study_digest = compute_fingerprint(study)
        split_digests = [compute_fingerprint(split) for split in seeded_splits]
        for name, estimator in estimators.items():
            if not (study_digest and (digest := compute_fingerprint(estimator))):
                self.uncached_reasons[name] = (
                    "its code or the loss is not from an installed package"
                )
                continue
            for index, split_digest in enumerate(split_digests):
                key = compute_fingerprint((environment, study_digest, digest, split_digest))
                self._paths[name, index] = self._directory / f"{key}.json.gz"

    def load_results(self) -> dict[TaskId, SplitResult]:
        """Return the stored results, and mark them as recently used."""
        results = {}
        for task, path in self._paths.items():
            # An entry that is missing, truncated or malformed in any way is a cache miss.
            with suppress(Exception):
                results[task] = _decode_result(path.read_bytes(), self._estimators[task[0]])
                os.utime(path)
        return results

    def store_result(self, task: TaskId, result: SplitResult) -> None:
        """Store a result, unless a failure or the machine's resources may have affected it."""
        is_affected = any(_RESOURCE_ERROR.search(text) for _, text in result.caught_warnings)
        if task not in self._paths or result.failure or is_affected:
            return
        try:
            content = _encode_result(result)
            if self._written_bytes + len(content) > MAX_CACHE_BYTES:
                raise ValueError("the study exceeds the size limit of the cache")
            self._directory.mkdir(parents=True, exist_ok=True)
            write_atomically(self._paths[task], content)
            self._written_bytes += len(content)
        except (OSError, ValueError) as error:
            self.uncached_reasons[task[0]] = getattr(error, "strerror", None) or str(error)

    def close(self) -> None:
        """Delete the least recently used entries beyond MAX_CACHE_BYTES."""
        if not self._written_bytes:
            return
        entries, total_bytes = [], 0
        for path in self._directory.glob("*"):
            with suppress(OSError):  # Another process may delete the file at any time.
                if _OWN_FILE_NAME.fullmatch(path.name):
                    entries.append((path.lstat(), path))
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            total_bytes += max(stat.st_size, _BLOCK_BYTES)
            if total_bytes > MAX_CACHE_BYTES:
                with suppress(OSError):
                    path.unlink()


def _encode_result(result: SplitResult) -> bytes:
    values = [_encode_value(value) for value in (result.risk, result.predicted, result.score)]
    params = {name: _encode_value(value) for name, value in result.params.items()}
    caught = [
        ([(base.__module__, base.__name__) for base in category.__mro__], text)
        for category, text in result.caught_warnings
    ]
    return gzip.compress(json.dumps([values, params, caught]).encode(), compresslevel=1)


def _decode_result(content: bytes, estimator: Any) -> SplitResult:
    values, params, caught = json.loads(gzip.decompress(content))
    risk, predicted, score = (_decode_value(value, estimator) for value in values)
    params = {name: _decode_value(value, estimator) for name, value in params.items()}
    caught = [(_find_warning_class(bases), text) for bases, text in caught]
    return SplitResult(risk, predicted, score, params, caught)


def _encode_value(value: Any) -> tuple[str, Any]:
    """Encode data by value, and any other object, such as a chosen estimator, by its digest."""
    if isinstance(value, np.ndarray | np.generic):
        np.save(stream := io.BytesIO(), value, allow_pickle=False)
        return "array", b64encode(stream.getvalue()).decode()
    if type(value) is float:
        return "float", value
    with suppress(ValueError, SyntaxError):
        if type(ast.literal_eval(repr(value))) is type(value):
            return "literal", repr(value)
    return "reference", [type(value).__name__, compute_fingerprint(value)]


def _decode_value(encoded: list[Any], estimator: Any) -> Any:
    kind, payload = encoded
    if kind == "array":
        return np.load(io.BytesIO(b64decode(payload)), allow_pickle=False)[()]
    if kind == "reference":
        candidates = (obj for obj in list_objects(estimator) if type(obj).__name__ == payload[0])
        return next(obj for obj in candidates if compute_fingerprint(obj) == payload[1])
    return float(payload) if kind == "float" else ast.literal_eval(payload)


def _find_warning_class(bases: list[list[str]]) -> type[Warning]:
    """Return the first class that is already loaded: an entry never triggers an import."""
    loaded = (
        vars(sys.modules[module]).get(name) for module, name in bases if module in sys.modules
    )
    return next(base for base in loaded if isinstance(base, type) and issubclass(base, Warning))
