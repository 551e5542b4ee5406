"""Fetch one of the lecture's own data files, and verify its checksum."""

import os
from pathlib import Path

lazy import pooch

from .._errors import InputError

# Keyed by exception class: the messages of `requests`, which pooch uses, fill a page.
_NETWORK_ERROR_CAUSES = {
    "ConnectionError": "the server could not be reached",
    "ChunkedEncodingError": "the transfer was interrupted",
}


def fetch_file(url: str, sha256: str) -> Path:
    """Return the file in the directory COURSEKIT_DATA if that is set, or a cached download."""
    name = url.rpartition("/")[2]
    if directory := os.environ.get("COURSEKIT_DATA"):
        path = Path(directory).expanduser() / name
        if path.is_file() and pooch.file_hash(path) == sha256:
            return path
        cause = "has the wrong SHA-256 checksum" if path.is_file() else "does not exist"
        raise InputError(
            f"COURSEKIT_DATA is set, but {path} {cause}. Save {url} there unchanged, "
            "or unset COURSEKIT_DATA to have it downloaded."
        )
    try:
        return Path(pooch.retrieve(url, sha256, fname=name, path=pooch.os_cache("coursekit")))
    except ValueError:
        cause = "the response has the wrong SHA-256 checksum, so it was discarded"
    except OSError as error:
        cause = _NETWORK_ERROR_CAUSES.get(type(error).__name__, str(error))
    raise InputError(
        f"Could not download {name} ({cause}). Check the network and try again, or save {url} "
        "in a directory and set the environment variable COURSEKIT_DATA to that directory."
    )
