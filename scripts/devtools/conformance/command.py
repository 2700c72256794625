"""Mutate sound logs, and compare what sessionfs says of each with what the real harness does.

The same seed gives the same mutants on every machine.
Exit status: 0 if sessionfs meets the mark, 1 if not.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

from .. import netns, turn_edits
from ..dsh import releases
from ..dsh.process import MODEL
from ..paths import REPOSITORY
from . import anonymized, checks, logs, mutants, refusals, repairs, saves, seeds, turns
from .binary import Sessionfs
from .mutants import Mutant

#: Mutants are made, judged and forgotten this many at a time.
BATCH = 900


class Trial(Protocol):
    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]: ...

    def passes(self) -> bool: ...

    def summary(self) -> str: ...


#: By flag. Each is given the folder for the harness's verdicts.
TRIALS: dict[str, Callable[[Path | None], Trial]] = {
    "anonymize": anonymized.Trial,
    "saves": saves.Trial,
    "repair": repairs.Trial,
}


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    built = REPOSITORY / "target" / "release" / "sessionfs"
    parser.add_argument("--binary", type=Path, default=built, help="default: the release build")
    parser.add_argument("--count", type=int, help="how many mutants (default: 300) or turn edits (default: all)")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--formats", type=int, nargs="+", choices=range(5), default=[0, 3, 4])
    parser.add_argument("--cache", type=Path, help="remember the harness's verdicts in this folder")
    parser.add_argument("--keep", type=Path, help="write the mutants that the two disagree on into this folder")
    parser.add_argument("--model", default=MODEL, help=f"the model that --turns runs with, such as {seeds.FLASH}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--saves", action="store_true", help="test `edit` instead of `check`")
    mode.add_argument("--repair", action="store_true", help="test `repair` instead of `check`")
    mode.add_argument(
        "--turn-edits", type=Path, nargs="*", metavar="ROOT", help="test `hide`, `drop`, `fork` and `trim`"
    )
    mode.add_argument("--turns", action="store_true", help="test `check` and `repair --warnings` on the next turn")
    mode.add_argument("--refusals", action="store_true", help="follow the advice for a provider with a random rule")
    mode.add_argument("--anonymize", action="store_true", help="test that `export --anonymize` keeps each state")
    args = parser.parse_args()
    if not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run `cargo build --release`, or pass --binary")
    if args.model != MODEL and not args.turns:
        parser.error("--model is for --turns")
    return args


def main() -> int:
    args = parse_args()
    if args.turn_edits is not None:
        return turn_edits.run(args.binary.resolve(), args.formats, args.count, args.seed, args.turn_edits)
    args.count = 300 if args.count is None else args.count
    if args.refusals:
        return refusals.run(args.binary.resolve(), args.formats, args.count, args.seed)
    releases.install_readers(args.formats)
    seeds.prepare(args.formats)
    netns.loopback_only()

    trials = TRIALS | {"turns": partial(turns.Trial, model=args.model)}
    trial = next((trial for mode, trial in trials.items() if getattr(args, mode)), checks.Trial)(args.cache)
    make = mutants.make_for_next_turn if args.turns or args.anonymize else mutants.make
    for start in range(0, args.count, BATCH):
        numbers = range(start, min(start + BATCH, args.count))
        batch = [make(args.seed, number, args.formats[number % len(args.formats)], args.model) for number in numbers]
        with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
            for mutant, complaint in trial.run(Sessionfs(args.binary.resolve(), Path(scratch).resolve()), batch):
                print(ascii(f"{mutant.name} ({mutant.description}): {complaint:.400}")[1:-1], flush=True)
                if args.keep:
                    logs.write(mutant.files, args.keep / mutant.name)
    print(trial.summary())
    return 0 if trial.passes() else 1
