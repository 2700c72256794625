"""Does `repair` make refused mutants open and resume, keep their conversation, and leave the others alone?"""

import dataclasses
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..dsh import layout, releases
from ..dsh.judge import Judge
from ..dsh.mock_model import MockModel, Reply
from . import logs, oracle
from .binary import Sessionfs
from .logs import Files
from .mutants import Mutant, files_of

LEAST_MENDED = 0.95
MESSAGE_TYPES = ("user/message", "assistant/message", "tool/result")
COLUMNS = ("opened whole", "harmed", "refused", "open after", "run a turn", "lose text", "hide text", "unstable")
MUST_BE_NONE = ("harmed", "lose text", "unstable")


class Trial:
    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)

    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Yields each shortcoming."""
        Path(logs.CWD).mkdir(exist_ok=True)  # A turn needs it.
        openings = oracle.ask(releases.LATEST, mutants, self._cache)
        with (
            MockModel(lambda _: Reply(text="Still here.")) as model,
            closing(Judge(releases.LATEST, model.url, run_turn=True)) as judge,
        ):
            for mutant, opening in zip(mutants, openings, strict=True):
                is_refused = oracle.refusal(opening, mutant, releases.LATEST) is not None
                for column, complaint in _findings(sessionfs, judge, mutant, is_refused):
                    self._counts[mutant.log.format][column] += 1
                    if complaint:
                        yield mutant, complaint

    def passes(self) -> bool:
        total = self._total()
        return total["open after"] >= LEAST_MENDED * total["refused"] and not any(total[key] for key in MUST_BE_NONE)

    def summary(self) -> str:
        total = self._total()
        rows = [("format", *COLUMNS), ("---",) * (1 + len(COLUMNS))]
        for name, counts in (*((f"v{key}", value) for key, value in sorted(self._counts.items())), ("all", total)):
            rows.append((name, *(f"{counts[column]:,}" for column in COLUMNS)))
        mended = total["open after"] / max(1, total["refused"])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"{mended:.2%} of the refused open after repair."

    def _total(self) -> Counter[str]:
        return sum(self._counts.values(), Counter())


def _findings(sessionfs: Sessionfs, judge: Judge, mutant: Mutant, is_refused: bool) -> Iterator[tuple[str, str]]:
    """The columns that a mutant counts in, each with a complaint or none."""
    root = sessionfs.root(mutant)
    for name in mutant.files:
        os.utime(root / name, (0, 0))  # A format 0 log that has just grown counts as open.
    done = sessionfs.run("repair", root)
    after, said = _files(root), done.stdout.decode(errors="replace").replace(str(root), "")
    yield ("refused" if is_refused else "opened whole"), ""
    if not is_refused:
        if after != mutant.files:
            yield "harmed", f"HARMED: {said}"
        return
    if after == mutant.files:
        yield "left", f"LEFT: {said}"
        return
    if sessionfs.run("repair", root).returncode != done.returncode or _files(root) != after:
        yield "unstable", "UNSTABLE: a second run changed it"

    path = max(after, key=lambda name: mutant.files.get(name) != after[name])
    text = b"".join(logs.frames().decode(after[path])) if path.endswith(".zstd") else after[path]
    rows = [json.loads(line.decode(errors="replace")) for line in text.split(b"\n")[:-1]]
    yield from _conversation(mutant, rows)

    verdicts = list(judge.root(root))
    own = next(v for v in verdicts if Path(v.path) == root / path)
    errors = [v.list_error or (v.error if v.stage in ("history", "resume") else None) for v in verdicts]
    opening = oracle.Opening(next(filter(None, errors), None if own.listed else "not listed"), own.events or 0)
    repaired = dataclasses.replace(
        mutant, log=logs.Log(rows[0]["version"], own.id, rows), may_be_torn=False, repeated=0
    )
    if refusal := oracle.refusal(opening, repaired, releases.LATEST):
        yield "still refused", f"STILL REFUSED: {refusal}"
    else:
        yield "open after", ""
        yield ("run a turn", "") if own.ok else ("no turn", f"OPENS, but fails at {own.stage}: {own.error}")


def _files(root: Path) -> Files:
    return {str(session.log.relative_to(root)): session.log.read_bytes() for session in layout.sessions(root)}


def _conversation(mutant: Mutant, rows: list[Any]) -> Iterator[tuple[str, str]]:
    """A text is lost if no string holds it, and hidden if fewer messages do."""
    before = _said({logs.encode(row): row for row in _readable_rows(mutant)}.values())
    shown = Counter(text for row in rows if row.get("type") in MESSAGE_TYPES for text in set(_strings(row["data"])))
    missing = [text for text, count in before.items() if shown[text] < count]
    anywhere = list(_strings(rows)) if missing else []
    if lost := [text for text in missing if sum(text in string for string in anywhere) < before[text]]:
        yield "lose text", f"LOST: {lost[0]}"
    elif missing:
        yield "hide text", f"only in a carrier row: {missing[0]:.60}"


def _readable_rows(mutant: Mutant) -> Iterator[Any]:
    lines = mutant.log.lines()
    if mutant.is_container:
        stored, sound = mutant.files[mutant.sound.path()], files_of(mutant.sound)[mutant.sound.path()]
        try:
            texts = list(logs.frames().decode(stored))
        except Exception:  # Whatever the decoder raises: only the frames that kept their bytes count.
            texts = [text for text in logs.frames().decode(sound) if logs.frames().encode(text) in stored]
        lines = b"".join(texts).split(b"\n")
    for line in lines:
        with suppress(ValueError):
            yield json.loads(line.decode(errors="replace"))


def _said(rows: Any) -> Counter[str]:
    """How many messages hold each text."""
    messages = (row.get("data") for row in rows if isinstance(row, dict) and row.get("type") in MESSAGE_TYPES)
    contents = (data.get("message", data) for data in messages if isinstance(data, dict))
    return Counter(text for holder in contents if isinstance(holder, dict) for text in set(_texts(holder)))


def _texts(holder: dict[str, Any]) -> Iterator[str]:
    blocks = holder.get("content")
    for block in blocks if isinstance(blocks, list) else []:
        if isinstance(block, dict):
            yield from (text for text in map(block.get, ("text", "arguments")) if isinstance(text, str) and text)
            yield from _texts(block)


def _strings(value: Any) -> Iterator[str]:
    """Also those inside a string that holds JSON."""
    if isinstance(value, str):
        yield value
        if value.startswith(("{", "[")):
            with suppress(ValueError):
                yield from _strings(json.loads(value))
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
