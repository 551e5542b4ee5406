import errno
from pathlib import Path

import pytest

from coursekit import InputError
from coursekit._files import MANIFEST_NAME, OutputDirectory, write_atomically


def test_unmodified_output_is_replaced(tmp_path):
    for content in (b"first", b"second"):
        OutputDirectory(tmp_path, ["a/b.txt"]).write_files({"a/b.txt": content})
    assert (tmp_path / "a/b.txt").read_bytes() == b"second"


@pytest.mark.parametrize("change", ["edit", "read_only", "lose_manifest", "corrupt_manifest"])
def test_output_that_cannot_be_recognized_is_refused_before_the_work(tmp_path, change):
    path = tmp_path / "a.txt"
    OutputDirectory(tmp_path).write_files({"a.txt": b"ours"})
    {
        "edit": lambda: path.write_bytes(b"ours, with a note"),
        "read_only": lambda: path.chmod(0o400),
        "lose_manifest": (tmp_path / MANIFEST_NAME).unlink,
        "corrupt_manifest": lambda: (tmp_path / MANIFEST_NAME).write_text("[1]"),
    }[change]()
    with pytest.raises(InputError, match=r"already contains 'a\.txt'"):
        OutputDirectory(tmp_path, ["a.txt"])


def test_file_created_during_the_work_blocks_every_write(tmp_path):
    output = OutputDirectory(tmp_path, ["a.txt", "b.txt"])
    (tmp_path / "b.txt").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"'b\.txt'"):
        output.write_files({"a.txt": b"ours", "b.txt": b"ours"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"b.txt": b"mine"}


def test_interrupted_write_keeps_old_content_and_can_be_repeated(tmp_path, monkeypatch):
    OutputDirectory(tmp_path).write_files({"a.txt": b"old", "b.txt": b"old"})
    write_bytes = Path.write_bytes

    def fail_on_large_content(path, content):
        if content == b"large":
            write_bytes(path, content[:2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fail_on_large_content)
        with pytest.raises(OSError, match="No space"):
            OutputDirectory(tmp_path).write_files({"a.txt": b"new", "b.txt": b"large"})
    assert (tmp_path / "b.txt").read_bytes() == b"old"
    assert {path.name for path in tmp_path.iterdir()} == {"a.txt", "b.txt", MANIFEST_NAME}
    OutputDirectory(tmp_path, ["a.txt", "b.txt"]).write_files({"b.txt": b"large"})
    assert (tmp_path / "b.txt").read_bytes() == b"large"


def test_exclusive_write_keeps_an_existing_file(tmp_path):
    write_atomically(tmp_path / "a.txt", b"first", exclusive=True)
    with pytest.raises(FileExistsError):
        write_atomically(tmp_path / "a.txt", b"second", exclusive=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
