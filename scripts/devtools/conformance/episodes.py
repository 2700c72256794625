"""Stretches of a valid log that between them hold every known event type."""

from collections.abc import Callable

from ..dsh.recordings import CWD
from .builder import ROUTE, TOOL, Builder, text
from .logs import Row

IMAGE: Row = {
    "type": "image",
    "attachment": {"attachmentId": "a1", "mediaType": "image/png", "bytes": 9, "width": 2, "height": 2},
}
FILE: Row = {"type": "file", "attachment": {"attachmentId": "a2", "name": "notes.txt", "bytes": 4}}
FAILURE = {"message": "Busy.", "code": "RATE_LIMIT", "status": 429, "providerRetryAfterMs": 10}
INSTANT = "2026-01-02T03:04:05.000Z"


def retries(b: Builder) -> None:
    with b.turn():
        retry = b.at(retryId=b.id("retry"))
        for number in (1, 2):
            held = b.stream(
                [text("Half a")], [{"type": "finish", "reason": {"kind": "error", "failure": FAILURE}}], False
            )
            if b.format >= 2:
                b.add("assistant/attempt", b.at(**held))
            policy = {"provider": ROUTE["provider"], "mode": "normal", "policyKey": "k", "maxRetries": 2}
            b.add("llm/retry", retry | policy | {"retry": number, "delayMs": 1.5, "failure": FAILURE})
            b.add("llm/retry-started", retry | {"retry": number})
        b.reply([text("At last.")], {"replayState": {"response": "r", "blocks": [1]}})


def cut_short(b: Builder) -> None:
    call = {"type": "tool-call", "id": b.id("call"), "name": "bash", "arguments": '{"a":'}
    with b.turn({"kind": "aborted", "reason": {"kind": "hook", "reason": "Stop."}}):
        b.reply([text("I was say"), call], is_whole=False, interrupted=True)
    with b.turn({"kind": "max-tokens"}):
        b.reply([text("Too long"), call], {"reason": {"kind": "max-tokens"}}, is_whole=False)
    with b.turn({"kind": "error", "error": FAILURE}):
        pass


def commands(b: Builder) -> None:
    command = {"commandId": b.id("command")}
    b.add("command/run", command | {"name": "plan", "args": "on", "source": {"kind": "user"}})
    source = b.add("plan/mode", {"active": True})
    b.add("command/done", command | {"kind": "success", "text": "On.", "sourceEventSeq": source})
    b.add("model/selection", ROUTE | {"reasoningEffort": "high"})
    b.add("permission/preset", {"preset": "danger-full-access"})
    b.add("sandbox/mode", {"mode": "danger-full-access", "source": "delegation"})
    b.add("approval/policy", {"policy": "never"})
    b.add("agent-preset/selected", {"agentPreset": "code"})


def dispatches(b: Builder) -> None:
    dispatch = "tool/code-dispatch" if b.format < 3 else "tool/ptc-dispatch"
    with b.turn():
        [call] = b.announce()
        started = b.start(call)
        approval = {"id": b.id("approval")}
        b.add("approval/asked", approval | {"toolName": "bash", "callId": call["id"], "reason": "Writes."})
        b.add("approval/decided", approval | {"outcome": "allowed-once"})
        hook = {"turn": b.turn_number, "point": "PreToolUse", "handlerId": "h"}
        b.add("hook/invoked", hook | {"dialect": "codex", "matcher": "bash"})
        b.add("hook/result", hook | {"decision": "allow", "durationMs": 2.5, "exitCode": 0})
        outer = {"rootCallId": call["id"], "parentCallId": call["id"], "subCallId": b.id("sub")}
        outer |= {"name": "read", "arguments": {"path": "a"}}
        inner = outer | {"parentCallId": outer["subCallId"], "subCallId": b.id("sub")}
        for sub in (outer, inner):
            b.add(f"{dispatch}-start", sub)
        for sub in (inner, outer):
            b.add(dispatch, sub | {"isError": False, "content": [text("Read.")]})
        b.append("tool/result", b.result(call, [text("Done.")], meta={"n": 1}), sourceEventSeqs=[started])
        b.add("todo/write", {"todos": [{"content": "Check", "status": "pending"}]})


