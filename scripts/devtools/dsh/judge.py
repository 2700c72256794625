"""Ask the real harness whether it opens each session of a root, using copies."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from . import layout
from .layout import Session
from .process import MODEL, Harness, HarnessDied, HarnessError

Header = dict[str, Any]


@dataclass
class Verdict:
    root: str
    path: str
    id: str
    harness: str
    ok: bool = False
    events: int | None = None
    error_class: str | None = None
    error: str | None = None
    ms: int = 0
    #: The step that failed: history, resume, turn or reopen.
    stage: str | None = None
    #: Whether listing the whole root shows this session, and why the listing failed if it did.
    listed: bool = False
    list_error_class: str | None = None
    list_error: str | None = None
    #: Highest memory use of the harness process so far.
    peak_rss_mb: int | None = None


class Judge:
    def __init__(self, version: str, model_url: str, run_turn: bool, model: str = MODEL) -> None:
        self._start = partial(Harness, version, model_url, model=model)
        self._version = version
        self._run_turn = run_turn
        self._harness = self._start()
        self._scratch = Path(tempfile.mkdtemp(prefix="oracle-")).resolve()
        self._copy: Path | None = None

    def close(self) -> None:
        self._harness.stop()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def root(self, root: Path) -> Iterator[Verdict]:
        found = layout.sessions(root)
        self._harness.attach(root.resolve().parent / "attachments")
        compression = layout.compression(found)
        headers, list_error = self._list(root, root.iterdir(), compression)
        listed = {header["id"] for header in headers}
        if list_error is not None:
            headers = [header for s in found for header in self._list(root, [s.log.parent], compression)[0]]
        parents = {header["id"]: header.get("parentSession") for header in headers}

        for session in found:
            verdict = Verdict(str(root), str(session.log), session.id, self._version)
            verdict.listed = session.id in listed
            if list_error is not None:
                verdict.list_error_class, verdict.list_error = list_error.error_class, str(list_error)
            # Migrating a parent reads its children, so they come along. Other sessions stay out.
            family = {s.log.parent for s in found if s is session or parents.get(s.id) == session.id}
            is_whole_root = list_error is None and len(list(root.glob("*/*"))) == 1
            copy = self._copy if is_whole_root and self._copy else self._mount_copy(root, family, compression)
            self._open(session, copy, compression, verdict)
            if verdict.error is not None:
                verdict.error = verdict.error.replace(str(copy), str(root))
            yield verdict

    def _list(self, root: Path, members: Iterable[Path], compression: str) -> tuple[list[Header], HarnessError | None]:
        copy = self._mount_copy(root, members, compression)
        try:
            return self._call("list"), None
        except HarnessError as error:
            return [], HarnessError(error.error_class, str(error).replace(str(copy), str(root)))

    def _open(self, session: Session, copy: Path, compression: str, verdict: Verdict) -> None:
        try:
            started = time.monotonic()
            try:
                verdict.stage = "history"
                verdict.events = self._call("history", id=session.id)
                verdict.stage = "resume"
                self._call("resume", id=session.id)
            finally:
                verdict.ms = round((time.monotonic() - started) * 1000)
            if self._run_turn:
                verdict.stage = "turn"
                self._harness.turn(session.id, "Are you still there?")
            self._call("close", id=session.id)
            if self._run_turn:
                verdict.stage = "reopen"
                self._call("mount", root=str(copy), compression=compression)
                if self._call("history", id=session.id) <= verdict.events:
                    raise HarnessError("TurnLost", "the new turn is not in the stored log")
            verdict.ok, verdict.stage = True, None
        except HarnessError as error:
            verdict.error_class, verdict.error = error.error_class, str(error)
            with suppress(HarnessError):
                self._call("close", id=session.id)
        verdict.peak_rss_mb = self._call("peakRss") >> 20

    def _call(self, op: str, **args: Any) -> Any:
        """Like Harness.call, but a log that kills the process costs only its own verdict."""
        try:
            return self._harness.call(op, **args)
        except HarnessDied:
            self._harness.stop()
            self._harness = self._start()
            raise

    def _mount_copy(self, root: Path, members: Iterable[Path], compression: str) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self._scratch))
        for member in members:
            _copy_contents(member, copy / member.relative_to(root))
        self._call("mount", root=str(copy), compression=compression)
        # Not sooner: release 0.1.2rc1 may write to a closed session until its store restarts.
        if self._copy is not None:
            shutil.rmtree(self._copy, ignore_errors=True)
        self._copy = copy
        return copy


def _copy_contents(source: Path, target: Path) -> None:
    """Copy bytes but not modes, so that a read-only source gives a writable copy."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for name in os.listdir(source):
            _copy_contents(source / name, target / name)
    elif source.is_file():
        shutil.copyfile(source, target)
