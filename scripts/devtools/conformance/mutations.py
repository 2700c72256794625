"""Ways to change the rows of a log. Each returns a description of what it did."""

import copy
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from . import logs
from .logs import Log, Row
from .seeds import PADDING

Place = tuple[Any, Any, str]

VALUES: list[Any] = [None, True, False, 0, 1, -1, 1.5, -0.0, 2**53, 10**9, "", "x", "7", [], [0], ["x"], {}, {"a": 1}]
KEYS = (
    "extra ignorable surfaceOp sourceEventSeqs error system isError interrupted inherited usage deferLoading "
    "form summary sections plugin headerSeq seedLength isSeeded parentSession origin sandboxMode replayState label"
).split()
FOREIGN_TYPES = (
    "acme/search plugin:acme mode/set compact/start assistant/chunk assistant/attempt developer/message "
    "system/message image/offload workspace/changes tool/code-dispatch text-chunks job/settled"
).split()
WORDS = "tool-result tool-addition tool-call plugin developer user fallback max-tokens TOOL_NOT_STARTED".split()


def drop_row(log: Log, random: Random) -> str:
    index = _row(log, random)
    return f"drop {_type(log.rows.pop(index))}{_maybe_renumber(log, random)}"


def drop_rows(log: Log, random: Random) -> str:
    index = _row(log, random)
    del log.rows[index : min(index + random.choice((2, 3, 5, 1000)), len(log.rows) - PADDING)]
    return f"drop rows from line {index + 1}{_maybe_renumber(log, random)}"


def repeat_row(log: Log, random: Random) -> str:
    index = _row(log, random)
    log.rows.insert(random.choice((index + 1, _row(log, random))), row := copy.deepcopy(log.rows[index]))
    return f"repeat {_type(row)}{_maybe_renumber(log, random)}"


def swap_rows(log: Log, random: Random) -> str:
    first = _row(log, random)
    second = random.choice((first + 1, first + 1, _row(log, random)))
    log.rows[first], log.rows[second] = log.rows[second], log.rows[first]
    return f"swap {_type(log.rows[second])} and {_type(log.rows[first])}{_maybe_renumber(log, random)}"


def drop_member(log: Log, random: Random) -> str:
    container, key, name = _member(log, random)
    del container[key]
    return f"drop {name}"


def add_member(log: Log, random: Random) -> str:
    container, key, name = _member(log, random)
    value = copy.deepcopy(random.choice([*VALUES, True, True, "append", container[key]]))
    if isinstance(container, list):
        container.insert(key, value)
        return f"insert {value!r:.40} before {name}"
    container[added := random.choice(KEYS)] = value
    return f"add {added}={value!r:.40} beside {name}"


def retype_member(log: Log, random: Random) -> str:
    container, key, name = _member(log, random)
    container[key] = copy.deepcopy(random.choice(VALUES))
    return f"set {name} to {container[key]!r}"


def change_value(log: Log, random: Random) -> str:
    """Keeps the type: a number near the old one, or a string from a member of the same name."""
    container, key, name = _member(log, random, lambda value: type(value) in (int, str, bool))
    old = container[key]
    if isinstance(old, str):
        alike = [c[k] for row in log.rows for c, k, _ in _places(row, "") if k == key and isinstance(c[k], str)]
        container[key] = random.choice((random.choice(alike), random.choice(alike), old + "x", random.choice(WORDS)))
    elif isinstance(old, int):
        container[key] = not old if isinstance(old, bool) else old + random.choice((-2, -1, 1, 2, 1000))
    return f"set {name} to {container[key]!r:.40}"


def change_seq(log: Log, random: Random) -> str:
    """Of one row, or of all from there on."""
    index, shift, count = _row(log, random), random.choice((-5, -1, 1, 3)), random.choice((1, len(log.rows)))
    for row in log.rows[index : index + count]:
        for key in ("seq", "seq0"):
            if isinstance(row, dict) and type(row.get(key)) is int:
                row[key] += shift
    return f"shift the seq of {'one row' if count == 1 else 'all rows'} from line {index + 1} by {shift}"


def change_reference(log: Log, random: Random) -> str:
    places = [(row, *place) for row in log.rows if isinstance(row, dict) for place in logs.references(row)]
    if not places:
        return change_seq(log, random)
    row, container, key = random.choice(places)
    container[key] = random.choice((container[key] - 1, container[key] + 1, random.randrange(len(log.rows))))
    return f"point a reference of {_type(row)} at {container[key]}"


def change_type(log: Log, random: Random) -> str:
    row = _object_row(log, random)
    old, other = _type(row), _type(log.rows[_row(log, random)])
    row["type"] = random.choice((other, random.choice(FOREIGN_TYPES)))
    if random.random() < 0.4:
        row["ignorable"] = True
    return f"retype {old} as {'ignorable ' if 'ignorable' in row else ''}{row['type']}"


