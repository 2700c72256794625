"""After a repair, is the model sent what it would have been sent without the fault?

Each text of the sound log must be sent as often as before. A text is exempt if the mutation touched a row that
holds it, and what a replacement hid is exempt if the mutation added or destroyed that replacement. Any other difference
must be told in the notes.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from . import logs, texts
from .mutants import Mutant

COLUMNS = ("sent the same", "differ, noted", "differ silently")
#: The notes that tell of a change to what the model is sent.
TELLING = re.compile(r"the model|replace|lost: ")


def findings(mutant: Mutant, meant: list[Any] | None, sent: list[Any] | None, notes: str) -> Iterator[tuple[str, str]]:
    """The column that a repaired mutant counts in, with a complaint or none."""
    if meant is None or sent is None:
        return
    before, after = ("\n".join(texts.strings(request)) for request in (meant, sent))
    touched = _touched(mutant)
    exempt = "\n".join(texts.strings(touched))
    replacements = _replacements(mutant.readable_rows()) - _replacements(mutant.sound.rows)
    for text in _plain_texts(mutant.sound.rows):
        was, now = before.count(text), after.count(text)
        if was != now and text not in exempt and (now - was) * replacements >= 0:
            difference = f"{text!r:.60} is sent {now} times, not {was}"
            yield ("differ, noted", "") if TELLING.search(notes) else ("differ silently", f"MEANING: {difference}")
            return
    yield "sent the same", ""


def _plain_texts(rows: list[Any]) -> set[str]:
    """Without arguments, which a request spells anew, and reasoning, which not every protocol sends."""
    blocks = (
        block for row in rows if "surfaceOp" in row for block in _objects(row["data"].get("message", row["data"]))
    )
    return {block["text"] for block in blocks if block.get("type") == "text" and block.get("text", "").strip()}


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _objects(member)


def _touched(mutant: Mutant) -> list[Any]:
    """The rows of either log that the other lacks, whatever their seqs."""
    logs_ = (mutant.sound.rows, list(mutant.readable_rows()))
    sound, changed = (Counter(map(_without_seqs, rows)) for rows in logs_)
    return [row for rows in logs_ for row in rows if sound[key := _without_seqs(row)] != changed[key]]


def _without_seqs(row: Any) -> bytes:
    if not isinstance(row, dict):
        return logs.encode(row)
    return logs.encode([row.get("type"), row.get("data"), row.get("surfaceOp") == "append"])


def _replacements(rows: Iterable[Any]) -> int:
    return sum(isinstance(row, dict) and row.get("surfaceOp", "append") != "append" for row in rows)
