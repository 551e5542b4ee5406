"""File output that is atomic and never replaces a user's file."""

import hashlib
import json
import stat
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from uuid import uuid4

from ._errors import InputError, format_values

MANIFEST_NAME = ".coursekit-outputs.json"


def ensure_writable_directory(directory: Path) -> Path:
    """Create `directory` if necessary, and raise InputError if no file can be created in it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        is_file = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a file has that name" if is_file else (error.strerror or "").lower()
        raise InputError(
            f"Cannot write to the directory {directory}: {cause}. Choose another."
        ) from None
    return directory


def write_atomically(path: Path, content: bytes, *, exclusive: bool = False) -> None:
    """Write `path` in one step: an interruption or a full disk leaves its previous state.

    With `exclusive`, raise FileExistsError if `path` exists.
    """
    temporary_path = path.with_name(f".{uuid4().hex}.tmp")
    try:
        temporary_path.write_bytes(content)
        if exclusive:
            path.touch(exist_ok=False)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


class OutputDirectory:
    """A command's destination, in which only unmodified earlier output may be replaced.

    A manifest in the directory holds the SHA-256 of each file written. Construct the object before
    the work starts: it checks the directory and the relative paths in `names`.
    """

    def __init__(self, path: Path, names: Iterable[str] = ()) -> None:
        self.path = ensure_writable_directory(path)
        self._require_replaceable(names)

    def write_files(self, files: Mapping[str, bytes]) -> None:
        """Write `files`, keyed by relative path. If one cannot be replaced, none is written."""
        self._require_replaceable(files)
        manifest = self._read_manifest()
        digests = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
        # Both versions are listed during the writes, so an interrupted run can be repeated.
        self._write_manifest(manifest | {n: manifest.get(n, []) + d for n, d in digests.items()})
        for name, content in files.items():
            write_atomically(self.path / name, content)
        self._write_manifest(self._read_manifest() | digests)

    def _require_replaceable(self, names: Iterable[str]) -> None:
        manifest, paths = self._read_manifest(), {name: self.path / name for name in names}
        conflicts = [
            name
            for name, path in paths.items()
            if not _is_replaceable(path, manifest.get(name, []))
        ]
        if conflicts:
            raise InputError(
                f"{self.path} already contains {format_values(conflicts, max_items=3)}, which "
                "coursekit did not write, or which was since modified or made read-only. It is "
                "never replaced: move it, or choose another destination."
            )
        for parent in {path.parent for path in paths.values()}:
            ensure_writable_directory(parent)

    def _read_manifest(self) -> dict[str, list[str]]:
        """A missing or corrupt manifest lists nothing, so every existing file is protected."""
        try:
            entries = json.loads((self.path / MANIFEST_NAME).read_bytes())
            return {name: list(digests) for name, digests in entries.items()}
        except FileNotFoundError, ValueError, AttributeError, TypeError:
            return {}

    def _write_manifest(self, manifest: Mapping[str, list[str]]) -> None:
        content = json.dumps(manifest, indent=1, sort_keys=True)
        write_atomically(self.path / MANIFEST_NAME, content.encode())


def _is_replaceable(path: Path, digests: list[str]) -> bool:
    if not path.exists(follow_symlinks=False):
        return True
    mode = path.lstat().st_mode
    if not (digests and stat.S_ISREG(mode) and mode & stat.S_IWUSR):
        return False
    try:
        # Opening for update fails on Windows while Excel has the file open.
        with path.open("r+b") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() in digests
    except PermissionError:
        raise InputError(
            f"Cannot replace {path}: permission denied. Close it in other programs."
        ) from None
