"""Does `edit` refuse each save that breaks a sound log, and store each that mends one of two faults?"""

import copy
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from ..dsh import releases
from . import mutations, oracle
from .binary import Sessionfs
from .logs import Log
from .mutants import Mutant, files_of

#: Changes within one row, so that two of them can be made and taken back in either order.
IN_PLACE = (
    *(mutations.drop_member, mutations.add_member, mutations.retype_member, mutations.change_value),
    *(mutations.change_reference, mutations.change_type, mutations.change_spelling),
)
ATTEMPTS = 4
#: The share of pairs in which one fault may hide the other, because they concern the same reply or queue.
ENTANGLED = 0.01


class Trial:
    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._counts: Counter[str] = Counter()

    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Yields each wrong verdict."""
        mutants = [mutant for mutant in mutants if not mutant.is_container]
        openings = oracle.ask(releases.LATEST, mutants, self._cache)
        errors = sessionfs.errors(releases.LATEST, mutants)
        caught = [
            mutant
            for mutant, opening, found in zip(mutants, openings, errors, strict=True)
            if found and oracle.refusal(opening, mutant, releases.LATEST)
        ]
        for mutant in caught:
            self._counts["breaking"] += 1
            if sessionfs.refusal(mutant.name, mutant.sound, mutant.log) is None and _is_stored_broken(
                sessionfs, mutant
            ):
                self._counts["let in"] += 1
                yield mutant, "STORED over the sound log"
        for first, second, both in _pairs(sessionfs, caught):
            for left, mended in ((first, second), (second, first)):
                self._counts["mending"] += 1
                if refusal := sessionfs.refusal(f"mend-{mended.name}", both.log, left.log):
                    self._counts["kept out"] += 1
                    yield both, f"REFUSED to take back '{mended.description}': {refusal.partition('.zstd:')[2]}"
            self._counts["adding"] += 1
            if sessionfs.refusal(both.name, first.log, both.log) is None:
                self._counts["added"] += 1
                yield both, "STORED the second fault over the first"

    def passes(self) -> bool:
        counts = self._counts
        are_few = counts["kept out"] + counts["added"] <= ENTANGLED * (counts["mending"] + counts["adding"])
        return counts["let in"] == 0 and are_few

    def summary(self) -> str:
        counts = self._counts
        return (
            f"{counts['breaking']:,} saves break a sound log: {counts['let in']:,} were stored.\n"
            f"{counts['mending']:,} saves mend one of two faults: {counts['kept out']:,} were refused.\n"
            f"{counts['adding']:,} saves add a second fault: {counts['added']:,} were stored."
        )


def _is_stored_broken(sessionfs: Sessionfs, mutant: Mutant) -> bool:
    """A save drops blank lines and cuts stream pieces again, and what it then stores is sound."""
    return sessionfs.run("check", sessionfs.saved_root(mutant.name)).returncode != 0


def _is_tidied_away(sessionfs: Sessionfs, mutant: Mutant) -> bool:
    is_stored = sessionfs.refusal(mutant.name, mutant.sound, mutant.log) is None
    return is_stored and not _is_stored_broken(sessionfs, mutant)


def _pairs(sessionfs: Sessionfs, caught: list[Mutant]) -> Iterator[tuple[Mutant, Mutant, Mutant]]:
    """A caught mutant, another fault in a different row of the same sound log, and the log with both."""
    candidates = [
        (first, _second_fault(first, attempt))
        for first in caught
        if len(first.log.rows) == len(first.sound.rows)
        for attempt in range(ATTEMPTS)
    ]
    paired = set()
    errors = sessionfs.errors(releases.LATEST, [second for _, second in candidates])
    for (first, second), found in zip(candidates, errors, strict=True):
        changed = _changed_rows(second)
        is_free = found and first.name not in paired and not changed & _changed_rows(first)
        if is_free and not _is_tidied_away(sessionfs, second):
            paired.add(first.name)
            rows = [(second if index in changed else first).log.rows[index] for index in range(len(first.log.rows))]
            log = Log(first.log.format, first.log.id, rows, first.log.relatives)
            description = f"{first.description} + {second.description}"
            yield first, second, Mutant(f"{second.name}-both", description, first.sound, log, files_of(log))


def _second_fault(first: Mutant, attempt: int) -> Mutant:
    random = Random(f"{first.digest()}/{attempt}")
    log = copy.deepcopy(first.sound)
    description = random.choice(IN_PLACE)(log, random)
    return Mutant(f"{first.name}-{attempt}", description, first.sound, log, files_of(log))


def _changed_rows(mutant: Mutant) -> set[int]:
    lines = zip(mutant.sound.lines(), mutant.log.lines(), strict=True)
    return {index for index, (old, new) in enumerate(lines) if old != new}
