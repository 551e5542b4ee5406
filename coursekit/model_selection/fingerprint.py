"""Digests that identify a value together with the code that defines it."""

import hashlib
import io
import pickle
import platform
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

from pandas.api.extensions import ExtensionDtype

from .. import _IMPORT_TIME

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Every result depends on these, whether or not a parameter refers to them.
_CORE_MODULES = ("numpy", "pandas", "scipy", "sklearn")


class _RecordingPickler(pickle.Pickler):
    """Serialises a value for hashing only, and lists the non-primitive objects in it."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.fast = True  # Without a memo, the bytes do not depend on object identity.
        self.objects: list[Any] = []

    def reducer_override(self, obj: Any) -> Any:
        self.objects.append(obj)
        if isinstance(obj, ExtensionDtype):
            # pandas memoises properties in `_cache`, so the pickle would change with use.
            return type(obj), ({k: v for k, v in vars(obj).items() if k != "_cache"},)
        return NotImplemented


def list_objects(value: Any) -> list[Any]:
    """Return the non-primitive objects reachable from a picklable `value`."""
    pickler = _RecordingPickler(io.BytesIO())
    pickler.dump(value)
    return pickler.objects


def compute_fingerprint(value: Any) -> str | None:
    """Return a digest of `value`, or None if it refers to code that cannot be identified."""
    pickler = _RecordingPickler(stream := io.BytesIO())
    try:
        pickler.dump(value)
    except Exception:  # A lambda, a local class, a cycle, or any error of a __reduce__ method.
        return None
    modules = {getattr(obj, "__module__", None) or "builtins" for obj in pickler.objects}
    versions = [_identify_module(name) for name in sorted(modules.union(_CORE_MODULES))]
    if None in versions:
        return None
    stream.write(repr(versions).encode())
    return hashlib.sha256(stream.getbuffer()).hexdigest()


def compute_environment_fingerprint() -> str | None:
    """Return a digest of Python, coursekit's source and every installed distribution.

    None if a file changed since coursekit was imported: the loaded code may differ from it.
    """
    directories = dict.fromkeys(Path(entry).absolute() for entry in sys.path)
    records = [path for directory in directories for path in _list_records(directory)]
    digest = hashlib.sha256(f"{sys.version} {sys.platform} {platform.machine()}".encode())
    for path in [*sorted(_PACKAGE_DIRECTORY.rglob("*.py")), *records]:
        if _IMPORT_TIME < path.stat().st_mtime <= time.time():
            return None
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _identify_module(name: str) -> str | None:
    """Return what identifies a module's code beyond the environment, or None if nothing does."""
    package, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None)
    if file is None:
        return "" if package in sys.stdlib_module_names else None
    path = Path(file)
    is_standard = package in sys.stdlib_module_names and path.is_relative_to(sys.base_prefix)
    if is_standard or path.is_relative_to(_PACKAGE_DIRECTORY):
        return ""
    if not _is_installed(name, path) or not path.exists():
        return None
    return f"{getattr(sys.modules[package], '__version__', '')} {path.stat().st_mtime_ns}"


@cache
def _is_installed(name: str, path: Path) -> bool:
    """Whether a distribution lists the module's file. An editable install does not."""
    directory = path.parents[name.count(".") + (path.stem == "__init__")]
    return f"\n{path.relative_to(directory).as_posix()},".encode() in _read_records(directory)


@cache
def _read_records(directory: Path) -> bytes:
    return b"".join(b"\n" + path.read_bytes() for path in _list_records(directory))


def _list_records(directory: Path) -> list[Path]:
    """A RECORD lists the files of one installed distribution, with their hashes."""
    return sorted(directory.glob("*.dist-info/RECORD"))
