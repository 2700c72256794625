"""Sessions that the real harness recorded once, kept in its cache folder."""

import fcntl
import subprocess
import sys
import tempfile
from pathlib import Path

from ..paths import HARNESS, cache_dir
from . import releases

RECORD = HARNESS / "record"


def release_writing(log_format: int) -> str:
    return next(release for release, written in releases.FORMATS.items() if written == log_format)


def recorded(release: str, scenario: str) -> Path:
    """A root that holds what `record --only SCENARIO` writes. Copy it before changing it."""
    root = cache_dir() / "recordings" / release / scenario
    if root.exists():
        return root
    root.parent.mkdir(parents=True, exist_ok=True)
    with open(root.parent / f"{scenario}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            print(f"recording {scenario} with release {release} into {root}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
                staged = Path(scratch) / scenario
                subprocess.run([sys.executable, RECORD, "--harness", release, "--only", scenario, staged], check=True)
                staged.rename(root)
    return root
