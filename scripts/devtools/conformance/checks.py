"""Does `check` call a mutant broken exactly when a release does not open it whole?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..dsh import releases
from . import oracle, tables
from .binary import Sessionfs
from .mutants import Mutant

LEAST_CAUGHT = 0.995
COLUMNS = ("mutants", "opened whole", "called broken", "refused", "missed")


class Trial:
    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)

    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Yields each disagreement."""
        for release, release_format in releases.FORMATS.items():
            readable = [mutant for mutant in mutants if mutant.log.format <= release_format]
            verdicts = zip(oracle.ask(release, readable, self._cache), sessionfs.errors(release, readable), strict=True)
            for mutant, (opening, errors) in zip(readable, verdicts, strict=True):
                refusal = oracle.refusal(opening, mutant, release)
                counts = self._counts[mutant.log.format, release]
                counts.update(["mutants", "refused" if refusal else "opened whole"])
                if refusal and not errors:
                    counts["missed"] += 1
                    yield mutant, f"MISSED, {release} says: {refusal}"
                elif errors and not refusal:
                    counts["called broken"] += 1
                    yield mutant, f"FALSE ALARM, {release} opens it: {errors[0]}"

    def passes(self) -> bool:
        total = self._total()
        return total["called broken"] == 0 and total["missed"] <= (1 - LEAST_CAUGHT) * total["refused"]

    def summary(self) -> str:
        total = self._total()
        rows = [((f"v{key[0]}", key[1]), counts) for key, counts in sorted(self._counts.items())]
        table = tables.markdown(("format", "release"), COLUMNS, [*rows, (("all", ""), total)])
        caught = 1 - total["missed"] / max(1, total["refused"])
        return f"{table}{caught:.2%} of the refusals were caught."

    def _total(self) -> Counter[str]:
        return sum(self._counts.values(), Counter())
