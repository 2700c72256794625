"""The stores to measure on, from the harness driver's `grow`. Each is made once and never changed."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from ..paths import REPOSITORY
from ..sandbox import Sandbox

FOLDER = REPOSITORY / "target" / "bench"


def logs(root: Path) -> list[Path]:
    return sorted(root.glob("*/*/*.zstd"))


class Data:
    def __init__(self, sandbox: Sandbox, log_format: str) -> None:
        self._sandbox = sandbox
        self.format = log_format

    def log(self, size: str) -> Path:
        return self.sessions(1, size)

    def sessions(self, count: int, size: str) -> Path:
        flags = ("--format", self.format, "--sessions", str(count))
        return self._once(f"{count}x{size}", lambda root: self._sandbox.grow(root, size, *flags))

    def upgraded(self, size: str) -> Path:
        """A log as an upgrade writes it: the header, then all events in one frame."""
        source = self.log(size)

        def make(root: Path) -> None:
            (log,) = logs(source)
            target = root / log.relative_to(source)
            target.parent.mkdir(parents=True)
            script = 'zstd -dc "$0" | { IFS= read -r header; printf "%s\\n" "$header" | zstd; zstd; } >"$1"'
            subprocess.run(["bash", "-c", script, log, target], check=True)

        return self._once(f"upgraded-{size}", make)

    def copy(self, root: Path) -> Path:
        """For measurements that save."""
        target = self._sandbox.folder / "copy"
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(root, target)
        subprocess.run(["sync", "-f", target], check=True)
        return target

    def _once(self, name: str, make: Callable[[Path], object]) -> Path:
        root = FOLDER.resolve() / f"{self.format}-{name}"
        if not root.exists():
            unfinished = root.with_suffix(".part")
            shutil.rmtree(unfinished, ignore_errors=True)
            make(unfinished)
            unfinished.rename(root)
        return root
