"""Shortens, deletes and puts back rows at random, and compares each stored text with the one that is due."""

import json
import random
import subprocess
import sys
from pathlib import Path

log, rng = Path(sys.argv[1]), random.Random(1)
ID = log.stem[-36:]


def row(ordinal: int, kind: str, payload: object) -> str:
    members = {"timestamp": "2026-01-01T00:00:00Z", "ordinal": ordinal, "type": kind, "payload": payload}
    return json.dumps(members, separators=(",", ":"))


def message(ordinal: int, length: int) -> str:
    content = [{"type": "input_text", "text": "x" * length}]
    return row(ordinal, "response_item", {"type": "message", "role": "user", "content": content})


names = dict.fromkeys(["timestamp", "cwd", "originator", "cli_version"], "a")
header = row(0, "session_meta", {"id": ID, "history_mode": "paginated", **names})
room = [10 * ordinal for ordinal in range(12)]
widths = [len(header)] + [len(message(ordinal, room[ordinal])) for ordinal in range(1, 12)]
rows = [header] + [message(ordinal, room[ordinal]) for ordinal in range(1, 12)]
log.write_text("".join(text + "\n" for text in rows))

for _ in range(60):
    for ordinal in rng.sample(range(1, 11), rng.randint(1, 5)):
        length = rng.randint(0, room[ordinal]) if rows[ordinal] else room[ordinal]
        rows[ordinal] = rng.choice(["", message(ordinal, length)])
    due = [text.ljust(width) for text, width in zip(rows, widths, strict=True)]
    written = rng.choice([due, rows, [text for text in rows if text]])
    Path("new").write_text(rng.choice(["\n", "\r\n"]).join(written) + rng.choice(["", "\n"]), newline="")
    subprocess.run(["sessionfs", "edit", log, "--", "cat", Path("new").resolve()], check=True)
    assert log.read_text().split("\n") == [*due, ""], written

# A later copy brings its own padding.
later = log.read_text() + message(12, 0).ljust(300) + "\n" + " " * 200 + "\n" + message(14, 0) + "\n"
Path("new").write_text(later)
subprocess.run(["sessionfs", "edit", log, "--", "cat", Path("new").resolve()], check=True)
assert log.read_text() == later
