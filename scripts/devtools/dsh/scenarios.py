"""The conversations `record` plays: what the user types and what the mock model answers."""

import itertools
import json
import threading
from pathlib import Path

from .filler import Filler
from .mock_model import Json, Reply, ToolCall
from .process import Harness

AWKWARD_TEXT = (
    '你好，世界 — こんにちは 🌍👩‍💻 café, line\u2028separator, paragraph\u2029separator, "quoted" back\\slash\ttab'
)


class Script:
    """Plays sessions on a harness and, as the mock's responder, supplies the model's side."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._filler = Filler("record")
        self._replies: dict[str, list[Reply]] = {}
        self._call_numbers = itertools.count(1)
        #: By prompt, what its replies wait for.
        self._gates: dict[str, threading.Event] = {}

    def respond(self, request: Json) -> Reply:
        """Find the newest scripted prompt, and answer with the step the conversation has reached."""
        step = 0
        for message in reversed(request["messages"]):
            if message["role"] == "assistant":
                step += 1
            elif prompt := self._prompt_in(message):
                if gate := self._gates.get(prompt):
                    gate.wait()
                if step < len(self._replies[prompt]):
                    return self._replies[prompt][step]
                break
        return Reply(text="So far: a greeting file was written, read and edited.")

    def chat(self, harness: Harness) -> None:
        self._start(harness, "chat")
        self._turn(harness, "chat", "Explain how the cache works.", self._say())
        self._turn(harness, "chat", f"Repeat this: {AWKWARD_TEXT}", self._say(AWKWARD_TEXT))
        self._turn(harness, "chat", "请用中文总结一下。", self._say("好的。缓存按路径保存结果，文件一变就失效。✅"))
        harness.call("close", id="chat")

    def tools(self, harness: Harness) -> None:
        source = self._filler.listing(9000)
        (self._cwd / "lib.rs").write_text(source, encoding="utf-8")
        (self._cwd / "greeting.txt").unlink(missing_ok=True)
        self._start(harness, "tools")
        self._turn(
            harness,
            "tools",
            "Write a greeting file and check it.",
            self._use(("todo_write", {"todos": [{"content": "Write the greeting", "status": "in_progress"}]})),
            self._use(("write", {"file_path": "greeting.txt", "content": f"hello\n{AWKWARD_TEXT}\n"})),
            self._use(_bash("cat greeting.txt; wc -c greeting.txt"), ("read", {"file_path": "lib.rs"})),
            self._say(),
        )
        self._turn(
            harness,
            "tools",
            "Now change it, and try two things that fail.",
            self._use(("edit", {"file_path": "greeting.txt", "old_string": "hello", "new_string": "goodbye"})),
            self._use(_bash(r"printf '\033[31mred\033[0m\r\n' >&2; exit 3"), ("read", {"file_path": "absent.txt"})),
            self._say(),
        )
        harness.call("close", id="tools")

    def compacted(self, harness: Harness) -> None:
        self._start(harness, "compacted")
        self._turn(harness, "compacted", "Count to 400.", self._use(_bash("seq 400")), self._say())
        self._turn(harness, "compacted", "Describe the result.", self._say())
        harness.call("compact", id="compacted")
        harness.call("close", id="compacted")
        harness.call("resume", id="compacted")
        self._turn(harness, "compacted", "Carry on from the summary.", self._say())
        harness.call("close", id="compacted")

    def parent(self, harness: Harness) -> None:
        task = {"description": "Multiply two numbers", "prompt": "Work out 6 times 7 with the shell."}
        self._replies[task["prompt"]] = [self._use(_bash("echo $((6 * 7))")), self._say("It is 42.")]
        self._start(harness, "parent")
        self._delegate(harness, "parent", "Delegate the arithmetic.", "subagent", task)
        self._turn(harness, "parent", "What was the answer?", self._say("42."))
        harness.call("close", id="parent")

    def forked(self, harness: Harness) -> None:
        """The harness's own fork: a subagent that inherits its parent's turns."""
        task = {"description": "Check the sums", "prompt": "Check the sums once more."}
        self._replies[task["prompt"]] = [self._say()]
        self._start(harness, "forked")
        self._turn(harness, "forked", "Add up the first column.", self._say())
        self._turn(harness, "forked", "Add up the second one too.", self._say())
        self._delegate(harness, "forked", "Ask a fork.", "subagent_fork", task)
        harness.call("close", id="forked")

    def searches(self, harness: Harness, session_id: str, per_turn: list[int]) -> None:
        """Each search makes brave-search.mjs log one event type the harness does not know."""
        self._start(harness, session_id)
        self._turn(harness, session_id, f"Hello from {session_id}.", self._say())
        for count in per_turn:
            topic = self._filler.name()
            steps = [self._use(("brave_search", {"query": f"{topic} 用法 {n + 1}"})) for n in range(count)]
            self._turn(harness, session_id, f"Search the web for {topic}.", *steps, self._say())
        self._turn(harness, session_id, f"Thanks, that is all for {session_id}.", self._say())
        harness.call("close", id=session_id)

    def short_turn(self, harness: Harness, session_id: str, number: int) -> None:
        self._replies.clear()
        steps = self._use(_bash(f"echo turn {number}"), thought=40), self._say(f"Turn {number} done.", thought=40)
        self._turn(harness, session_id, f"This is turn {number}.", *steps)

    def _start(self, harness: Harness, session_id: str) -> None:
        harness.call("create", id=session_id, cwd=str(self._cwd))

    def _turn(self, harness: Harness, session_id: str, prompt: str, *replies: Reply) -> None:
        self._replies[prompt] = list(replies)
        harness.turn(session_id, prompt)

    def _delegate(self, harness: Harness, session_id: str, prompt: str, tool: str, task: Json) -> None:
        """Plays a turn that starts a subagent, and waits for that. The two logs do not depend on which is quicker."""
        gate = threading.Event()
        if harness.version.startswith("0.1."):
            task = task | {"run_in_background": False}
        else:
            # From 0.2 the subagent runs in the background. It gets no reply before its parent's turn has ended.
            self._gates[task["prompt"]] = gate
        try:
            self._turn(harness, session_id, prompt, self._use((tool, task)), self._say())
        finally:
            gate.set()
        harness.call("settle", id=session_id)

    def _say(self, text: str | None = None, thought: int = 400) -> Reply:
        return Reply(self._filler.prose(thought), text or self._filler.prose(350))

    def _use(self, *calls: tuple[str, Json], thought: int = 200) -> Reply:
        numbered = tuple(ToolCall(f"call_{next(self._call_numbers):04}", *call) for call in calls)
        return Reply(self._filler.prose(thought), calls=numbered)

    def _prompt_in(self, message: Json) -> str | None:
        content = json.dumps(message["content"])
        matches = (prompt for prompt in self._replies if json.dumps(prompt)[1:-1] in content)
        return next(matches, None) if message["role"] == "user" else None


def _bash(command: str) -> tuple[str, Json]:
    return "bash", {"description": "Run a command", "command": command}
