"""One harness process, by default with a throwaway home, controlled through bridge.mjs."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import AgentError
from . import releases

HERE = Path(__file__).parent
#: 0.2.1rc2 sends images only to deepseek-flash; for other models it puts text in their place.
MODEL = "deepseek-v4-flash"

#: Rows of the `sdk` profile to leave out, where a release has them.
DISABLED_ROWS = (
    # Nothing may be sent anywhere except the mock model.
    "session-telemetry-otel",
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
)
#: The bridge takes its place.
SDK_SERVER = "sdk-jsonrpc-server"
#: Keyed by session id, so in a throwaway home it would carry state from one root to the next.
PROJECTION_CACHE = "session-projection-cache"
#: Rows of the `web` profile that would ask for an account, or ask the model for titles.
WEB_ROWS = ("session-title-llm", "deepseek-account", "llm-deepseek-account")
#: What the configuration that comes with release 0.1.1rc1 loads, but for its server and its store.
BARE_AGENT: dict[str, dict[str, Any]] = {
    "agent-spine-demo": {"workspaceContext": {"maxBytes": 65536}},
    "llm-deepseek": {},
    "session-checkpoint-policy": {},
    "subprocess-local": {},
    "bash-local": {},
    "fs-local": {},
}


class HarnessError(AgentError):
    """The harness refused an operation."""

    def __init__(self, error_class: str, message: str) -> None:
        super().__init__(message)
        self.error_class = error_class


class HarnessDied(HarnessError):
    """The process exited or stopped answering."""


class Harness:
    """With `dsh_home` it works in that home as a user's harness does, projection cache included."""

    def __init__(
        self,
        version: str,
        model_url: str,
        plugins: Sequence[str] = (),
        timeout: float = 600,
        model: str = MODEL,
        dsh_home: Path | None = None,
        web: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.version = version
        executable = releases.executable(version)
        self._home = Path(tempfile.mkdtemp(prefix="dsh-"))
        self._output = self._home / "output.txt"
        if releases.has_profiles(version):
            arguments = self._patch_profile(plugins, web, keeps_cache=dsh_home is not None)
        else:
            arguments = self._configure_bare_agent(plugins, (dsh_home or self._home / "dsh") / "sessions")
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(timeout)
        self._answers = self._socket.makefile("rb")
        # Built from nothing, so no key or proxy setting of the caller reaches the harness.
        own_env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self._home),
            "TMPDIR": str(self._home),
            "DSH_HOME": str(dsh_home or self._home / "dsh"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_PERMISSION_MODE": "danger-full-access",
            "DEEPSEEK_BASE_URL": model_url,
            "DEEPSEEK_API_KEY": "mock",
            "SESSIONFS_MODEL": model,
            "SESSIONFS_BRIDGE_FD": str(theirs.fileno()),
        }
        if web and version == "0.2.1rc2":
            own_env["NODE_OPTIONS"] = f"--require {shutil.copy(HERE / 'picker-path.cjs', self._home)}"
        with theirs, self._output.open("wb") as output:
            self._process = subprocess.Popen(
                [executable, *arguments],
                cwd=self._home,
                env={**own_env, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.bridge_fd = self._socket.fileno()

    def __enter__(self) -> "Harness":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, op: str, **args: Any) -> Any:
        """Run one operation of bridge.mjs and return its value."""
        try:
            self._socket.sendall(json.dumps({"op": op, **args}).encode() + b"\n")
            line = self._answers.readline()
        except TimeoutError:
            raise HarnessDied("HarnessTimeout", f"no answer to {op}") from None
        except ConnectionError:
            line = b""
        if not line:
            output = self._output.read_text(errors="replace")
            raise HarnessDied("HarnessCrash", f"exit {self._process.wait()} during {op}: {output[:2000]}")
        answer = json.loads(line)
        if "value" not in answer:
            raise HarnessError(answer["errorClass"], answer["message"])
        return answer["value"]

    def address(self) -> str:
        """Wait until the web profile serves its page, and return the page's address with its token."""
        deadline = time.monotonic() + (self._socket.gettimeout() or 0)
        while self._process.poll() is None and time.monotonic() < deadline:
            if found := re.search(r"(http://127\.0\.0\.1:\d+\S*)\s", self._output.read_text(errors="replace")):
                return found[1]
            time.sleep(0.1)
        raise HarnessDied("HarnessCrash", f"no page is served: {self._output.read_text(errors='replace')[-2000:]}")

    def attach(self, folder: Path) -> None:
        """Make a copy of `folder`, if there is one, the throwaway home's only attachments."""
        for stale in ("attachments/v1/objects", "cache/attachments"):
            shutil.rmtree(self._home / "dsh" / stale, ignore_errors=True)
        if folder.is_dir():
            shutil.copytree(folder, self._home / "dsh/attachments", dirs_exist_ok=True, copy_function=shutil.copyfile)

    def turn(self, session_id: str, text: str) -> None:
        reason = self.call("turn", id=session_id, text=text)
        if reason["kind"] != "completed":
            raise HarnessError("TurnFailed", json.dumps(reason))

    def stop(self) -> None:
        self._answers.close()
        self._socket.close()
        self._process.terminate()
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    def _patch_profile(self, plugins: Sequence[str], web: bool, keeps_cache: bool) -> list[str]:
        disabled = [*DISABLED_ROWS, *(WEB_ROWS if web else [SDK_SERVER]), *([] if keeps_cache else [PROJECTION_CACHE])]
        added = self._plugin_rows("verifier-path.mjs", "bridge.mjs", *plugins)
        patch = self._write_config([*({"id": row, "disabled": True} for row in disabled), {"insert": added}])
        serving = ["--no-open", "--host", "127.0.0.1", "--port", "0"] if web else []
        return ["--profile", "web" if web else "sdk", "--patch", patch, *serving]

    def _configure_bare_agent(self, plugins: Sequence[str], root: Path) -> list[str]:
        configs = BARE_AGENT | {"session-persistence-jsonl": {"root": str(root)}}
        rows = [{"id": name, "name": f"@deepseek-ai/dsh-{name}", "config": config} for name, config in configs.items()]
        return [self._write_config([*rows, *self._plugin_rows("bridge.mjs", *plugins)])]

    def _plugin_rows(self, *files: str) -> list[dict[str, Any]]:
        return [{"id": Path(name).stem, "name": shutil.copy(HERE / name, self._home)} for name in files]

    def _write_config(self, rows: Sequence[object]) -> str:
        path = self._home / "config.yml"
        path.write_text(json.dumps(rows))
        return str(path)
