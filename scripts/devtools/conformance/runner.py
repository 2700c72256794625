"""Has the real harness run one more turn against the strict model, and tells what the model was sent."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..dsh.judge import Judge, Verdict
from ..dsh.mock_model import Json, MockModel, Reply
from ..dsh.process import MODEL
from ..dsh.recordings import CWD
from . import logs
from .logs import Log
from .mutants import files_of


@dataclass(frozen=True)
class Run:
    verdict: Verdict
    #: The messages of the request, or None if the model took none.
    sent: list[Any] | None
    #: Why a session of the root does not open or is not listed.
    refusal: str | None


class Runner:
    def __init__(self, judge: Judge, last_request: Json) -> None:
        self._judge = judge
        self._last_request = last_request

    def run(self, root: Path, is_own: Callable[[Verdict], bool]) -> Run:
        """Of the session for whose verdict `is_own` holds."""
        runs = [(verdict, self._last_request.pop("messages", None)) for verdict in self._judge.root(root)]
        refusals = (v.list_error or (v.error if v.stage in ("history", "resume") else None) for v, _ in runs)
        own, sent = next(run for run in runs if is_own(run[0]))
        return Run(own, sent, next(filter(None, refusals), None if own.listed else "not listed"))

    def sent_by(self, log: Log) -> list[Any] | None:
        with tempfile.TemporaryDirectory(prefix="sound-") as scratch:
            logs.write(files_of(log), root := Path(scratch) / "root")
            return self.run(root, lambda verdict: verdict.id == log.id).sent


@contextmanager
def started(release: str, strict: bool, model: str = MODEL) -> Iterator[Runner]:
    """Call in a process that has only loopback."""
    Path(CWD).mkdir(exist_ok=True)  # A turn needs it.
    last_request: Json = {}

    def respond(request: Json) -> Reply:
        last_request["messages"] = request["messages"]
        return Reply(text="Still here.")

    with MockModel(respond, strict=strict) as mock, closing(Judge(release, mock.url, True, model)) as judge:
        yield Runner(judge, last_request)
