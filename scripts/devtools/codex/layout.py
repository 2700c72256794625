"""What the names in a CODEX_HOME mean."""

from pathlib import Path

FOLDERS = ("sessions", "archived_sessions")


def rollouts(home: Path) -> list[Path]:
    return sorted(path for folder in FOLDERS for path in (home / folder).rglob("rollout-*.jsonl*"))


def threads(home: Path) -> list[str]:
    start = len("rollout-YYYY-MM-DDThh-mm-ss-")
    return sorted({path.name[start : start + 36] for path in rollouts(home)})
