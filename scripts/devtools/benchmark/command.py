"""Measure sessionfs beside its peers, in one run, and print the tables of docs/performance.md.

The logs are generated once, into target/bench (4 GB, about ten minutes). Peers that are missing are
installed. Exit status: 0 if every target is met, else 1.
"""

import argparse
import sys
from pathlib import Path

from ..sandbox import Sandbox
from . import memory, peers, report, scaling, speed
from .data import Data

PARTS = {**speed.PARTS, **scaling.PARTS, **memory.PARTS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default all")
    parser.add_argument("--format", choices=("v4", "v0"), action="append", help="default both")
    parser.add_argument("--runs", type=int, default=5, help="runs of which the median counts")
    parser.add_argument("--plot", type=Path, help="write the ratios as an SVG file")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")

    peers.install()
    results: list[report.Result] = []
    with Sandbox() as sandbox:
        for name in args.parts or PARTS:
            for log_format in args.format or ("v4", "v0"):
                for result in PARTS[name](speed.Bench(sandbox, Data(sandbox, log_format), args.runs)):
                    print(result.line(), file=sys.stderr)
                    results.append(result)
    print(report.tables(results))
    if args.plot:
        args.plot.write_text(report.plot(results))
    return 0 if all(result.is_met for result in results) else 1
