"""Time a workload and its peers, and measure their peak memory."""

import ctypes
import gc
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MAX_REPEATS = 200


@dataclass(frozen=True)
class RPeer:
    """R code. `setup` is not timed; the value of `work` is the answer, sent back as JSON.

    Each entry of `data` is an R variable: a vector, a matrix or a data frame.
    """

    setup: str
    work: str
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class OlderPythonPeer:
    """A function of `older_python.py`, the package that it needs, and what makes its arguments."""

    package: str
    work: Callable[..., Any]
    arguments: Callable[[], tuple[Any, ...]]


type Workload = Callable[[], Any] | RPeer | OlderPythonPeer


@dataclass(frozen=True)
class Benchmark:
    """One row of the table. `targets` gives the target ratio against a peer, by its name.

    A Python peer imports its package when called, and is skipped if that is not installed.
    """

    name: str
    ours: Callable[[], Any]
    peers: Mapping[str, Workload]
    targets: Mapping[str, float]
    agree: Callable[[Any, Any], bool] = lambda ours, theirs: bool(np.allclose(ours, theirs))
    in_workers: bool = False
    """The work runs in other processes, whose memory is not seen."""

    def format_cost(self, measured: Measurement) -> str:
        return measured.duration if self.in_workers else str(measured)


@dataclass(frozen=True)
class Measurement:
    answer: Any
    seconds: float
    megabytes: float

    @property
    def duration(self) -> str:
        seconds = self.seconds
        return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"

    def __str__(self) -> str:
        return f"{self.duration}, {self.megabytes:.0f} MB"


class PeerUnavailableError(Exception):
    """The peer is not installed."""


def measure_workload(work: Workload, budget_seconds: float = 0.5) -> Measurement:
    """The best time of as many runs as fit in `budget_seconds`, and the peak memory they add."""
    if isinstance(work, RPeer):
        return _measure_r(work, budget_seconds)
    if isinstance(work, OlderPythonPeer):
        return _measure_older_python(work, budget_seconds)
    try:
        # The first run pays for imports and caches, so it counts only if it is too long to repeat.
        first = _measure_runs(work, budget_seconds, max_repeats=1)
    except ModuleNotFoundError as error:
        raise PeerUnavailableError(f"{error.name} is not installed") from None
    if first.seconds > 10 * budget_seconds:
        return first
    return _measure_runs(work, budget_seconds, MAX_REPEATS)


def _measure_runs(work: Callable[[], Any], budget_seconds: float, max_repeats: int) -> Measurement:
    before = _reset_peak()
    times: list[float] = []
    # A run that gets fresh memory from the system is far slower than the next, so make a few.
    while len(times) < max_repeats and sum(times) < budget_seconds * (5 if len(times) < 3 else 1):
        answer = None
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return Measurement(answer, min(times), max(_read_peak_megabytes() - before, 0))


def _reset_peak() -> float:
    gc.collect()
    if sys.platform == "linux":
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return _read_peak_megabytes()


def _read_peak_megabytes() -> float:
    """The resident peak, which unlike tracemalloc also sees peers written in Rust or C."""
    if sys.platform != "linux":
        return float("nan")
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def _measure_older_python(peer: OlderPythonPeer, budget_seconds: float) -> Measurement:
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        raise PeerUnavailableError("uv is not installed")
    command = [uv, "run", "--quiet", "--no-project", "--isolated", "--python", "3.14"]
    command += ["--with", f"{peer.package},pandas,pyarrow", "-m", "benchmarks.older_python"]
    payload = pickle.dumps((peer.work, peer.arguments(), budget_seconds))
    run = subprocess.run(command, input=payload, stdout=subprocess.PIPE, check=True)
    return pickle.loads(run.stdout)


def _measure_r(peer: RPeer, budget_seconds: float) -> Measurement:
    if not shutil.which("Rscript"):
        raise PeerUnavailableError("Rscript is not installed")
    with tempfile.TemporaryDirectory() as directory:
        loads = [_export_to_r(name, value, Path(directory)) for name, value in peer.data.items()]
        script = "\n".join([*loads, peer.setup, f"work <- function() {{\n{peer.work}\n}}"])
        Path(directory, "peer.R").write_text(script)
        timer = Path(__file__).with_name("timer.R").resolve()
        command = ["Rscript", str(timer), str(budget_seconds), str(MAX_REPEATS)]
        run = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        if "there is no package called" in run.stderr:
            raise PeerUnavailableError(
                run.stderr[run.stderr.index("there is no package") :].splitlines()[0]
            )
        if run.returncode:
            raise RuntimeError(run.stderr)
        return Measurement(**json.loads(Path(directory, "measure.json").read_text()))


def _export_to_r(name: str, value: Any, directory: Path) -> str:
    if isinstance(value, pd.DataFrame):
        value.to_csv(directory / name, index=False)
        return f'{name} <- read.csv("{name}", stringsAsFactors = TRUE)'
    array = np.asarray(value, dtype=float)
    array.tofile(directory / name)
    numbers = f'readBin("{name}", "double", {array.size})'
    if array.ndim == 2:
        return f"{name} <- matrix({numbers}, nrow = {len(array)}, byrow = TRUE)"
    return f"{name} <- {numbers}"
