"""Has the real Codex write threads."""

import json
import os
import sys
import time
from contextlib import closing
from pathlib import Path

from .layout import rollouts
from .process import Codex, CodexError

#: Name -> prompts; None compacts. `fork` continues `parent`, and `reverted` takes back its second turn.
SCRIPTS: dict[str, list[str | None]] = {
    "chat": ["chat: my key is sk-demo-0123456789", "caf\u00e9 \u2028 \U0001f600", "goodbye"],
    "tools": ["tools: look around", "run: echo tool-says-hi"],
    "compacted": ["compacted: a long story", None, "go on"],
    "legacy": ["legacy: an older kind of thread", "run: echo tool-says-hi"],
    "parent": ["parent: first question", "second question"],
    "fork": ["fork: another way"],
    "reverted": ["reverted: first question", "a mistake", "a better question"],
}


def record(binary: Path, home: Path, url: str, compress: bool) -> None:
    home.mkdir(parents=True)
    ids: dict[str, str] = {}
    with closing(Codex(binary, home, url)) as codex:
        for name, prompts in SCRIPTS.items():
            mode = "legacy" if name == "legacy" else None
            how = {"threadId": ids["parent"]} if name == "fork" else {"cwd": str(home), "historyMode": mode}
            thread = ids[name] = codex.call("thread/fork" if name == "fork" else "thread/start", **how)["thread"]["id"]
            for prompt in prompts:
                codex.turn(thread, prompt)
                if prompt == "a mistake":
                    newest = codex.pages("thread/turns/list", threadId=thread)[0]
                    codex.call("thread/revert", threadId=thread, beforeTurnId=newest["id"])
    if compress:  # Codex compresses what has lain still for seven days.
        for path in rollouts(home):
            os.utime(path, (time.time() - 8 * 86400,) * 2)
        with closing(Codex(binary, home, url, "--enable", "local_thread_store_compression")):
            deadline = time.time() + 30
            while any(path.suffix != ".zst" for path in rollouts(home)):
                if time.time() > deadline:
                    raise CodexError("not every rollout was compressed")
                time.sleep(0.1)
    for name, thread in ids.items():
        print(json.dumps({"name": name, "id": thread, "paths": [str(p) for p in rollouts(home) if thread in p.name]}))


def hold(binary: Path, home: Path, url: str, thread: str) -> None:
    """Keeps a thread loaded until stdin ends, and takes each line as a prompt. Prints a line whenever it is idle."""
    with closing(Codex(binary, home, url)) as codex:
        codex.call("thread/resume", threadId=thread, modelProvider="mock", excludeTurns=True)
        print(json.dumps({"id": thread, "turn": 0}), flush=True)
        for number, prompt in enumerate(sys.stdin, 1):
            codex.turn(thread, prompt.rstrip("\n"))
            print(json.dumps({"id": thread, "turn": number}), flush=True)