def pruning(b: Builder) -> None:
    with b.turn():
        first, second = b.announce(2)
        b.start(first), b.start(second)
        b.append("tool/result", b.result(second, [text("No.")], error={"name": "Error", "code": "FAILED"}))
        data = b.result(first, [text("A long output. " * 9)])
        old = b.append("tool/result", data)
        b.next_step()
        span = {"shadowedRange": {"start": old, "end": old}, "shadowedSeqs": [old], "shadowedTokenCount": 30}
        b.add("compaction/prune", span)
        result = data["message"]["content"][0] if b.format < 4 else data["message"]
        result["content"] = [text("Pruned.")]
        b.surface[-1] = b.add("tool/result", data, **b.replacing([old]))
        b.reply([text("Pruned it.")])


def compaction(b: Builder) -> None:
    with b.turn():
        owner = {"compactionId": b.id("compaction"), "sourceCommandId": "compact-1"}
        b.add("compaction/start", owner | {"turn": b.turn_number})
        span = b.surface[:]
        shadowed = {"shadowedRange": {"start": span[0], "end": span[-1]}, "shadowedSeqs": span, "shadowedTokenCount": 9}
        output = {"summary": [text("So far.")], "rawOutput": [text("So far.")], "llmStreamCall": True}
        b.add("compaction/summary", owner | shadowed | output | ROUTE)
        checkpoint = b.message([text("So far.")], b.plugin("compact", "compact-checkpoint", **owner))
        b.surface = [b.add("user/message", checkpoint, **b.replacing(span))]
        b.add("compaction/end", owner | {"turn": b.turn_number})
        b.reply([text("Compacted.")])
    failed = {"compactionId": b.id("compaction"), "turn": None}
    b.add("compaction/start", failed)
    b.add("compaction/end", failed | {"error": "Failed."})
    b.add("compaction/start", {"compactionId": b.id("compaction"), "turn": None})
    b.add("session/end-seed", {})


def rewind(b: Builder) -> None:
    """A plugin takes a turn back."""
    start = len(b.surface)
    with b.turn():
        b.reply([text("Take this back.")])
    marker = b.message([text("Rewound.")], b.plugin("acme-rewind", "plugin:acme-rewind"))
    b.surface[start:] = [b.add("user/message", marker, **b.replacing(b.surface[start:]))]


def titles(b: Builder) -> None:
    with b.turn():
        prompt = b.message([text("Name this.")], b.plugin("dsh-session-title-llm"))
        request = {"titleProvider": "llm", "route": ROUTE, "system": "Name it.", "messages": [prompt], "maxTokens": 9}
        b.add("session/title-llm-request", request | {"messageSeqs": [b.prompt_seq]})
        b.reply([text("Named.")])
    source = {"kind": "provider", "provider": "llm", "model": ROUTE}
    b.add("session/title", {"title": "A name", "messageSeqs": [b.prompt_seq], "source": source})
    b.add("session/title", {"title": "Mine", "messageSeqs": [], "source": {"kind": "user"}})
    version = {"sessionFormatVersion": b.format} if b.format else {}
    b.add("session-log-deepseek/delivery-accepted", {"sessionId": b.log.id, "throughSeq": b.seq - 1, **version})