def misstate_replacement(log: Log, random: Random) -> str:
    """As plugins write them: an empty reply, or a type of their own."""
    rows = [row for row in log.rows if _type(row) == "user/message" and isinstance(row.get("surfaceOp"), dict)]
    if not rows:
        return change_type(log, random)
    row = random.choice(rows)
    if random.random() < 0.4:
        row |= {"type": "acme/rewind", "data": {"by": "acme"}}
    else:
        source = {"kind": "model", "provider": "acme", "model": "marker"}
        data = {"turn": 1, "step": 0, "message": {"id": "marker", "role": "assistant", "content": [], "source": source}}
        row |= {"type": "assistant/message", "data": data | ({"stream": []} if log.format >= 2 else {})}
    return f"make a replacement {row['type']}"


def change_id(log: Log, random: Random) -> str:
    """Everywhere, or in one row."""
    places = [(c, k) for row in log.rows[1:] for c, k, _ in _places(row, "") if str(k).lower().endswith("id")]
    ids = [container[key] for container, key in places if isinstance(container[key], str)] or ["none"]
    old, new = random.choice(ids), random.choice((random.choice(ids), "", "fresh"))
    holders = [index for index, row in enumerate(log.rows) if index and old in repr(row)]
    for index in (chosen := random.choice((holders, random.sample(holders, min(1, len(holders)))))):
        log.rows[index] = logs.map_strings(log.rows[index], lambda text: new if text == old else text)
    return f"change id {old!r} to {new!r} in {len(chosen)} of {len(holders)} rows"


def change_spelling(log: Log, random: Random) -> str:
    index = random.randrange(len(log.rows) - PADDING)
    row = log.rows[index]
    line = row if isinstance(row, bytes) else logs.encode(row)
    at = random.randrange(len(line) or 1)
    spellings = {
        "cut short": line[:at],
        "without a byte": line[:at] + line[at + 1 :],
        "with a stray byte": line[:at] + bytes([random.choice(b'"\\,}\t\xff ')]) + line[at:],
        "with escapes": line.replace(b'"type":"', b'"\\u0074ype":"').replace(b"/", b"\\/"),
        "with spaces and CR": b" " + line.replace(b'{"', b'{ "', 1) + b"\r",
        "with a repeated key": b'{"data":7,"type":"x",' + line[1:],
        "with fractions": line.replace(b',"time"', b'.0,"time"').replace(b',"step"', b'e0,"step"'),
        "after a blank line": b"\n" + line,
    }
    how = random.choice(list(spellings))
    log.rows[index] = spellings[how]
    return f"spell {_type(row)} {how}"


Mutation = Callable[[Log, Random], str]
WEIGHTS: dict[Mutation, int] = {
    **{drop_row: 8, drop_rows: 3, repeat_row: 6, swap_rows: 7, change_seq: 2, change_reference: 5, change_type: 6},
    **{drop_member: 16, add_member: 12, retype_member: 20, change_value: 14, change_id: 4, change_spelling: 4},
    misstate_replacement: 3,
}


def _type(row: Any) -> str:
    return str(row.get("type")) if isinstance(row, dict) else "a row"


def _row(log: Log, random: Random, first: int = 1) -> int:
    """Picks a type and then a row of it, so that rare types get their share."""
    indexes = range(first, max(first + 1, len(log.rows) - PADDING))
    kind = random.choice(sorted({_type(log.rows[index]) for index in indexes}))
    return random.choice([index for index in indexes if _type(log.rows[index]) == kind or random.random() < 0.02])


def _object_row(log: Log, random: Random, first: int = 1) -> Row:
    row = log.rows[_row(log, random, first)]
    return row if isinstance(row, dict) and row else log.rows[-1]


def _places(value: Any, name: str) -> Iterator[Place]:
    keys: list[Any] = []
    if isinstance(value, dict):
        keys = list(value)
    elif isinstance(value, list):
        is_pieces = value and not isinstance(value[0], dict)
        keys = list(range(min(len(value), 2) if is_pieces else len(value)))
    for key in keys:
        yield value, key, f"{name}.{key}"
        yield from _places(value[key], f"{name}.{key}")


def _member(log: Log, random: Random, fits: Callable[[Any], bool] = lambda _: True) -> Place:
    # Messages have far more members than other rows, so of two rows take the larger more often.
    rows = sorted((_object_row(log, random, first=0) for _ in range(2)), key=lambda row: len(repr(row)))
    row = rows[random.random() < 0.75]
    places = [place for place in _places(row, f"{_type(row)} ") if fits(place[0][place[1]])]
    inner = [place for place in places if place[0] is not row]
    return random.choice(inner if inner and random.random() < 0.7 else places or list(_places(row, "")))


def _maybe_renumber(log: Log, random: Random) -> str:
    if random.random() < 0.15:
        return ""
    logs.renumber(log)
    return ", renumbered"
