"""Prints a log in the given format whose five turns lean on each other. Turn N says "the question number N"."""

import json
import sys
from typing import Any

Json = dict[str, Any]

FORMAT = int(sys.argv[1])
rows: list[Json] = []
IMAGE = {"attachmentId": "sha256:" + "ab" * 32, "mediaType": "image/png", "bytes": 9, "width": 1, "height": 1}
OUTPUT = [f"line {number} of the output 🌍" for number in range(2000)]
MODEL = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}


def add(kind: str, data: Json, **envelope: Any) -> int:
    rows.append({"type": kind, "seq": len(rows), "time": 1700000000000 + len(rows), "data": data, **envelope})
    return len(rows) - 1


def text(words: str) -> list[Json]:
    return [{"type": "text", "text": words}]


def plugin(name: str, kind: str, **more: str) -> Json:
    return ({"kind": kind} if FORMAT == 4 else {"kind": "plugin", "plugin": name}) | more


def replacing(seqs: list[int]) -> Json:
    start, end = ("startSeq", "endSeq") if FORMAT >= 3 else ("start", "end")
    return {"surfaceOp": {"op": "replace", start: seqs[0], end: seqs[-1]}, "sourceEventSeqs": seqs}


def prompt(turn: int) -> Json:
    content = text(f"the question number {turn}" + (" pasted" * 9000 + "." if turn == 2 else "."))
    content += [{"type": "image", "attachment": IMAGE | {"name": "barn.png"}}] if turn == 5 and FORMAT == 4 else []
    return {"id": f"prompt-{turn}", "role": "user", "content": content, "source": {"kind": "user"}}


def queue(start: int, messages: list[Json], **more: int) -> None:
    add("agent/inbox/spliced", {"target": "next-turn", "start": start, "inserted": messages, **more})


def system(turn: int, words: str, **envelope: Any) -> int:
    source = plugin("@deepseek-ai/dsh-system-prompt", "system-prompt")
    message = {"id": f"system-{turn}", "role": "system", "content": text(words), "source": source}
    return add("system/message", {"turn": turn, "step": 1, "message": message}, **envelope)


def reply(turn: int, step: int, content: list[Json]) -> int:
    message = {
        "id": f"reply-{turn}-{step}",
        "role": "assistant",
        "content": content,
        "source": {"kind": "model"} | MODEL,
    }
    data = {"turn": turn, "step": step, "message": message} | ({"stream": []} if FORMAT else {})
    return add("assistant/message", data, surfaceOp="append")


def result(content: list[Json]) -> Json:
    answer = {"toolCallId": "call", "content": content, "isError": False}
    body = {"role": "tool"} | answer if FORMAT == 4 else {"role": "user", "content": [{"type": "tool-result"} | answer]}
    message = {"id": "result", "source": {"kind": "tool", "callId": "call"}} | body
    return {"turn": 1, "step": 1, "message": message, "meta": {"lines": [{"text": line} for line in OUTPUT]}}


def goal(operation: str, revision: int, rounds: int, phase: str) -> None:
    state = {"id": "goal", "revision": revision, "objective": "Finish", "phase": phase, "maxGoalRounds": 9}
    change = {"kind": "goal/change", "version": 1, "operation": operation, "goal": state}
    add("goal/change", change | {"roundsStarted": rounds, "createdAt": 1, "updatedAt": revision})


def begin(turn: int) -> None:
    add("turn/start", {"turn": turn})
    queue(0, [], removedCount=1)
    add("step/start", {"turn": turn, "step": 1})


def ask(turn: int) -> int:
    return add("user/message", prompt(turn), surfaceOp="append")


def end(turn: int, step: int = 1) -> int:
    seq = reply(turn, step, text(f"the answer number {turn}."))
    add("step/end", {"turn": turn, "step": step})
    add("turn/end", {"turn": turn, "reason": {"kind": "completed"}})
    return seq


def goal_round(number: int) -> None:
    source = {"kind": "goal", "goalId": "goal", "revision": 1, "round": number}
    message = {"id": f"round-{number}", "role": "user", "content": text("Go on."), "source": source}
    add("user/message", message, surfaceOp="append")


add("sandbox/mode", {"mode": "danger-full-access"})
queue(0, [prompt(1)])
begin(1)
head = system(1, "Be brief.", surfaceOp="append") if FORMAT else None
early = [ask(1)]
header = {"config": MODEL} | ({} if FORMAT else {"system": "Be brief."})
add("request/header", {"header": header, "reason": "initial"})
add(
    "session/title",
    {"title": "Quince harvest", "messageSeqs": early[:], "source": {"kind": "provider", "provider": "p"}},
)
# The next two prompts are typed while this turn runs.
queue(0, [prompt(2)])
queue(1, [prompt(3)])
early.append(reply(1, 1, [{"type": "tool-call", "id": "call", "name": "read", "arguments": "{}"}]))
call = add("tool/call", {"turn": 1, "step": 1, "callId": "call", "name": "read", "arguments": "{}"})
whole = add("tool/result", result(text("\n".join(OUTPUT))), surfaceOp="append", sourceEventSeqs=[call])
add("step/end", {"turn": 1, "step": 1})
add("step/start", {"turn": 1, "step": 2})
answer = end(1, 2)

begin(2)
second = ask(2)
add(
    "compaction/prune",
    {"shadowedRange": {"start": whole, "end": whole}, "shadowedSeqs": [whole], "shadowedTokenCount": 13000},
)
early += [add("tool/result", result(text("the output was pruned")), **replacing([whole])), answer, second]
add("command/run", {"commandId": "command", "name": "goal", "source": {"kind": "user"}})
goal("create", 1, 0, "active")
end(2)
add("sandbox/mode", {"mode": "read-only"})

begin(3)
add("command/done", {"commandId": "command", "kind": "success"})
if FORMAT:
    system(3, "Be very brief.", **replacing([head]))
ask(3)
goal_round(1)
add("compaction/start", {"compactionId": "c", "turn": 3})
span = {"shadowedRange": {"start": early[0], "end": early[-1]}, "shadowedSeqs": early, "shadowedTokenCount": 15000}
add("compaction/summary", {"compactionId": "c", "summary": text("A summary.")} | span | MODEL)
source = plugin("compact", "compact-checkpoint", compactionId="c")
add(
    "user/message",
    {"id": "summary", "role": "user", "content": text("A summary."), "source": source},
    **replacing(early),
)
add("compaction/end", {"compactionId": "c", "turn": 3})
end(3)

queue(0, [prompt(4)])
begin(4)
ask(4)
goal_round(2)
end(4)

queue(0, [prompt(5)])
begin(5)
last = ask(5)
if FORMAT == 4:
    add("image/offload", {"targets": [{"seq": last, "imageIndexes": [0]}]})
goal("complete", 2, 2, "complete")
end(5)

first = {"type": "session", "version": FORMAT, "id": "chat", "createdAt": 1700000000000, "cwd": "/tmp"}
for row in [first | ({"isSeeded": False} if FORMAT else {}) | {"delegationDepth": 0}, *rows]:
    print(json.dumps(row, separators=(",", ":")))
