"""Does `repair` make refused mutants open and resume, keep their meaning, and leave the others alone?"""

import dataclasses
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..dsh import layout, releases
from . import logs, meaning, oracle, runner, tables, texts
from .binary import Sessionfs
from .logs import Files
from .mutants import Mutant

LEAST_MENDED = 0.95
COLUMNS = (
    *("opened whole", "harmed", "refused", "open after", "run a turn"),
    *("lose text", "hide text", "unstable", "locked out", *meaning.COLUMNS),
)
MUST_BE_NONE = ("harmed", "lose text", "unstable", "locked out", "differ silently")


class Trial:
    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)

    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Yields each shortcoming."""
        openings = oracle.ask(releases.LATEST, mutants, self._cache)
        with runner.started(releases.LATEST, strict=False) as harness:
            for mutant, opening in zip(mutants, openings, strict=True):
                is_refused = oracle.refusal(opening, mutant, releases.LATEST) is not None
                for column, complaint in _findings(sessionfs, harness, mutant, is_refused):
                    self._counts[mutant.log.format][column] += 1
                    if complaint:
                        yield mutant, complaint
        for mutant, complaint in self._locked_out(sessionfs, mutants):
            self._counts[mutant.log.format]["locked out"] += 1
            yield mutant, complaint

    def _locked_out(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Those that their own release opened before the repair, and does not now."""
        for release, release_format in releases.FORMATS.items():
            own = [m for m in mutants if m.log.format == release_format and release != releases.LATEST]
            repaired = [dataclasses.replace(m, files=_files(sessionfs.root(m))) for m in own]
            pairs = [(m, now) for m, now in zip(own, repaired, strict=True) if m.files != now.files]
            pairs = [(m, now) for m, now in pairs if m.files.keys() == now.files.keys()]
            openings = oracle.ask(release, [each for pair in pairs for each in pair], self._cache)
            for (mutant, _), before, after in zip(pairs, openings[::2], openings[1::2], strict=True):
                if after.error and not before.error:
                    yield mutant, f"LOCKED OUT {release}: {after.error}"

    def passes(self) -> bool:
        total = self._total()
        return total["open after"] >= LEAST_MENDED * total["refused"] and not any(total[key] for key in MUST_BE_NONE)

    def summary(self) -> str:
        total = self._total()
        rows = [((f"v{log_format}",), counts) for log_format, counts in sorted(self._counts.items())]
        mended = total["open after"] / max(1, total["refused"])
        table = tables.markdown(("format",), COLUMNS, [*rows, (("all",), total)])
        return f"{table}{mended:.2%} of the refused open after repair."

    def _total(self) -> Counter[str]:
        return sum(self._counts.values(), Counter())


def _findings(
    sessionfs: Sessionfs, harness: runner.Runner, mutant: Mutant, is_refused: bool
) -> Iterator[tuple[str, str]]:
    """The columns that a mutant counts in, each with a complaint or none."""
    root = sessionfs.root(mutant)
    for name in mutant.files:
        os.utime(root / name, (0, 0))  # A format 0 log that has just grown counts as open.
    # A mutation can look like the work of a newer release, which is left unless the release is named.
    repair = ("repair", "--json", "--harness", releases.LATEST, root)
    checked = sessionfs.run("check", "--json", "--harness", releases.LATEST, root).stdout.splitlines()
    rules = {problem["rule"] for report in map(json.loads, checked) for problem in report["problems"]}
    done = sessionfs.run(*repair)
    after, outcomes = _files(root), list(map(json.loads, done.stdout.splitlines()))
    notes = "; ".join(f"{note['effect']}: {note['message']}" for outcome in outcomes for note in outcome["notes"])
    yield ("refused" if is_refused else "opened whole"), ""
    if not is_refused:
        # `--turns` tests whether a log is rightly called stuck. A log with a frozen goal opens, and is repaired too.
        has_fault = "frozen-goal" in rules or any(outcome["state_before"] == "stuck" for outcome in outcomes)
        if after != mutant.files and not has_fault:
            yield "harmed", f"HARMED: {notes}"
        return
    if after == mutant.files:
        yield "left", f"LEFT: {[outcome['reason'] for outcome in outcomes]}"
        return
    if sessionfs.run(*repair).returncode != done.returncode or _files(root) != after:
        yield "unstable", "UNSTABLE: a second run changed it"

    path = max(after, key=lambda name: mutant.files.get(name) != after[name])
    text = b"".join(logs.frames().decode(after[path])) if path.endswith(".zstd") else after[path]
    rows = [json.loads(line.decode(errors="replace")) for line in text.split(b"\n")[:-1]]
    yield from _conversation(mutant, rows)

    run = harness.run(root, lambda verdict: Path(verdict.path) == root / path)
    own = run.verdict
    repaired = dataclasses.replace(
        mutant, log=logs.Log(rows[0]["version"], own.id, rows), may_be_torn=False, repeated=0
    )
    if refusal := oracle.refusal(oracle.Opening(run.refusal, own.events or 0), repaired, releases.LATEST):
        yield "still refused", f"STILL REFUSED: {refusal}"
        return
    yield "open after", ""
    yield ("run a turn", "") if own.ok else ("no turn", f"OPENS, but fails at {own.stage}: {own.error}")
    if own.id == mutant.sound.id:
        for column, complaint in meaning.findings(mutant, harness.sent_by(mutant.sound), run.sent, notes):
            yield column, complaint and f"{complaint}; {notes}"


def _files(root: Path) -> Files:
    return {str(session.log.relative_to(root)): session.log.read_bytes() for session in layout.sessions(root)}


def _conversation(mutant: Mutant, rows: list[Any]) -> Iterator[tuple[str, str]]:
    """A text is lost if no string holds it, and hidden if fewer messages do."""
    before = texts.said({logs.encode(row): row for row in mutant.readable_rows()}.values())
    messages = (row["data"] for row in rows if row.get("type") in texts.MESSAGE_TYPES)
    shown = Counter(text for message in messages for text in set(texts.strings(message)))
    missing = [text for text, count in before.items() if shown[text] < count]
    anywhere = list(texts.strings(rows)) if missing else []
    if lost := [text for text in missing if sum(text in string for string in anywhere) < before[text]]:
        yield "lose text", f"LOST: {lost[0]}"
    elif missing:
        yield "hide text", f"only in a carrier row: {missing[0]:.60}"
