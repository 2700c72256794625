"""Makes SQLite databases in which a page ends inside the secret, and prints their paths."""

import json
import shutil
import sqlite3
import sys
from pathlib import Path

secret, folder = json.dumps(sys.argv[1])[1:-1], Path(sys.argv[2])


def make(name: str, text: str, is_in_wal: bool) -> bytes:
    """Returns the bytes of the database and of its write-ahead log."""
    db = sqlite3.connect("live.sqlite")
    db.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=WAL; CREATE TABLE items (json TEXT)")
    with db:
        db.execute("INSERT INTO items VALUES (?)", (text,))
    if not is_in_wal:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    copies = [Path(shutil.copy(f"live.sqlite{end}", folder / f"{name}.sqlite{end}")) for end in ("", "-wal")]
    db.close()
    Path("live.sqlite").unlink()
    return b"".join(copy.read_bytes() for copy in copies)


# Of 10,000 bytes and a record header of 4, 1,820 stay in the cell and 4,092 go to each overflow page.
for place, page_end in [("cell", 1816), ("overflow", 1816 + 4092)]:
    for is_in_wal in (False, True):
        name = f"{place}-{is_in_wal}"
        stored = make(name, ("x" * (page_end - 10) + secret).ljust(10_000, "x"), is_in_wal)
        assert secret.encode() not in stored and secret[:10].encode() in stored
        print(folder / f"{name}.sqlite")
make("clean", secret[:-1].center(10_000, "x"), False)
