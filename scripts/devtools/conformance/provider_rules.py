"""Draws what a provider refuses, and a turn that runs into it. sessionfs has a rule for none of these."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..dsh.mock_model import Json, Reply, ToolCall

#: Errors that give no hint of their cause.
VAGUE = ("Bad Request", "Provider returned error", "The request was rejected.", "invalid parameter", "错误的请求")
ABOUT_SIZE = ("Input token exceed the limit", "prompt is too long", "Request body too large", "too many tokens")
ABOUT_CONTENT = ("Content Exists Risk", "The input was flagged by moderation.", "Input may be inappropriate.")


@dataclass(frozen=True)
class Block:
    """A part of a request, in the same form whichever protocol the release speaks."""

    #: The position of its message.
    message: int
    #: One of prompt, reply, reasoning, call and result.
    kind: str
    text: str
    id: str = ""


@dataclass(frozen=True)
class Turn:
    prompt: str
    replies: tuple[Reply, ...]


@dataclass(frozen=True)
class Rule:
    name: str
    #: It is given the blocks and the size of a request, and the size of the last request that was answered.
    refuses: Callable[[list[Block], int, int], bool]
    #: Makes an ordinary turn with one call into one that the rule objects to.
    spoil: Callable[[Turn], Turn]
    #: These errors point at the cause. A provider may give a vague one all the same.
    errors: tuple[str, ...] = field(default=VAGUE)
    #: The rule may also begin to hold after the provider has accepted the turn, as when a gateway is changed.
    may_come_late: bool = True


def blocks_of(request: Json) -> list[Block]:
    found = []
    for position, message in enumerate(request["messages"]):
        speech = {"user": "prompt", "assistant": "reply", "tool": "result"}.get(message["role"], "system")
        content = message.get("content") or []
        if isinstance(content, str):
            found.append(Block(position, speech, content, message.get("tool_call_id", "")))
            content = []
        if message.get("reasoning_content"):
            found.append(Block(position, "reasoning", message["reasoning_content"]))
        for call in message.get("tool_calls", []):
            found.append(Block(position, "call", json.dumps(call["function"]), call["id"]))
        for block in content:
            if block["type"] == "thinking":
                found.append(Block(position, "reasoning", block["thinking"]))
            elif block["type"] == "tool_use":
                found.append(Block(position, "call", json.dumps([block["name"], block["input"]]), block["id"]))
            elif block["type"] == "tool_result":
                text = "".join(part.get("text", "") for part in block["content"])
                found.append(Block(position, "result", text, block["tool_use_id"]))
            else:
                found.append(Block(position, speech, block.get("text", "")))
    return found


def bash(call_id: str, command: str) -> ToolCall:
    return ToolCall(call_id, "bash", {"description": "Run a command", "command": command})


def _first_reply(change: Callable[[Reply], Reply]) -> Callable[[Turn], Turn]:
    return lambda turn: replace(turn, replies=(change(turn.replies[0]), *turn.replies[1:]))


def _last_reply(change: Callable[[Reply], Reply]) -> Callable[[Turn], Turn]:
    return lambda turn: replace(turn, replies=(*turn.replies[:-1], change(turn.replies[-1])))


def _call_id(change: Callable[[str], str]) -> Callable[[Turn], Turn]:
    return _first_reply(lambda reply: replace(reply, calls=(replace(reply.calls[0], id=change(reply.calls[0].id)),)))


def _command(added: str) -> Callable[[Turn], Turn]:
    def change(reply: Reply) -> Reply:
        call = reply.calls[0]
        return replace(reply, calls=(bash(call.id, f"{call.arguments['command']}; {added}"),))

    return _first_reply(change)


def _prompt(added: str) -> Callable[[Turn], Turn]:
    return lambda turn: replace(turn, prompt=f"{turn.prompt} {added}")


def _any_block(test: Callable[[Block], bool]) -> Callable[[list[Block], int, int], bool]:
    return lambda blocks, _size, _answered: any(map(test, blocks))


def _any_message(test: Callable[[list[str]], bool]) -> Callable[[list[Block], int, int], bool]:
    """`test` is given the kinds of a message's blocks."""
    return lambda blocks, _size, _answered: any(
        test([block.kind for block in blocks if block.message == message]) for message in {it.message for it in blocks}
    )


def draw(chance: random.Random) -> Rule:
    longest_id, mark = chance.randint(24, 80), chance.choice("|:.#")
    longest, word = chance.randint(3_000, 30_000), "".join(chance.choices("bcdfghjkmpqvwxz", k=9))
    bulk = "The crates were counted again. " * (longest // 25)
    # A command that prints the word does not spell it.
    prints_word = _command(f"echo {word[::-1]} | rev")
    with_word = {
        "prompt": _prompt(word),
        "reply": _last_reply(lambda reply: replace(reply, text=f"{reply.text} {word}")),
        "reasoning": _first_reply(lambda reply: replace(reply, reasoning=f"{reply.reasoning} {word}")),
        "call": _command(f": {word}"),
        "result": prints_word,
    }
    with_bulk = {
        "prompt": _prompt(bulk),
        "reply": _last_reply(lambda reply: replace(reply, text=f"{reply.text} {bulk}")),
        "result": _command(f"yes The crates were counted again. | head -n {longest // 25}"),
    }
    place, large = chance.choice(sorted(with_word)), chance.choice(sorted(with_bulk))
    share = chance.uniform(0.75, 1)
    rules = [
        Rule("long id", _any_block(lambda it: len(it.id) > longest_id), _call_id(lambda old: old + "0" * longest_id)),
        Rule("mark in an id", _any_block(lambda it: mark in it.id), _call_id(lambda old: f"{old}{mark}1")),
        Rule(
            "call without reasoning",
            _any_message(lambda kinds: "call" in kinds and "reasoning" not in kinds),
            _first_reply(lambda reply: replace(reply, reasoning="")),
        ),
        Rule(
            "text beside a call",
            _any_message(lambda kinds: "call" in kinds and "reply" in kinds),
            _first_reply(lambda reply: replace(reply, text="Let me look.")),
        ),
        Rule(
            "parallel calls",
            _any_message(lambda kinds: kinds.count("call") > 1),
            _first_reply(lambda reply: replace(reply, calls=(*reply.calls, bash(reply.calls[0].id + "b", "true")))),
        ),
        Rule(
            "long reasoning",
            _any_block(lambda it: it.kind == "reasoning" and len(it.text) > longest),
            _first_reply(lambda reply: replace(reply, reasoning=bulk)),
        ),
        Rule("control character", _any_block(lambda it: "\x01" in it.text), _prompt("\x01")),
        Rule(
            "word in one kind of block",
            _any_block(lambda it: it.kind == place and word in it.text),
            with_word[place],
            may_come_late=place != "prompt",
        ),
        # If a filter begins to refuse words that it has accepted, nothing in the log says which turn has them.
        Rule("word anywhere", _any_block(lambda it: word in it.text), with_word[place], ABOUT_CONTENT, False),
        Rule(
            "large block",
            _any_block(lambda it: it.kind != "system" and len(it.text) > longest),
            with_bulk[large],
            ABOUT_SIZE,
            may_come_late=False,
        ),
        Rule(
            "large request",
            lambda _blocks, size, answered: size > answered + longest * share,
            with_bulk[large],
            ABOUT_SIZE,
            may_come_late=False,
        ),
    ]
    return chance.choice(rules)