def sources(b: Builder) -> None:
    goal_id = _create_goal(b)
    counts = {"originalMessages": 3, "retainedMessages": 2, "omittedMessages": 1, "omittedBytes": 0}
    reference = {"sessionId": "s", "label": "", "capturedThroughSeq": None, "compacted": False, **counts}
    change = {"action": "set", "scope": "project", "path": "AGENTS.md"}
    all_sources: list[Row] = [
        b.plugin("acme", form="notice", summary="A note."),
        b.plugin("acme", form="snapshot", sections=[{"name": "n", "text": "t"}]),
        {"kind": "session-reference", "form": "recall", "version": 1}
        | {"references": [reference | {"truncated": True, "inputIndex": 0}]},
        {"kind": "agent-instructions", "form": "instructions", "changes": [change], "baseline": True},
        {"kind": "skill-catalog", "form": "catalog", "entries": [{"name": "pdf", "description": ""}]},
        {"kind": "agent-message", "form": "relay", "senderSessionId": "s"},
        {"kind": "subagent-settled", "form": "notice", "summary": "", "senderSessionId": "s"},
        {"kind": "goal", "goalId": goal_id, "revision": 1, "round": 1},
    ]
    with b.turn():
        messages = [b.message([text("Context.")], source) for source in all_sources]
        b.splice("next-step", 0, messages[:2])
        b.splice("next-step", 2, messages[2:3])
        b.splice("next-step", 1, [], removedCount=1, outcome="canceled")
        b.splice("next-step", 0, [], removedCount=2)
        for message in messages:
            b.append("user/message", message)
    _clear_goal(b, goal_id)


def attachments(b: Builder) -> None:
    with b.turn():
        seq = b.append("user/message", b.message([IMAGE, FILE, IMAGE]))
        if b.format >= 4:
            b.add("image/offload", {"targets": [{"seq": seq, "imageIndexes": [0]}]})
            b.add("image/offload", {"targets": [{"seq": seq, "imageIndexes": [1]}]})
        b.reply([text("I see.")])


def new_prompt(b: Builder) -> None:
    with b.turn():
        if b.format >= 3:
            b.system_seq = b.add("system/message", b.system_prompt("Be bold."), **b.replacing([b.system_seq]))
        b.request_header("series", "Be bold.", startsSeries=True)
        if b.format >= 4:
            changes: list[Row] = [
                {"type": "tool-addition", "toolName": TOOL["name"]},
                {"type": "tool-removal", "toolName": "x"},
            ]
            message = b.message(changes, {"kind": "tools"}, "developer")
            b.append("developer/message", b.at(message=message, headerSeq=b.header_seq))
            b.add("working-directory/change", {"cwd": CWD})
        b.reply([text("Boldly.")])


