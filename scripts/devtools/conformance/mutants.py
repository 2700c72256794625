"""A mutant: a root made from a sound one by a seeded change to one log."""

import copy
import hashlib
import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from ..dsh.process import MODEL
from . import logs, mutations, seeds, turn_faults
from .logs import Files, Log


@dataclass
class Mutant:
    name: str
    description: str
    #: The log before and after its rows were changed.
    sound: Log
    log: Log
    files: Files
    #: Whether only the frames were changed, so that no save could do the same.
    is_container: bool = False
    #: Whether a write may have been cut short, which costs its rows without being a fault. A flipped bit is never
    #: that, even if it makes the last frame look so: those rows were stored.
    may_be_torn: bool = False
    #: Rows that the files hold beyond those of `log`.
    repeated: int = 0

    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()

    def least_events(self, reader_format: int) -> int:
        """How many events a reader has if it drops no row. An upgrade folds chunks away."""
        rows = self.log.rows[1:]
        if self.may_be_torn:
            return 0
        if self.log.format < 2 <= reader_format:
            return sum(b"chunk" not in line[:40] for line in self.log.lines()[1:]) + self.repeated
        return sum(map(logs.event_count, rows)) + self.repeated

    def readable_rows(self) -> Iterator[Any]:
        lines = self.log.lines()
        if self.is_container:
            stored, sound = self.files[self.sound.path()], files_of(self.sound)[self.sound.path()]
            try:
                texts = list(logs.frames().decode(stored))
            except Exception:  # Whatever the decoder raises: only the frames that kept their bytes count.
                texts = [text for text in logs.frames().decode(sound) if logs.frames().encode(text) in stored]
            lines = b"".join(texts).split(b"\n")
        for line in lines:
            with suppress(ValueError):
                yield json.loads(line.decode(errors="replace"))


def make(seed: str, number: int, log_format: int, model: str = MODEL) -> Mutant:
    random = Random(f"{seed}/{number}")
    sound = seeds.pick(log_format, random, model)
    mutant = Mutant(f"{number}-v{log_format}", "", sound, copy.deepcopy(sound), {})
    if random.random() < 0.06:
        mutant.is_container = True
        mutant.files = files_of(sound)
        mutant.description, mutant.files[sound.path()] = _change_frames(mutant, random)
        return mutant
    kinds = random.choices(list(mutations.WEIGHTS), list(mutations.WEIGHTS.values()), k=1 + (random.random() < 0.15))
    compressed = random.random() < 0.9
    mutant.description = "; ".join(mutate(mutant.log, random) for mutate in kinds) + ("" if compressed else " (plain)")
    mutant.files = files_of(mutant.log, compressed)
    return mutant


def make_for_next_turn(seed: str, number: int, log_format: int, model: str = MODEL) -> Mutant:
    """Every other one is aimed at the next turn, since few of the usual mutants open and then fail."""
    random = Random(f"{seed}/{number}/turn")
    if random.random() < 0.5:
        return make(seed, number, log_format, model)
    sound = seeds.pick(log_format, random, model)
    log = copy.deepcopy(sound)
    aims_at_update = model == seeds.FLASH and turn_faults.updates(log) and random.random() < 0.5
    description = (turn_faults.strand_update if aims_at_update else random.choice(turn_faults.FAULTS))(log, random)
    if random.random() < 0.3:
        description += f"; {turn_faults.fail_last_turn(log)}"
    return Mutant(f"{number}-v{log_format}", description, sound, log, files_of(log))


def files_of(log: Log, compressed: bool = True) -> Files:
    store = logs.frames().encode if compressed else bytes
    return {each.path(compressed): b"".join(map(store, _batches(each))) for each in (log, *log.relatives)}


def _batches(log: Log) -> list[bytes]:
    """The header alone, then five rows a frame, and the padding last."""
    lines = log.lines()
    cuts = [0, *range(1, max(2, len(lines) - seeds.PADDING), 5), max(2, len(lines) - seeds.PADDING), len(lines)]
    return [b"".join(lines[start:end]) for start, end in itertools.pairwise(cuts)]


def _change_frames(mutant: Mutant, random: Random) -> tuple[str, bytes]:
    encode = logs.frames().encode
    header, *batches = _batches(mutant.log)
    stored = [encode(batch) for batch in (header, *batches)]
    whole, text = b"".join(stored), b"".join(batches)
    index = random.randrange(len(stored))
    before, after = b"".join(stored[:index]), b"".join(stored[index + 1 :])
    how = random.choice(
        ("recut", "recut header", "cut off", "flip", "flip", "drop", "repeat", "insert", "unterminated")
    )
    if how == "recut":
        cuts = [0, *sorted(random.choices(range(len(text)), k=random.randrange(6))), len(text)]
        return "re-cut the events", stored[0] + b"".join(encode(text[a:b]) for a, b in itertools.pairwise(cuts))
    if how == "recut header":
        cut = random.choice((0, len(header) - 1, len(header) + 1, len(header + text)))
        return f"end the first frame at byte {cut}", encode((header + text)[:cut]) + encode((header + text)[cut:])
    if how == "cut off":
        mutant.may_be_torn = True
        return f"cut off in frame {index}", before + stored[index][: random.randrange(len(stored[index]))]
    if how == "flip":
        frame = bytearray(stored[index])
        frame[at := random.randrange(random.choice((10, len(frame))))] ^= 1 << random.randrange(8)
        return f"flip a bit of byte {at} in frame {index}", before + frame + after
    if how == "drop":
        mutant.may_be_torn = not after
        return f"drop frame {index}", before + after
    if how == "repeat":
        mutant.repeated = 0 if after else seeds.PADDING
        return f"repeat frame {index}", before + stored[index] * 2 + after
    if how == "insert":
        skippable = b"\x50\x2a\x4d\x18\x01\0\0\0x"
        extra = random.choice((b"\0" * 64, b"\0\0", skippable, encode(b"")))
        place = random.choice((len(before), len(whole)))
        return f"insert {extra[:9]!r} at byte {place} of {len(whole)}", whole[:place] + extra + whole[place:]
    return "drop the last newline", b"".join(stored[:-1]) + encode(batches[-1][:-1])
