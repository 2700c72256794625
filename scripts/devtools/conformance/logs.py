"""A log as data, and as the files of a root."""

import functools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..dsh.frames import Frames
from ..dsh.recordings import PROJECT

Row = dict[str, Any]
#: The files of a root, by their path below it.
Files = dict[str, bytes]

PACKED = ("text-chunks", "reasoning-chunks", "tool-call-chunks")
frames = functools.cache(Frames)


@dataclass
class Log:
    format: int
    id: str
    #: Row 0 is the header. A mutation may put any JSON here, or bytes that are written as they are.
    rows: list[Any]
    #: Other sessions of the same root.
    relatives: list["Log"] = field(default_factory=list)

    def path(self, compressed: bool = True) -> str:
        generation = f".v{self.format}" if self.format else ""
        return f"{PROJECT}/{self.id}/session{generation}.jsonl{'.zstd' if compressed else ''}"

    def lines(self) -> list[bytes]:
        return [(row if isinstance(row, bytes) else encode(row)) + b"\n" for row in self.rows]


def encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def read(path: Path) -> Log:
    rows = [json.loads(line) for line in b"".join(frames().decode(path.read_bytes())).splitlines()]
    return Log(rows[0]["version"], rows[0]["id"], rows)


def write(files: Files, root: Path) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def event_count(row: Any) -> int:
    if isinstance(row, dict) and row.get("type") in PACKED and isinstance(row.get("data"), dict):
        pieces = row["data"].get("texts", row["data"].get("args"))
        return len(pieces) if isinstance(pieces, list) else 1
    return 1


def references(row: Row) -> Iterator[tuple[Any, Any]]:
    """Each (container, key) that holds the seq of another row."""

    def below(value: Any, path: list[str]) -> Iterator[tuple[Any, Any]]:
        keys: list[Any] = []
        if isinstance(value, list) and path[0] == "*":
            keys = list(range(len(value)))
        elif isinstance(value, dict) and path[0] in value:
            keys = [path[0]]
        for key in keys:
            if path[1:]:
                yield from below(value[key], path[1:])
            elif type(value[key]) is int:
                yield value, key

    paths = (
        "sourceEventSeqs.* sourceEventSeqs.*.* surfaceOp.start surfaceOp.end surfaceOp.startSeq surfaceOp.endSeq "
        "data.shadowedRange.start data.shadowedRange.end data.shadowedSeqs.* data.messageSeqs.* "
        "data.sourceEventSeq data.targets.*.seq data.headerSeq data.throughSeq"
    )
    for path in paths.split():
        yield from below(row, path.split("."))


def renumber(log: Log) -> None:
    """Makes the seqs contiguous again, and moves references along."""
    moved: dict[int, int] = {}
    events = [row for row in log.rows[1:] if isinstance(row, dict)]
    seq = 0
    for row in events:
        key = "seq0" if "seq0" in row else "seq"
        if type(row.get(key)) is int:
            for offset in range(event_count(row)):
                moved.setdefault(row[key] + offset, seq + offset)
        row[key] = seq
        seq += event_count(row)
    for row in events:
        for container, key in list(references(row)):
            container[key] = moved.get(container[key], container[key])


def surface(log: Log) -> list[Row]:
    """The messages that the model sees of a sound log."""
    shown: list[Row] = []
    for row in log.rows[1:]:
        if isinstance(operation := row.get("surfaceOp"), dict):
            seqs = [message["seq"] for message in shown]
            first, last = (seqs.index(operation.get(key, operation.get(f"{key}Seq"))) for key in ("start", "end"))
            shown[first : last + 1] = [row]
        elif operation:
            shown.append(row)
    return shown


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