def bookkeeping(b: Builder) -> None:
    _clear_goal(b, _create_goal(b))
    schedule = {"id": "s1", "kind": "every", "prompt": "Look.", "everySeconds": 300, "scheduledAt": INSTANT}
    b.add("schedule/change", {"version": 1, "operation": "create", "schedule": schedule})
    b.add("schedule/change", {"version": 1, "operation": "dispatch", "id": "s1", "acceptedAt": INSTANT})
    b.add("feedback/record", {"text": "Good."})
    b.add("subagent/model-selection-policy", {"allowedModels": [ROUTE, ROUTE | {"model": "other"}]})
    search = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": [text("Find.")]}]}
    search["tools"] = [{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]
    b.add("web/deepseek-search-llm-request", {"endpoint": "e", "apiVersion": "1", "body": search})
    if b.format >= 2:
        item = {"messageId": "m", "rating": "positive", "version": "1", "createdAt": 1, "updatedAt": 1}
        b.add("feedback/message-put", {"sessionId": b.log.id, "item": item})
        b.add("feedback/message-delete", {"sessionId": b.log.id, "messageId": "m"})
    if b.format >= 3:
        b.add("deliverables/presented", {"files": []})
        b.add("plugin:acme/note", {"anything": [1]}, ignorable=True)
        for mode in ("one-shot", "continuable"):
            child = {"version": 0, "childId": b.id("child"), "childCreatedAt": 5, "mode": mode, "label": "Helper"}
            b.add("subagent/catalog", child)


def teams(b: Builder) -> None:
    team = {"version": 1, "teamId": "t"}
    member = {"id": "m", "name": "", "description": "", "provider": "", "context": "fresh", "phase": "active"}
    b.add("team/member", team | {"member": member})
    task = {"id": "k", "revision": 1, "subject": "", "description": "", "status": "pending"}
    b.add("team/task", team | {"task": task | {"blockedBy": ["j"], "writeScopes": ["src"]}})
    message = {"id": "q", "senderId": "a", "senderName": "", "targetId": "m", "delivery": "quiet"}
    b.add("team/message/queued", team | {"message": message | {"content": [text("Hello.")]}})
    b.add("team/message/delivered", team | {"messageId": "q", "targetId": "m"})
    b.add("tool-workflow/run-start", {"runId": "r", "name": "flow"})
    b.add("tool-workflow/agent-start", {"runId": "r", "seq": 1, "label": "", "childId": "c"})
    b.add("tool-workflow/agent-end", {"runId": "r", "seq": 1, "outcome": "completed"})
    b.add("tool-workflow/run-end", {"runId": "r", "stopReason": "completed"})
    descriptor = {"mode": "continuable", "version": 3, "provider": "spawn", "label": "Helper"}
    b.add("subagent/descriptor", descriptor | {"agentProvider": "p", "agentModel": "m", "toolFilter": {"allow": ["a"]}})


def forked(b: Builder) -> None:
    """The log is forked amid a reply's calls; before format 4, between turns."""
    if "parentSession" in b.header:
        return
    if b.format < 4:
        b.mark_inherited()
        return
    with b.turn({"kind": "forked"}):
        [call] = b.announce()
        b.mark_inherited()
        data = b.result(call, [text("Not started.")], error={"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"})
        data["message"]["id"] = f"forked-tool-result-{call['id']}-{b.seq}"
        b.append("tool/result", data)


def old_forms(b: Builder) -> None:
    """What format 0 logs from before the first release hold."""
    if b.format > 0:
        return
    with b.turn({"kind": "error", "step": 1, "message": "Failed."}):
        b.append("user/message", {"content": [text("Old.")], "source": {"kind": "user"}})
        b.append("steering/message", {"turn": b.turn_number, "content": [text("Steer.")], "source": {"kind": "user"}})
        call = {"type": "tool-call", "id": b.id("call"), "name": "bash", "arguments": "{}"}
        b.append("assistant/message", b.at(content=[call], provenance=ROUTE))
        b.start(call)
        b.append("tool/result", b.at(callId=call["id"], content=[text("Done.")], isError=False))
    b.open_turn()
    b.add("step/end", b.at())
    with b.turn({"kind": "disposed"}):
        next(row for row in reversed(b.log.rows) if row["type"] == "turn/start")["data"]["trigger"] = {"kind": "user"}


def unfinished(b: Builder) -> None:
    """Must come last."""
    b.open_turn()
    first, _ = b.announce(2)
    b.start(first)


def update(b: Builder) -> None:
    """A change of the system prompt, as DSH writes it for a model that is sent updates where they happened."""
    if b.format >= 3:
        prompt = b.message([text("Please change your tone.")])
        b.turn_number, b.step_number = b.turn_number + 1, 0
        b.add("turn/start", {"turn": b.turn_number})
        b.open_step()
        b.append("system/message", b.system_prompt("Be gentle."))
        b.append("user/message", prompt)
        b.reply([text("Gently.")])
        b.close_turn()


def _create_goal(b: Builder) -> str:
    goal_id = b.id("goal")
    goal = {"id": goal_id, "revision": 1, "objective": "Finish.", "phase": "active", "maxGoalRounds": 3}
    _change_goal(b, operation="create", goal=goal, roundsStarted=0, createdAt=1, updatedAt=1)
    return goal_id


def _clear_goal(b: Builder, goal_id: str) -> None:
    _change_goal(b, operation="clear", cleared={"id": goal_id, "revision": 2}, clearedAt=2)


def _change_goal(b: Builder, **members: object) -> None:
    b.add("goal/change", {"kind": "goal/change", "version": 1, **members})


EPISODES: list[Callable[[Builder], None]] = [
    *(retries, cut_short, commands, dispatches, pruning, compaction, titles, sources, attachments, new_prompt),
    *(bookkeeping, teams, forked, old_forms, rewind),
]
