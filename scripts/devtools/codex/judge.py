"""Ask the real Codex whether it resumes a thread, using a copy of its home."""

import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from .layout import FOLDERS
from .mock_model import Json, MockModel
from .process import Codex, CodexError


def copy_home(home: Path, copy: Path) -> None:
    """Take rollouts and their two databases only, and point the absolute paths at the copy."""
    for folder in FOLDERS:
        if (home / folder).is_dir():
            shutil.copytree(home / folder, copy / folder)
    for database in [*home.glob("state_*.sqlite*"), *home.glob("thread_history_*.sqlite*")]:
        shutil.copy(database, copy)
    for database in copy.glob("state_*.sqlite"):
        with closing(sqlite3.connect(database)) as db, db:
            for thread, path in db.execute("SELECT id, rollout_path FROM threads").fetchall():
                inside = re.sub(r".*/(?=(archived_)?sessions/)|^/", "", path)
                db.execute("UPDATE threads SET rollout_path = ? WHERE id = ?", (str(copy / inside), thread))


def judge(binary: Path, home: Path, model: MockModel, thread: str) -> Json:
    verdict: Json = {"id": thread, "ok": False, "stage": "list", "error": None}
    verdict |= dict.fromkeys(["listed", "turns", "turns_after", "items", "sent", "shown"])
    with tempfile.TemporaryDirectory() as scratch:
        copy_home(home, Path(scratch))
        with closing(Codex(binary, Path(scratch), model.url)) as codex:
            try:
                if any(home.glob(f"archived_sessions/*{thread}*")):
                    codex.call("thread/unarchive", threadId=thread)
                listed = codex.pages("thread/list", modelProviders=[], sourceKinds=["cli", "vscode", "exec"])
                verdict.update(listed=any(entry["id"] == thread for entry in listed), stage="resume")
                codex.call("thread/resume", threadId=thread, modelProvider="mock", cwd=scratch, excludeTurns=True)
                verdict.update(stage="history")
                shown = codex.pages("thread/turns/list", threadId=thread, itemsView="full", sortDirection="asc")
                verdict.update(turns=len(shown), shown=[turn["items"] for turn in shown], stage="turn")
                codex.turn(thread, "Still there?")
                verdict.update(items=len(model.sent), sent=model.sent, stage="relist")
                after = codex.pages("thread/turns/list", threadId=thread)
                verdict.update(turns_after=len(after))
                if len(after) <= len(shown):
                    raise CodexError("the new turn is missing from the history")
                verdict.update(ok=True, stage=None)
            except CodexError as error:
                verdict.update(error=str(error).replace(scratch, "$CODEX_HOME"))
        logged = re.findall(r"codex_(?:rollout|thread_store)\S* (.*)", codex.log.read_text())
        verdict["warnings"] = list(dict.fromkeys(line.replace(scratch, "$CODEX_HOME") for line in logged))[:5]
    return verdict
