"""Run the benchmarks: `python -m benchmarks [SUITE ...]`. Each suite is a `bench_*.py` file."""

import argparse
import importlib
from pathlib import Path

from threadpoolctl import threadpool_limits

from .harness import Cost, Row

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))
HEADER = ("Job", "Input", "Time", "Memory", "Peer", "Its time", "Its memory", "Ratio", "Target")


def cost_cells(cost: Cost | None) -> tuple[str, str]:
    if cost is None:
        return "", ""
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if cost.seconds >= pair[0]), units[-1])
    memory = "" if cost.megabytes is None else f"{cost.megabytes:,.1f} MB"
    return f"{rounded(cost.seconds / size)} {unit}", memory


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def cells(row: Row) -> tuple[str, ...]:
    ratio = f"{rounded(row.ratio)}×" if row.ratio else ""
    target = ""
    if row.target and row.ratio:
        target = f"{rounded(row.target)}× {'met' if row.ratio >= row.target else '**missed**'}"
    ours, peer = cost_cells(row.ours), cost_cells(row.peer)
    return (row.job, row.input, *ours, row.peer_name, *peer, ratio, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    for name in parser.parse_args().suites or SUITES:
        suite = importlib.import_module(f".bench_{name}", __package__)
        print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
        print("|", " | ".join(HEADER), "|\n" + "| --- " * len(HEADER) + "|")
        with threadpool_limits(1):
            for row in suite.rows():
                print("|", " | ".join(cells(row)), "|", flush=True)


if __name__ == "__main__":
    main()
