"""How the time of a run over many sessions grows with their number, in a home that `dsh web` has used."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from ..sandbox import Sandbox, Word, require
from .report import Result
from .speed import Bench

FEW, MANY = 200, 2000
EMPTY_REGISTRY = {
    "unit": {"name": "workspace", "version": 2},
    "global": {"initialized": True, "workspaceIds": []},
    "tables": {"workspaces": {}},
}


def write_sessions(folder: Path, count: int, are_subagents: bool) -> None:
    """The logs hold only a header, so that the work for each session is all that is timed."""
    ids = [f"session-{number:08}-0000-4000-8000-000000000000" for number in range(count)]
    for session in ids:
        header = {"type": "session", "version": 4, "id": session, "createdAt": 1, "cwd": "/old"}
        header |= {"isSeeded": False, "delegationDepth": 0}
        if are_subagents and session != ids[0]:
            header |= {"parentSession": ids[0], "origin": "subagent"}
        (folder / "--old--" / session).mkdir(parents=True)
        (folder / "--old--" / session / "session.v4.jsonl").write_text(json.dumps(header) + "\n")


def one_round(sandbox: Sandbox, count: int, are_subagents: bool) -> dict[str, float]:
    """Imports sessions into a new home, moves them, and takes both back. Returns the milliseconds of each command."""
    home, source = Path(sandbox.env["DSH_HOME"]), sandbox.folder / "source"
    for folder in (home, source, sandbox.state, sandbox.cache):
        shutil.rmtree(folder, ignore_errors=True)
    write_sessions(source, count, are_subagents)
    registry = home / "storages" / "workspace.json"
    registry.parent.mkdir(parents=True)
    registry.write_text(json.dumps(EMPTY_REGISTRY))

    def timed(*words: Word) -> float:
        started = time.perf_counter()
        subprocess.run([sandbox.binary, *words], env=sandbox.env, check=True, capture_output=True)
        return 1000 * (time.perf_counter() - started)

    times = {"`import`": timed("import", source), "`move`": timed("move", "/old", "/new")}
    require('"/new"' in registry.read_text(), "the move did not reach workspace.json")
    times |= {"`undo` of a `move`": timed("undo"), "`undo` of an `import`": timed("undo")}
    require(json.loads(registry.read_text()) == EMPTY_REGISTRY, "undo did not put workspace.json back")
    return times


def runs(bench: Bench) -> Iterator[Result]:
    if bench.data.format != "v4":
        return
    for noun in ("sessions", "subagents"):
        rounds = [
            [one_round(bench.sandbox, count, noun == "subagents") for count in (FEW, MANY)] for _ in range(bench.runs)
        ]
        for command in rounds[0][0]:
            few, many = (statistics.median(times[command] for times in size) for size in zip(*rounds, strict=True))
            yield bench.ratio(f"{command}, {MANY:,} {noun}", many, f"the same, {FEW}", few, 12)


def walks(bench: Bench) -> Iterator[Result]:
    if bench.data.format != "v4":
        return
    for view in ("transcripts", "by-name"):
        timers = (bench.cold(bench.data.sessions(count, "100K"), f'ls -lR "$MNT/{view}"') for count in (1000, 10_000))
        few, many = bench.medians(*timers)
        yield bench.ratio(f"cold `ls -lR` of `{view}/`, 10,000 sessions", many, "the same, 1,000", few, 12)


PARTS = {"runs": runs, "walks": walks}
