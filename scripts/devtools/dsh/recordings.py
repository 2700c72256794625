"""Sessions that the real harness recorded once, kept in its cache folder. Every machine gets the same bytes.

They are not in the repository, because they hold the harness's own prompts.
"""

import fcntl
import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from ..paths import HARNESS, cache_dir
from . import canonical, layout, releases
from .frames import Frames

SCENARIOS = ("chat", "tools", "compacted", "parent", "forked")
#: The directory that every recorded session names, and its project folder.
CWD = "/tmp/demo"
PROJECT = "--tmp-demo--"
#: The files that decide what a recording holds. A change to one of them makes a new recording.
SOURCES = ("bridge.mjs", "canonical.py", "filler.py", "mock_model.py", "process.py", "recordings.py", "scenarios.py")


def release_writing(log_format: int) -> str:
    return next(release for release, written in releases.FORMATS.items() if written == log_format)


def recorded(release: str, scenario: str) -> Path:
    """A root that holds the session of that name and its subagents. Copy it before changing it."""
    sources = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in SOURCES))
    folder = cache_dir() / "recordings" / f"{release}-{sources.hexdigest()[:12]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(folder.parent / f"{release}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                _record(release, folder)
    return folder / scenario


def _record(release: str, folder: Path) -> None:
    print(f"recording with release {release} into {folder}", file=sys.stderr)
    # The workspace is not below $TMPDIR: the length of its path goes into the token counts, and the harness looks
    # for instructions in the folders above it.
    with (
        tempfile.TemporaryDirectory(prefix="demo-", dir="/tmp") as workspace,
        tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
    ):
        raw, staged = Path(scratch) / "raw", Path(scratch) / "staged"
        options = ["--harness", release, "--rate", "0", "--cwd", workspace, *(f"--only={name}" for name in SCENARIOS)]
        subprocess.run([sys.executable, HARNESS / "record", *options, raw], check=True)
        for scenario in SCENARIOS:
            _write_canonical(raw, scenario, workspace, staged / scenario)
        staged.rename(folder)


def _write_canonical(raw: Path, scenario: str, workspace: str, root: Path) -> None:
    frames, sessions = Frames(), layout.sessions(raw)
    texts = {each.id: b"".join(frames.decode(each.log.read_bytes())).decode() for each in sessions}
    children = [text for text in texts.values() if json.loads(text.partition("\n")[0]).get("parentSession") == scenario]
    family = [text.replace(workspace, CWD) for text in (texts[scenario], *children)]
    for frame_texts in canonical.frame_texts(family, seed=scenario):
        log = root / PROJECT / json.loads(frame_texts[0])["id"] / sessions[0].log.name
        log.parent.mkdir(parents=True)
        log.write_bytes(b"".join(map(frames.encode, frame_texts)))
