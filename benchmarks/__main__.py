"""`python -m benchmarks [AREA...] [-k TEXT]`: time the library beside its peers."""

import argparse
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from .harness import Benchmark, Measurement, PeerUnavailableError, measure_workload
lazy from . import growth, waiting

MAX_ROUNDS = 3
AREAS = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def measure_rounds(
    benchmark: Benchmark,
) -> tuple[Measurement, dict[str, Measurement | PeerUnavailableError]]:
    """A shared machine's speed drifts, so the sides alternate, and each keeps its best round."""
    ours: list[Measurement] = []
    peers: dict[str, list[Measurement]] = {name: [] for name in benchmark.peers}
    skipped: dict[str, PeerUnavailableError] = {}
    while len(ours) < MAX_ROUNDS and all(result.seconds < 5 for result in ours):
        ours.append(measure_workload(benchmark.ours))
        for name in (name for name in benchmark.peers if name not in skipped):
            try:
                peers[name].append(measure_workload(benchmark.peers[name]))
            except PeerUnavailableError as error:
                skipped[name] = error
    get_best = partial(min, key=lambda result: result.seconds)
    return get_best(ours), {name: skipped.get(name) or get_best(peers[name]) for name in peers}


def run_benchmark(benchmark: Benchmark) -> bool:
    """Print a row per peer, and return whether every answer agreed."""
    ours, peers = measure_rounds(benchmark)
    all_agree = True
    for name, peer in peers.items():
        cells = [benchmark.name, benchmark.format_cost(ours), name]
        if isinstance(peer, PeerUnavailableError):
            cells += [f"skipped: {peer}", "", "", ""]
        else:
            ratio, target = peer.seconds / ours.seconds, benchmark.targets.get(name)
            status = f"{target:g}× {'met' if ratio >= target else '**missed**'}" if target else ""
            all_agree &= (agrees := benchmark.agree(ours.answer, peer.answer))
            agreement = "agree" if agrees else "**differ**"
            cells += [benchmark.format_cost(peer), f"{ratio:.2f}×", status, agreement]
        print("|", " | ".join(cells), "|", flush=True)
    return all_agree


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("-k", default="", metavar="TEXT", help="only rows whose name holds TEXT")
    parser.add_argument("--table", choices=["growth", "waiting"], help="a table without peers")
    parser.add_argument("--revision", help="with --table waiting: time this git commit instead")
    options = parser.parse_args()
    if options.table == "growth":
        growth.print_report(options.k)
    elif options.table == "waiting":
        waiting.print_report(options.k, options.revision)
    elif unknown := set(options.areas) - set(AREAS):
        parser.error(f"unknown area {', '.join(unknown)}; choose from {', '.join(AREAS)}")
    else:
        print("| Work | coursekit | Peer | Peer's cost | Ratio | Target | Answers |")
        print("|---|---|---|---|---|---|---|")
        agreements = [
            run_benchmark(benchmark)
            for area in options.areas or AREAS
            for benchmark in import_module(f"benchmarks.bench_{area}").iter_benchmarks()
            if options.k in benchmark.name
        ]
        return 0 if all(agreements) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
