"""Write large valid logs into ROOT: a recorded session, continued with invented turns.

The real harness records that session once, into its cache folder. The same arguments give
the same bytes. Prints one JSON line per session.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

from . import layout, recordings
from .filler import Filler
from .frames import Frames
from .synthetic_turns import Batch, Turns, V0Turns, V4Turns

FORMATS: dict[str, type[Turns]] = {"v0": V0Turns, "v4": V4Turns}


def byte_count(text: str) -> int:
    match = re.fullmatch(r"(\d+)([KMG]?)B?", text.upper())
    if not match:
        raise argparse.ArgumentTypeError("expected a size such as 300K or 20M")
    return int(match[1]) * {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}[match[2]]


def encode(batch: Batch) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in batch).encode()


def frame_texts(header: bytes, recorded: list[bytes], turns: Turns, size: int) -> Iterator[bytes]:
    """Stops at the first end of a turn at or past `size`."""
    texts = [header, *recorded]
    while True:
        yield from texts
        size -= sum(map(len, texts))
        if size <= 0:
            return
        texts = [encode(batch) for batch in turns.turn()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=FORMATS, default="v4")
    parser.add_argument(
        "--size", type=byte_count, default="20M", help="least decoded size of each log (M = 10^6 bytes)"
    )
    parser.add_argument("--sessions", type=int, default=1)
    parser.add_argument("--seed", default="0")
    parser.add_argument("root", metavar="ROOT", type=Path)
    args = parser.parse_args()

    frames = Frames()
    filler = Filler(args.seed)
    release = recordings.release_writing(int(args.format.removeprefix("v")))
    model = layout.sessions(recordings.recorded(release, "chat"))[0].log
    first, *recorded = frames.decode(model.read_bytes())
    last_row = json.loads(recorded[-1].splitlines()[-1])

    for number in range(1, args.sessions + 1):
        session_id = f"grown-{number:05}"
        log = args.root / model.parent.parent.name / session_id / model.name
        if log.parent.exists():
            parser.error(f"{log.parent} already exists")
        log.parent.mkdir(parents=True)
        header = encode([{**json.loads(first), "id": session_id}])
        sizes = []
        with log.open("wb") as output:
            for text in frame_texts(header, recorded, FORMATS[args.format](filler, last_row), args.size):
                output.write(frames.encode(text))
                sizes.append(len(text))
        print(json.dumps({"path": str(log), "decoded": sum(sizes), "stored": log.stat().st_size, "frames": len(sizes)}))
