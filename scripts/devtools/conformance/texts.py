"""The texts that rows and requests hold."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

MESSAGE_TYPES = ("user/message", "assistant/message", "tool/result")


def said(rows: Iterable[Any]) -> Counter[str]:
    """How many messages hold each text."""
    messages = (row.get("data") for row in rows if isinstance(row, dict) and row.get("type") in MESSAGE_TYPES)
    contents = (data.get("message", data) for data in messages if isinstance(data, dict))
    return Counter(text for holder in contents if isinstance(holder, dict) for text in set(_in_content(holder)))


def _in_content(holder: dict[str, Any]) -> Iterator[str]:
    blocks = holder.get("content")
    for block in blocks if isinstance(blocks, list) else []:
        if isinstance(block, dict):
            yield from (text for text in map(block.get, ("text", "arguments")) if isinstance(text, str) and text)
            yield from _in_content(block)


def strings(value: Any) -> Iterator[str]:
    """Also those inside a string that holds JSON."""
    if isinstance(value, str):
        yield value
        if value.startswith(("{", "[")):
            with suppress(ValueError):
                yield from strings(json.loads(value))
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings(member)
