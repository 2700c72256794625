"""The real harness's verdicts on mutants, remembered between runs."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..dsh import releases
from ..dsh.judge import Judge, Verdict
from ..dsh.mock_model import MockModel, Reply
from . import logs
from .mutants import Mutant

#: A harness process grows with every session that it opens.
ROOTS_PER_PROCESS = 500


@dataclass(frozen=True)
class Opening:
    #: Why a session of the root does not open or is not listed.
    error: str | None
    #: Of the mutated session.
    events: int


def refusal(opening: Opening, mutant: Mutant, release: str) -> str | None:
    """Why the harness does not open the mutant whole."""
    least = mutant.least_events(releases.FORMATS[release])
    if opening.error is None and opening.events < least:
        return f"opens with {opening.events} of {least} events"
    return opening.error


def ask(release: str, mutants: list[Mutant], cache: Path | None) -> list[Opening]:
    """Call in a process that has only loopback."""
    known: dict[str, Opening] = {}
    store = cache / f"{release}.jsonl" if cache else None
    if store and store.exists():
        known = {digest: Opening(*rest) for digest, *rest in map(json.loads, store.read_text().splitlines())}
    digests = [mutant.digest() for mutant in mutants]
    wanted = [
        (digest, mutant) for digest, mutant in dict(zip(digests, mutants, strict=True)).items() if digest not in known
    ]
    for start in range(0, len(wanted), ROOTS_PER_PROCESS):
        for digest, opening in _open_all(release, wanted[start : start + ROOTS_PER_PROCESS]):
            known[digest] = opening
            if store:
                store.parent.mkdir(parents=True, exist_ok=True)
                with store.open("a") as output:
                    print(json.dumps([digest, opening.error, opening.events]), file=output)
    return [known[digest] for digest in digests]


def _open_all(release: str, mutants: list[tuple[str, Mutant]]) -> Iterator[tuple[str, Opening]]:
    with (
        tempfile.TemporaryDirectory(prefix="mutants-") as scratch,
        MockModel(lambda _: Reply(text="Still here.")) as model,
        closing(Judge(release, model.url, run_turn=False)) as judge,
    ):
        for digest, mutant in mutants:
            root = Path(scratch) / "root"
            logs.write(mutant.files, root)
            yield digest, open_root(judge, root, mutant.log.id)
            shutil.rmtree(root)


def open_root(judge: Judge, root: Path, session_id: str) -> Opening:
    verdicts = list(judge.root(root))
    events = next(verdict.events for verdict in verdicts if verdict.id == session_id)
    return Opening(first_error(verdicts), events or 0)


def first_error(verdicts: list[Verdict]) -> str | None:
    """Returns why a session of a root does not open or is not listed."""
    errors = (v.error or v.list_error or (None if v.listed else "not listed") for v in verdicts)
    return next(filter(None, errors), None)
