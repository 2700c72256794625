"""Does `check` foresee a next turn that fails with the strict model, and does `repair --warnings` make it run?"""

import json
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..dsh import releases
from ..dsh.process import MODEL
from . import logs, meaning, runner, tables
from .binary import Sessionfs
from .mutants import Mutant, files_of

LEAST_FORESEEN = 0.99
LEAST_RUNNING = 0.99
COLUMNS = ("run", "called stuck", "fail", "unforeseen", "stuck", "user's choice", "run after", *meaning.COLUMNS)
#: Warnings that foresee nothing.
BESIDE_THE_POINT = ("last-turn", "refused", "queued-prompt", "torn-tail", "utf8", "frozen-goal")


class Trial:
    def __init__(self, _cache: Path | None, model: str = MODEL) -> None:
        self._model = model
        self._counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)

    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Asks the newest release and each log's own, which speak different protocols. Yields each shortcoming."""
        for release, release_format in releases.FORMATS.items():
            own = [m for m in mutants if release == releases.LATEST or m.log.format == release_format]
            if not own:
                continue
            with runner.started(release, strict=True, model=self._model) as harness:
                for mutant in own:
                    for column, complaint in _findings(sessionfs, harness, release, mutant):
                        self._counts[mutant.log.format, release][column] += 1
                        if complaint:
                            yield mutant, f"{release}: {complaint}"

    def passes(self) -> bool:
        total = self._total()
        foreseen, running = self._shares()
        are_none = total["called stuck"] == total["differ silently"] == 0
        return are_none and foreseen >= LEAST_FORESEEN and running >= LEAST_RUNNING

    def summary(self) -> str:
        rows = [((f"v{key[0]}", key[1]), counts) for key, counts in sorted(self._counts.items())]
        table = tables.markdown(("format", "release"), COLUMNS, [*rows, (("all", ""), self._total())])
        foreseen, running = self._shares()
        return f"{table}{foreseen:.2%} of the failures were foreseen; {running:.2%} of the stuck run after repair."

    def _shares(self) -> tuple[float, float]:
        total = self._total()
        mendable = total["stuck"] - total["user's choice"]
        return 1 - total["unforeseen"] / max(1, total["fail"]), total["run after"] / mendable if mendable else 1

    def _total(self) -> Counter[str]:
        return sum(self._counts.values(), Counter())


def _findings(sessionfs: Sessionfs, harness: runner.Runner, release: str, mutant: Mutant) -> Iterator[tuple[str, str]]:
    """The columns that a mutant counts in, each with a complaint or none. One that does not open counts in none."""
    root = sessionfs.scratch / "turns"
    log, report = _checked(sessionfs, release, mutant.files, root)
    if report["state"] == "broken":
        return
    before = harness.run(root, lambda verdict: Path(verdict.path) == log)
    # A warning that the sound log has too foresees nothing, and excuses nothing.
    _, sound = _checked(sessionfs, release, files_of(mutant.sound), sessionfs.scratch / "sound")
    usual = {problem["message"] for problem in sound["problems"]}

    def new(found: list[Any]) -> list[Any]:
        return [each for each in found if each["rule"] not in BESIDE_THE_POINT and each["message"] not in usual]

    problems = new(report["problems"])
    if before.verdict.stage == "history":
        return
    if before.verdict.ok:
        yield "run", ""
        if report["state"] == "stuck" and not _has_failed_last_turn(mutant):
            yield "called stuck", f"FALSE ALARM, it runs: {problems[:1]}"
    else:
        yield "fail", ""
        if not problems:
            yield "unforeseen", f"UNFORESEEN, fails at {before.verdict.stage}: {before.verdict.error}"
    if report["state"] != "stuck" and (before.verdict.ok or not problems):
        return

    yield "stuck", ""
    outcome = json.loads(sessionfs.run("repair", "--warnings", "--json", "--harness", release, log).stdout)
    after = harness.run(root, lambda verdict: Path(verdict.path) == log)
    if after.verdict.ok:
        yield "run after", ""
        notes = "; ".join(f"{note['effect']}: {note['message']}" for note in outcome["notes"])
        yield from meaning.findings(mutant, harness.sent_by(mutant.sound), after.sent, notes)
    elif new(outcome["problems"]):
        yield "user's choice", ""
    else:
        yield "still stuck", f"STILL FAILS at {after.verdict.stage}: {after.verdict.error}; {outcome['reason']}"


def _checked(sessionfs: Sessionfs, release: str, files: logs.Files, root: Path) -> tuple[Path, Any]:
    """Stores the files in an empty root. Returns the path of the first, and what `check` says of it."""
    shutil.rmtree(root, ignore_errors=True)
    logs.write(files, root)
    log = root / next(iter(files))
    os.utime(log, (0, 0))  # A format 0 log that has just grown counts as open.
    return log, json.loads(sessionfs.run("check", "--json", "--harness", release, log).stdout)


def _has_failed_last_turn(mutant: Mutant) -> bool:
    ends: list[Any] = [row for row in mutant.readable_rows() if isinstance(row, dict) and row.get("type") == "turn/end"]
    return bool(ends) and b'"kind":"error"' in logs.encode(ends[-1])
