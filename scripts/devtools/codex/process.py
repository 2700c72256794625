"""One Codex process, controlled over its app-server protocol."""

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from .. import wheels
from ..errors import AgentError
from .mock_model import Json

RELEASE = "0.169.0"
#: Features that would reach for the network, start other programs or retry for ever.
OFF = "apps plugins remote_plugin hooks shell_snapshot daemon_auto_start unbounded_connection_retries".split()
CONFIG = """\
model = "mock"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
{features}
model_providers.mock = {{ name = "mock", base_url = "{url}", env_key = "MOCK_KEY", stream_max_retries = 0 }}
"""


class CodexError(AgentError):
    """Codex refused a request, failed a turn or went away."""


def executable(release: str = RELEASE) -> Path:
    return wheels.installed(f"openai-codex-cli-bin=={release}", f"codex-{release}") / "codex_cli_bin" / "bin" / "codex"


class Codex:
    """One `codex app-server` on a scratch home, whose config.toml it writes. A wait ends after two minutes."""

    def __init__(self, binary: Path, home: Path, url: str, *flags: str) -> None:
        features = "\n".join(f"features.{name} = false" for name in OFF)
        (home / "config.toml").write_text(CONFIG.format(features=features, url=url))
        env = {"PATH": os.defpath, "HOME": str(home), "CODEX_HOME": str(home), "MOCK_KEY": "dummy", "RUST_LOG": "warn"}
        env["NO_COLOR"] = "1"
        self.log, pipe = home / "stderr.log", subprocess.PIPE
        with open(self.log, "w") as log:
            command = [str(binary), "app-server", *flags]
            self.process = subprocess.Popen(command, cwd=home, env=env, stdin=pipe, stdout=pipe, stderr=log)
        self._backlog: list[Json] = []
        signal.signal(signal.SIGALRM, lambda *_: self.process.kill())
        self.call("initialize", clientInfo={"name": "oracle", "version": "0"}, capabilities={"experimentalApi": True})

    def close(self) -> None:
        self.process.communicate(timeout=60)

    def _until(self, key: str, value: str) -> Json:
        assert self.process.stdout
        signal.alarm(120)
        try:
            while not self._backlog or self._backlog[-1].get(key) != value:
                if not (line := self.process.stdout.readline()):
                    raise CodexError(f"Codex went away: {self.log.read_text()[-300:]}")
                self._backlog.append(json.loads(line))
        finally:
            signal.alarm(0)
        return self._backlog.pop()

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        request = {"id": method, "method": method, "params": params or None}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        answer = self._until("id", method)
        if "error" in answer:
            raise CodexError(answer["error"]["message"])
        return answer["result"]

    def turn(self, thread: str, prompt: str | None) -> None:
        """Run one turn to its end; with no prompt, a compaction."""
        if prompt is None:
            self.call("thread/compact/start", threadId=thread)
        else:
            self.call("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
        turn = self._until("method", "turn/completed")["params"]["turn"]
        if turn["status"] != "completed":
            raise CodexError(f"turn {turn['status']}: {turn['error']}")

    def pages(self, method: str, **params: Any) -> list[Json]:
        page = self.call(method, limit=100, **params)
        rest = self.pages(method, **{**params, "cursor": page["nextCursor"]}) if page.get("nextCursor") else []
        return [*page["data"], *rest]
