"""What the benchmark and the stress scripts share: a built sessionfs, a scratch home, and mounts that end."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .paths import HARNESS, REPOSITORY

Word = str | Path


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {complaint}")


def binary() -> Path:
    """$SESSIONFS, or else a fresh build as it is packaged."""
    if given := os.environ.get("SESSIONFS"):
        return Path(given).resolve()
    build = ["cargo", "build", "--profile=dist", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(build, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return Path(next(path for line in messages if (path := json.loads(line).get("executable"))))


def is_mounted(point: Path) -> bool:
    return f" {point} " in Path("/proc/self/mounts").read_text(errors="replace")


def force_unmount(point: Path) -> None:
    while is_mounted(point):
        subprocess.run(["fusermount3", "-u", "-z", point], check=True)


class Sandbox:
    def __init__(self) -> None:
        self.binary = binary()
        self.folder = Path(tempfile.mkdtemp(prefix="sessionfs-sandbox-")).resolve()
        self.mountpoint = self.folder / "mnt"
        self.state = self.folder / "state" / "sessionfs"
        self.cache = self.folder / "cache" / "sessionfs"
        own = {"HOME": "home", "DSH_HOME": "home/.dsh", "XDG_STATE_HOME": "state", "XDG_CACHE_HOME": "cache"}
        self.env = {**os.environ, **{name: str(self.folder / path) for name, path in own.items()}}

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        force_unmount(self.mountpoint)
        shutil.rmtree(self.folder)

    def run(self, *words: Word) -> bytes:
        return subprocess.run([self.binary, *words], env=self.env, check=True, stdout=subprocess.PIPE).stdout

    def grow(self, root: Path, size: str, *flags: str) -> list[Path]:
        lines = subprocess.run([HARNESS / "grow", "--size", size, *flags, root], check=True, stdout=subprocess.PIPE)
        return [Path(json.loads(line)["path"]) for line in lines.stdout.splitlines()]

    def shown(self, root: Path, stored: Path, view: str = "sessions") -> Path:
        return self.mountpoint / view / str(stored.relative_to(root)).removesuffix(".zstd")

    def serve(self, root: Path, *flags: str) -> "subprocess.Popen[bytes]":
        """Mounts in the foreground, over a dead mount if there is one. Returns once it answers."""
        command: list[Word] = [self.binary, "mount", "--foreground", *flags, root, self.mountpoint]
        server = subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL)
        while not self._answers(server.pid):
            require(server.poll() is None, f"{command} ended with status {server.returncode}")
            time.sleep(0.002)
        return server

    @contextmanager
    def mounted(self, root: Path, *flags: str) -> Iterator["subprocess.Popen[bytes]"]:
        server = self.serve(root, *flags)
        try:
            yield server
        finally:
            server.terminate()
            server.wait()

    def server_pid(self) -> int:
        return int(json.loads((self.mountpoint / ".sessionfs").read_bytes())["pid"])

    def _answers(self, pid: int) -> bool:
        try:
            return self.server_pid() == pid
        except OSError:
            return False
