"""The files of version 1.0, which students and teachers still hold."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

RELEASED_COMMIT = "a84edeb"


@pytest.fixture(scope="session")
def released_checkout(tmp_path_factory):
    """The tree of the released commit."""
    command = ["git", "-C", Path(__file__).parents[2], "archive", RELEASED_COMMIT]
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the history lacks commit {RELEASED_COMMIT}; run git fetch --unshallow")
    directory = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as stream:
        stream.extractall(directory)
    return directory


@pytest.fixture(scope="session")
def run_released(released_checkout, tmp_path_factory):
    """Return a function that runs the released `coursekit` command with its arguments."""
    directory = tmp_path_factory.mktemp("released_package")
    package = shutil.copytree(released_checkout / "coursekit", directory / "coursekit")
    for name in ("data", "notebooks"):
        shutil.copytree(released_checkout / name, package / name, dirs_exist_ok=True)

    def run_command(*arguments):
        command = [sys.executable, "-m", "coursekit", *arguments]
        environment = os.environ | {"PYTHONPATH": str(directory)}
        subprocess.run(command, cwd=directory, env=environment, check=True, capture_output=True)

    return run_command


@pytest.fixture
def released_workspace(run_released, tmp_path):
    """An untouched workspace, made by the released command."""
    run_released("init", tmp_path / "my-course")
    return tmp_path / "my-course"
