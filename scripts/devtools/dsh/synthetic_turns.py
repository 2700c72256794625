"""Invent further turns for a recorded log, in the rows and batches the harness writes.

A batch is the rows of one append, and so of one zstd frame.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from .filler import Filler
from .mock_model import pieces

Row = dict[str, Any]
Batch = list[Row]

MODEL = "deepseek-v4-flash"
#: The harness appends about every 200 ms; at 60 tokens a second that is 12 tokens.
TOKENS_PER_APPEND = 12
TOKEN_GAPS_MS = range(8, 27)


class Turns(ABC):
    def __init__(self, filler: Filler, last: Row) -> None:
        """`last` is the `turn/end` row to continue from."""
        self._filler = filler
        self._random = filler.random
        self._seq: int = last["seq"] + 1
        self._time: int = last["time"]
        self._turn: int = last["data"]["turn"]
        self._step = 0
        self._context_tokens = 9000

    def turn(self) -> Iterator[Batch]:
        self._turn += 1
        self._time += self._filler.size(30_000, 1, 600_000)
        content = [{"type": "text", "text": self._filler.prose(self._filler.size(120, 1, 4000))}]
        prompt = {"content": content, "source": {"kind": "user"}, "role": "user", "id": self._filler.uuid()}
        inbox = {"target": "next-turn", "start": 0}
        yield [
            self._event("agent/inbox/spliced", {**inbox, "inserted": [prompt]}),
            self._event("turn/start", {"turn": self._turn}),
            self._event("agent/inbox/spliced", {**inbox, "removedCount": 1, "inserted": []}),
        ]
        steps = self._filler.size(4, 0.8, 30)
        for step in range(1, steps + 1):
            self._step = step
            opening = [self._event("step/start", self._at())]
            if step == 1:
                opening.append(self._event("user/message", prompt, surfaceOp="append"))
            yield opening
            yield from self._tool_step() if step < steps else self._closing_step()

    def _tool_step(self) -> Iterator[Batch]:
        name = self._filler.name()
        arguments = json.dumps({"description": f"Inspect {name}", "command": f"./inspect src/{name}.rs"})
        call_id = f"call_{self._random.getrandbits(96):024x}"
        block = {"type": "tool-call", "id": call_id, "name": "bash", "arguments": arguments}
        *streamed, last = self._reply(block, "tool-calls")
        call = self._event("tool/call", self._at(callId=call_id, name="bash", arguments=arguments))
        yield from (*streamed, [*last, call])

        self._time += self._filler.size(200, 1.5, 60_000)
        output = self._filler.listing(self._filler.size(1500, 1.3, 50_000))
        self._context_tokens += len(output) // 4
        message = self._tool_message(call_id, [{"type": "text", "text": output}])
        result = self._event(
            "tool/result", self._at(message=message), sourceEventSeqs=[call["seq"]], surfaceOp="append"
        )
        yield [result, self._event("step/end", self._at())]

    def _closing_step(self) -> Iterator[Batch]:
        block = {"type": "text", "text": self._filler.prose(self._filler.size(600, 0.8, 8000))}
        *streamed, last = self._reply(block, "stop")
        last.append(self._event("step/end", self._at()))
        last.append(self._event("turn/end", {"turn": self._turn, "reason": {"kind": "completed"}}))
        yield from (*streamed, last)

    def _reply(self, block: Row, finish: str) -> list[Batch]:
        reasoning = {"type": "reasoning", "text": self._filler.prose(self._filler.size(500, 1.1, 20_000))}
        blocks = [reasoning, block]
        tokens = [pieces(b.get("text") or b["arguments"]) for b in blocks]
        output = sum(map(len, tokens))
        self._context_tokens = (self._context_tokens + output) % 500_000
        usage = {
            "inputTokens": self._context_tokens,
            "outputTokens": output,
            "totalTokens": self._context_tokens + output,
        }
        source = {"kind": "model", "provider": "deepseek-official", "model": MODEL}
        message = {"role": "assistant", "content": blocks, "source": source, "id": self._filler.uuid()}
        ending = [{"type": "usage", "usage": usage}, {"type": "finish", "reason": {"kind": finish}}]
        return self._stream(self._at(message=message, usage=usage), tokens, ending)

    @abstractmethod
    def _stream(self, data: Row, tokens: list[list[str]], ending: list[Row]) -> list[Batch]:
        """The batches of one model reply, ending in the `assistant/message` that holds `data`."""

    @abstractmethod
    def _tool_message(self, call_id: str, content: list[Row]) -> Row: ...

    def _run(self, index: int, block: Row, tokens: list[str]) -> tuple[str, int, Row]:
        """Consecutive tokens of one block in packed form: row type, first time, fields."""
        gaps = self._random.choices(TOKEN_GAPS_MS, k=len(tokens))
        first = self._time + gaps[0]
        self._time += sum(gaps)
        is_call = block["type"] == "tool-call"
        payload = {"id": block["id"], "name": block["name"], "args": tokens} if is_call else {"texts": tokens}
        return f"{block['type']}-chunks", first, {"index": index, "dt": gaps[1:], **payload}

    def _event(self, kind: str, data: Row, **envelope: Any) -> Row:
        self._seq += 1
        self._time += self._random.getrandbits(2)
        return {"type": kind, "seq": self._seq - 1, "time": self._time, "data": data, **envelope}

    def _at(self, **fields: Any) -> Row:
        return {"turn": self._turn, "step": self._step, **fields}


class V0Turns(Turns):
    """Format 0: every token is an event, appended while the model is still talking."""

    def _stream(self, data: Row, tokens: list[list[str]], ending: list[Row]) -> list[Batch]:
        first_seq = self._seq
        blocks = data["message"]["content"]
        batches: list[Batch] = [[]]
        for index, (block, rest) in enumerate(zip(blocks, tokens, strict=True)):
            batches[-1].append(self._chunk({"type": "block-start", "index": index, "blockType": block["type"]}))
            while rest:
                # Never leave a run of under three tokens, which the harness would not pack.
                count = TOKENS_PER_APPEND if len(rest) >= TOKENS_PER_APPEND + 3 else len(rest)
                kind, time, fields = self._run(index, block, rest[:count])
                batches[-1].append({"type": kind, "seq0": self._seq, "time0": time, "data": self._at(**fields)})
                self._seq += count
                if rest := rest[count:]:
                    batches.append([])
        closing = [{"type": "block-end", "index": index, "block": block} for index, block in enumerate(blocks)]
        batches[-1] += [self._chunk(chunk) for chunk in closing + ending]
        sources = [[first_seq, self._seq - 1]]
        batches[-1].append(self._event("assistant/message", data, sourceEventSeqs=sources, surfaceOp="append"))
        return batches

    def _tool_message(self, call_id: str, content: list[Row]) -> Row:
        result = {"type": "tool-result", "toolCallId": call_id, "content": content, "isError": False}
        return {
            "source": {"kind": "tool", "callId": call_id},
            "content": [result],
            "role": "user",
            "id": self._filler.uuid(),
        }

    def _chunk(self, chunk: Row) -> Row:
        return self._event("assistant/chunk", self._at(chunk=chunk))


class V4Turns(Turns):
    """Format 4: the tokens travel inside the finished message."""

    def _stream(self, data: Row, tokens: list[list[str]], ending: list[Row]) -> list[Batch]:
        stream = []
        for index, (block, run) in enumerate(zip(data["message"]["content"], tokens, strict=True)):
            stream.append(self._chunk({"type": "block-start", "index": index, "blockType": block["type"]}))
            kind, time, fields = self._run(index, block, run)
            stream.append({"type": kind, "time0": time, **fields})
            stream.append(self._chunk({"type": "block-end", "index": index, "block": block}))
        stream += [self._chunk(chunk) for chunk in ending]
        return [[self._event("assistant/message", {**data, "stream": stream}, surfaceOp="append")]]

    def _tool_message(self, call_id: str, content: list[Row]) -> Row:
        head = {"role": "tool", "source": {"kind": "tool", "callId": call_id}, "toolCallId": call_id}
        return {**head, "content": content, "isError": False, "id": self._filler.uuid()}

    def _chunk(self, chunk: Row) -> Row:
        return {"type": "chunk", "time": self._time, "chunk": chunk}
