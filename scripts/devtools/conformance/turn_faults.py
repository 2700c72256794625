"""Changes after which a log may still open, but its next turn may fail. Each returns a description."""

import copy
from collections.abc import Iterator
from random import Random
from typing import Any

from . import logs
from .builder import text
from .logs import Log, Row
from .seeds import PADDING

UNSENDABLE: list[Any] = [
    *("a bare string", 7, [text("Nested.")], {"text": "Untyped."}, {"type": "text", "text": 7}, {"type": "text"}),
    *({"type": "output_text", "text": "Other."}, {"type": "image", "data": "QUJD"}, {"type": "json", "json": {"a": 1}}),
]
NOT_JSON = ('{"a": "cut', "", "a=1", "{'a': 1}", '{"a":1}{"a":1}', '{"a":"\\ud83c"}', '{"a":"\ud83c')
REFUSED = {"kind": "error", "error": {"message": "Bad request", "code": "INVALID_REQUEST", "status": 400}}


def add_unsendable_block(log: Log, random: Random) -> str:
    row = random.choice(_messages(log))
    block = copy.deepcopy(random.choice(UNSENDABLE))
    (content := _content(row)).insert(random.randint(0, len(content)), block)
    _detach_stream(log, row)
    return f"put {block!r:.40} in {row['type']}"


def cut_a_pair(log: Log, random: Random) -> str:
    row = random.choice(_messages(log))
    half = random.choice(("\ud83c", "\udf50", "\udf50\ud83c"))
    for block in _content(row)[-1:]:
        if "text" in block:
            _change_block(log, row, block, text=block["text"] + half)
    return f"end the text of {row['type']} with {half!a}"


def break_arguments(log: Log, random: Random) -> str:
    calls = [(row, block) for row in _messages(log) for block in _content(row) if block["type"] == "tool-call"]
    if not calls:
        return cut_a_pair(log, random)
    row, block = random.choice(calls)
    _change_block(log, row, block, arguments=random.choice(NOT_JSON))
    for call in log.rows:
        if call["type"] == "tool/call" and call["data"]["callId"] == block["id"]:
            call["data"]["arguments"] = block["arguments"]
    return f"set the arguments of a call to {block['arguments']!a}"


def empty_content(log: Log, random: Random) -> str:
    row = random.choice(_messages(log))
    if row["type"] != "assistant/message":
        _content(row)[:] = random.choice(([], [text("")]))
    elif (block := _content(row)[0] if _content(row) else {}).get("type") == "reasoning":
        _change_block(log, row, block, text="")
    else:
        _content(row).insert(0, {"type": "reasoning", "text": ""})
        _detach_stream(log, row)
    return f"empty the content of {row['type']}"


def fold_messages(log: Log, random: Random) -> str:
    """Any span, so also one that parts a call from its result."""
    surface = [row["seq"] for row in logs.surface(log) if row["type"] != "system/message"]
    first = random.randrange(len(surface))
    span = surface[first : first + random.choice((1, 1, 2, 3))]
    message = {"id": f"fold-{len(log.rows)}", "role": "user", "content": [text("Folded.")], "source": {"kind": "user"}}
    start, end = ("start", "end") if log.format < 3 else ("startSeq", "endSeq")
    replacing = {"sourceEventSeqs": span, "surfaceOp": {"op": "replace", start: span[0], end: span[-1]}}
    log.rows[-PADDING] |= {"type": "user/message", "data": message, **replacing}
    return f"fold {len(span)} of {len(surface)} messages from number {first + 1}"


def drop_system_messages(log: Log, random: Random) -> str:
    if log.format < 3:
        return fold_messages(log, random)
    log.rows[:] = [row for row in log.rows if row["type"] != "system/message"]
    logs.renumber(log)
    return "drop the system messages"


def updates(log: Log) -> list[Row]:
    """The system messages on the surface that follow the first."""
    return [row for row in logs.surface(log) if row["type"] == "system/message"][1:]


def strand_update(log: Log, random: Random) -> str:
    update = random.choice(updates(log))
    prompt = log.rows[log.rows.index(update) + 1]
    fault = random.choice(("blank its prompt", "drop its prompt", "take its text", "make its text reasoning"))
    if fault == "blank its prompt":
        _content(prompt).clear()
    elif fault == "drop its prompt":
        log.rows.remove(prompt)
        logs.renumber(log)
    else:
        _content(update)[0] |= {"text": ""} if fault == "take its text" else {"type": "reasoning"}
    return f"after an update, {fault}"


def fail_last_turn(log: Log) -> str:
    next(row for row in reversed(log.rows) if row["type"] == "turn/end")["data"]["reason"] = copy.deepcopy(REFUSED)
    return "fail the last turn"


FAULTS = (add_unsendable_block, cut_a_pair, break_arguments, empty_content, fold_messages, drop_system_messages)


def _messages(log: Log) -> list[Row]:
    return [row for row in log.rows if row["type"] in ("user/message", "assistant/message", "tool/result")]


def _content(row: Row) -> list[Any]:
    content: list[Any] = row["data"].get("message", row["data"])["content"]
    return content[0]["content"] if content and content[0]["type"] == "tool-result" else content


def _change_block(log: Log, row: Row, block: Row, **members: Any) -> None:
    """In a reply and its stream alike, as if the model had sent it so."""
    copies = [chunk["block"] for chunk in _chunks(log, row) if chunk.get("block") == block]
    for each in (block, *copies):
        each.update(members)
    if not copies:
        _detach_stream(log, row)


def _chunks(log: Log, reply: Row) -> Iterator[Row]:
    place = [reply["data"].get(key) for key in ("turn", "step")]
    rows = (row["data"] for row in log.rows if row["type"] == "assistant/chunk")
    records = [*reply["data"].get("stream", []), *(data for data in rows if [data["turn"], data["step"]] == place)]
    return (record["chunk"] for record in records if "chunk" in record and reply["type"] == "assistant/message")


def _detach_stream(log: Log, row: Row) -> None:
    if row["type"] == "assistant/message" and log.format < 2:
        row["sourceEventSeqs"] = []
    elif row["type"] == "assistant/message":
        row["data"]["stream"] = []
