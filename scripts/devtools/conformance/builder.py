"""Writes valid rows of any format, for the event types that recorded sessions lack."""

import copy
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..dsh.recordings import CWD
from .logs import Log, Row

ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
TOOL = {"name": "bash", "description": "Runs a command.", "parameters": {"type": "object"}}


def text(words: str) -> Row:
    return {"type": "text", "text": words}


class Builder:
    def __init__(self, log_format: int) -> None:
        self.format = log_format
        self.header: Row = {"type": "session", "version": log_format, "id": "built", "createdAt": 1000, "cwd": CWD}
        self.header |= {"isSeeded": False} if log_format >= 2 else {}
        self.header["delegationDepth"] = 0
        self.log = Log(log_format, "built", [self.header])
        self.seq = 0
        self.turn_number = 0
        self.step_number = 0
        #: The seqs of the messages that the model sees, without the system prompt.
        self.surface: list[int] = []
        self.prompt_seq = self.header_seq = self.system_seq = -1
        self._ids = itertools.count(1)

    def id(self, kind: str) -> str:
        return f"{kind}-{next(self._ids)}"

    def add(self, kind: str, data: Row, **envelope: Any) -> int:
        row = {"type": kind, "seq": self.seq, "time": 1000 + self.seq, "data": data, **envelope}
        self.log.rows.append(copy.deepcopy(row))
        self.seq += 1
        return self.seq - 1

    def append(self, kind: str, data: Row, **envelope: Any) -> int:
        self.surface.append(self.add(kind, data, **envelope, surfaceOp="append"))
        return self.surface[-1]

    def replacing(self, span: list[int]) -> Row:
        start, end = ("start", "end") if self.format < 3 else ("startSeq", "endSeq")
        return {"surfaceOp": {"op": "replace", start: span[0], end: span[-1]}, "sourceEventSeqs": list(span)}

    def at(self, **members: Any) -> Row:
        return {"turn": self.turn_number, "step": self.step_number, **members}

    def plugin(self, name: str, kind: str | None = None, **members: Any) -> Row:
        source = {"kind": "plugin", "plugin": name} if self.format < 4 else {"kind": kind or name}
        return source | members

    def message(self, content: list[Row], source: Row | None = None, role: str = "user") -> Row:
        return {"id": self.id("message"), "role": role, "content": content, "source": source or {"kind": "user"}}

    def splice(self, target: str, start: int, inserted: list[Row], **members: Any) -> None:
        self.add("agent/inbox/spliced", {"target": target, "start": start, "inserted": inserted, **members})

    def open_turn(self) -> None:
        prompt = self.message([text("Please go on.")])
        self.turn_number, self.step_number = self.turn_number + 1, 0
        self.splice("next-turn", 0, [prompt])
        self.add("turn/start", {"turn": self.turn_number})
        self.splice("next-turn", 0, [], removedCount=1)
        self.open_step()
        if self.format >= 3 and self.system_seq < 0:
            self.system_seq = self.add("system/message", self.system_prompt("Be brief."), surfaceOp="append")
        self.prompt_seq = self.append("user/message", prompt)
        if self.header_seq < 0:
            self.request_header("initial", "Be brief.")
            self.add("request/context", {**ROUTE, "contextWindow": 100_000})

    def close_turn(self, reason: Row | None = None) -> None:
        self.add("step/end", self.at())
        self.add("turn/end", {"turn": self.turn_number, "reason": reason or {"kind": "completed"}})

    @contextmanager
    def turn(self, reason: Row | None = None) -> Iterator[None]:
        """Opens a turn and its first step. Closes the last step and the turn."""
        self.open_turn()
        yield
        self.close_turn(reason)

    def open_step(self) -> None:
        self.step_number += 1
        self.add("step/start", self.at())

    def next_step(self) -> None:
        self.add("step/end", self.at())
        self.open_step()

    def system_prompt(self, words: str) -> Row:
        source = self.plugin("@deepseek-ai/dsh-system-prompt", "system-prompt")
        return self.at(message=self.message([text(words)], source, "system"))

    def request_header(self, reason: str, system: str, **members: Any) -> None:
        config = {**ROUTE, "maxTokens": 1000, "temperature": 0.5, "stop": ["END"]}
        header = {"config": config, "adapterDefaults": {"maxTokens": True}, "tools": [TOOL]}
        header |= {"system": system} if self.format < 3 else {}
        self.header_seq = self.add("request/header", {"header": header, "reason": reason, **members})

    def stream(self, blocks: list[Row], ending: list[Row], is_whole: bool = True) -> Row:
        """Streams the blocks. Returns the members by which a reply or an attempt holds the stream."""
        records: list[Row] = []
        for index, block in enumerate(blocks):
            records.append({"type": "block-start", "index": index, "blockType": block["type"]})
            whole = block.get("text") or block["arguments"]
            run = {"type": f"{block['type']}-chunks", "index": index, "dt": [0, 0]}
            pieces = [whole[:1], whole[1:3], whole[3:-1]]
            if block["type"] == "tool-call":
                call = {"id": block["id"], "name": block["name"]}
                records.append(run | call | {"args": pieces})
                records.append({"type": "tool-call-delta", "index": index, **call, "argumentsDelta": whole[-1]})
            else:
                records.append(run | {"texts": pieces})
                records.append({"type": f"{block['type']}-delta", "index": index, "text": whole[-1]})
            records += [{"type": "block-end", "index": index, "block": block}] if is_whole else []
        records += ending
        if self.format >= 2:
            timed = (r | {"time0": 5} if "dt" in r else {"type": "chunk", "time": 5, "chunk": r} for r in records)
            return {"stream": list(timed)}
        first = self.seq
        for record in records:
            if "dt" in record:
                kind = record.pop("type")
                self.log.rows.append({"type": kind, "seq0": self.seq, "time0": 5, "data": self.at(**record)})
                self.seq += 3
            else:
                self.add("assistant/chunk", self.at(chunk=record))
        return {"sourceEventSeqs": [[first, self.seq - 1]]}

    def reply(self, blocks: list[Row], finish: Row | None = None, is_whole: bool = True, **members: Any) -> None:
        usage = {"inputTokens": 90, "outputTokens": 7, "cacheReadTokens": 30}
        finish = {"type": "finish", "reason": {"kind": "stop"}} | (finish or {})
        held = self.stream(blocks, [{"type": "usage", "usage": usage}, finish], is_whole)
        source: Row = {"kind": "model", **ROUTE}
        source |= {"replayState": finish["replayState"]} if "replayState" in finish else {}
        if members.get("interrupted") or finish["reason"]["kind"] == "max-tokens":
            blocks = [block for block in blocks if block["type"] != "tool-call"]
        data = self.at(message=self.message(blocks, source, "assistant"), usage=usage, **members)
        if self.format >= 2:
            self.append("assistant/message", data | held)
        else:
            self.append("assistant/message", data, **held)

    def announce(self, count: int = 1) -> list[Row]:
        calls = [
            {"type": "tool-call", "id": self.id("call"), "name": "bash", "arguments": '{"a":1}'} for _ in range(count)
        ]
        self.reply([{"type": "reasoning", "text": "Let me look."}, *calls])
        return calls

    def start(self, call: Row) -> int:
        return self.add("tool/call", self.at(callId=call["id"], name=call["name"], arguments=call["arguments"]))

    def result(self, call: Row, content: list[Row], **members: Any) -> Row:
        """The `data` of a tool/result."""
        result = {"toolCallId": call["id"], "content": content, "isError": "error" in members}
        source = {"kind": "tool", "callId": call["id"]}
        if self.format < 4:
            return self.at(message=self.message([{"type": "tool-result", **result}], source), **members)
        return self.at(message=self.message(content, source, "tool") | result, **members)

    def mark_inherited(self) -> None:
        """Makes the rows so far a parent's."""
        self.header["parentSession"] = "elder"
        for row in self.log.rows[1:]:
            if "throughSeq" in row["data"]:
                row["data"]["sessionId"] = "elder"
        self.header |= {"seedLength": self.seq} if self.format < 2 else {"isSeeded": True}
        self.add("session/end-seed", {} if self.format < 2 else {"inherited": True})
