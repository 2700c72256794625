"""Takes out of a recorded session all that differs from one recording to the next.

The harness makes up ids, reads the clock, and writes whatever has arrived whenever its disk is free. A seeded test
that started from such a log would have other inputs on each machine.
"""

import itertools
import json
import re
import uuid
from collections.abc import Iterator
from random import Random
from typing import Any

Row = dict[str, Any]

#: When every session begins, in milliseconds. Its events follow at `EVENT_GAP`.
START = 1_790_000_000_000
EVENT_GAP = 10
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
JOB_ID = re.compile(r"(?<=bash-)[0-9a-f]{16}")

#: For each kind of stream piece in format 0: its member in a single chunk, and the list of them in a packed row.
PIECE_MEMBERS = {"text": ("text", "texts"), "reasoning": ("text", "texts"), "tool-call": ("argumentsDelta", "args")}
PIECES_PER_ROW = 40
#: The harness leaves a shorter run as single chunks.
FEWEST_PACKED = 3
#: A frame ends after a row of one of these types.
ENDS_FRAME = ("session", "request/context", "assistant/message", "step/end", "turn/end")


def frame_texts(logs: list[str], seed: str) -> list[list[bytes]]:
    """The canonical text of each frame of each log. The logs may name each other, and must come in a fixed order."""
    random = Random(seed)
    new_ids: dict[str, str] = {}

    def new_uuid(old: re.Match[str]) -> str:
        return new_ids.setdefault(old[0], str(uuid.UUID(int=random.getrandbits(128), version=4)))

    def new_job_id(old: re.Match[str]) -> str:
        return new_ids.setdefault(old[0], f"{random.getrandbits(64):016x}")

    renamed = (JOB_ID.sub(new_job_id, UUID.sub(new_uuid, text)) for text in logs)
    return [list(_frames([json.loads(line) for line in text.split("\n") if line])) for text in renamed]


def _frames(rows: list[Row]) -> Iterator[bytes]:
    frame = ""
    for row in map(_retimed, _repacked(rows)):
        frame += json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n"
        if row["type"] in ENDS_FRAME or "seq0" in row:
            yield frame.encode()
            frame = ""
    if frame:
        yield frame.encode()


def _first_seq(row: Row) -> int:
    """The header has no seq, and counts as the first event."""
    return int(row["seq0"] if "seq0" in row else row.get("seq", 0))


def _retimed(row: Row) -> Row:
    """A time of an event follows from its seq. Other times, which several rows repeat, are all `START`."""
    row_time = START + EVENT_GAP * (1 + _first_seq(row))

    def retime(key: str, value: Any) -> Any:
        if key == "dt":
            return [EVENT_GAP if "seq0" in row else 0] * len(value)
        if isinstance(value, dict):
            return {name: retime(name, member) for name, member in value.items()}
        if isinstance(value, list):
            return [retime("", item) for item in value]
        if isinstance(value, int) and key in ("time", "time0"):
            return row_time
        return START if isinstance(value, int) and key.endswith("At") else value

    return {key: retime(key, value) for key, value in row.items()}


def _repacked(rows: list[Row]) -> Iterator[Row]:
    """Cuts each run of stream pieces into rows of one length, wherever the harness happened to cut it."""
    for run, group in itertools.groupby(rows, _run_of):
        members = list(group)
        if run is None:
            yield from members
            continue
        kind, position, block = run
        single, packed = PIECE_MEMBERS[kind]
        first_seq = _first_seq(members[0])
        pieces = [piece for row in members for piece in row["data"].get(packed) or [row["data"]["chunk"][single]]]
        for start in range(0, len(pieces), PIECES_PER_ROW):
            part = pieces[start : start + PIECES_PER_ROW]
            if len(part) >= FEWEST_PACKED:
                data = {**position, **block, "dt": [0] * (len(part) - 1), packed: part}
                yield {"type": f"{kind}-chunks", "seq0": first_seq + start, "time0": 0, "data": data}
                continue
            for seq, piece in enumerate(part, first_seq + start):
                chunk = {"type": f"{kind}-delta", **block, single: piece}
                yield {"type": "assistant/chunk", "seq": seq, "time": 0, "data": {**position, "chunk": chunk}}


def _run_of(row: Row) -> tuple[str, Row, Row] | None:
    """What the rows of one run of pieces share: their kind, their turn and step, and their block."""
    if "seq0" in row:
        kind, holder = row["type"].removesuffix("-chunks"), row["data"]
    elif row["type"] == "assistant/chunk" and row["data"]["chunk"]["type"].endswith("-delta"):
        kind, holder = row["data"]["chunk"]["type"].removesuffix("-delta"), row["data"]["chunk"]
    else:
        return None
    position = {key: row["data"][key] for key in ("turn", "step")}
    return kind, position, {key: holder[key] for key in ("index", "id", "name") if key in holder}
