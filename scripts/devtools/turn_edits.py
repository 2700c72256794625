"""Hide, drop and fork every turn and span of recorded sessions, and ask the real harness about each result.

In the release that wrote the log and in the newest, the result must open, run a turn and reopen, and the model
must be sent the turns that were kept and no other. `undo` must give the old bytes.
"""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path

from . import netns
from .dsh import layout, recordings, releases
from .dsh.frames import Frames
from .dsh.judge import Judge
from .dsh.mock_model import Json, MockModel, Reply

RECORDED = ("chat", "tools", "compacted", "parent")
#: A log is cut off after the last row of this type that comes before its last tool result.
CUT_AFTER = ("tool/call", "assistant/message", "step/start", "agent/inbox/spliced", "turn/start")
#: Text that a request spells as the log does.
PHRASE = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ]{10,60}")


@dataclass(frozen=True)
class Subject:
    name: str
    #: The session's log, and the folders of its subagents.
    log: Path
    children: tuple[Path, ...]
    writer: str
    #: By turn, phrases that no other turn has.
    phrases: dict[int, set[str]]


@dataclass(frozen=True)
class Case:
    subject: Subject
    arguments: tuple[str, ...]
    kept: frozenset[int]

    def __str__(self) -> str:
        return f"{self.subject.name}: {' '.join(self.arguments)}"


def lines_of(log: Path) -> list[bytes]:
    stored = log.read_bytes()
    return (b"".join(Frames().decode(stored)) if log.suffix == ".zstd" else stored).splitlines(keepends=True)


def texts_in(blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        if block["type"] == "text":
            yield block["text"]
        yield from texts_in(block.get("content", []))


def phrases_by_turn(rows: list[Json]) -> dict[int, set[str]]:
    """Worked out here and not by sessionfs. A prompt belongs to the turn that starts after it is queued."""
    said: dict[int, str] = {}
    whole: dict[int, str] = {0: ""}
    for row in rows:
        data = row.get("data", {})
        message = data.get("message", data)
        if row["type"] == "turn/start":
            said[len(said) + 1] = ""
            whole[len(said)] = ""
        elif row.get("surfaceOp") == "append" and message["source"]["kind"] in ("user", "model", "tool"):
            said[len(said)] += "\n".join(texts_in(message["content"])) + "\n"
            whole[len(said)] += json.dumps(message["content"])
        elif "surfaceOp" in row or row["type"] == "request/header":
            whole[0] += json.dumps(data)
    others = {turn: "".join(text for other, text in whole.items() if other != turn) for turn in said}
    return {turn: {p for p in PHRASE.findall(text)[:200] if p not in others[turn]} for turn, text in said.items()}


def subject(name: str, log: Path) -> Subject:
    rows = [json.loads(line) for line in lines_of(log)]
    others = (session.log for session in layout.sessions(log.parents[2]))
    children = (
        other.parent for other in others if json.loads(lines_of(other)[0]).get("parentSession") == rows[0]["id"]
    )
    Path(rows[0]["cwd"]).mkdir(parents=True, exist_ok=True)
    writer = recordings.release_writing(rows[0]["version"])
    return Subject(f"{name} (format {rows[0]['version']})", log, tuple(children), writer, phrases_by_turn(rows))


def cut_off(log: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Copies that end in mid-turn, as after a crash."""
    lines = lines_of(log)
    types = [json.loads(line)["type"] for line in lines]
    before_result = types[: len(types) - types[::-1].index("tool/result")]
    for kind in CUT_AFTER:
        end = len(before_result) - before_result[::-1].index(kind)
        copy = Path(tempfile.mkdtemp(dir=scratch)) / log.relative_to(log.parents[2])
        copy.parent.mkdir(parents=True)
        copy.write_bytes(Frames().encode(lines[0]) + Frames().encode(b"".join(lines[1:end])))
        yield f"cut off after {kind}", copy


def subjects(formats: Sequence[int], scratch: Path) -> Iterator[Subject]:
    for release in (release for release, written in releases.FORMATS.items() if written in formats):
        logs = {n: next(s.log for s in layout.sessions(recordings.recorded(release, n)) if s.id == n) for n in RECORDED}
        fork = next(s.log for s in layout.sessions(recordings.recorded(release, "forked")) if s.id != "forked")
        for name, log in [*logs.items(), ("fork", fork), *cut_off(logs["tools"], scratch)]:
            yield subject(name, log)


def cases(of: Subject) -> Iterator[Case]:
    turns = frozenset(of.phrases)
    spans = {f"{a}-{b}": frozenset(range(a, b + 1)) for a, b in combinations_with_replacement(sorted(turns), 2)}
    if len(turns) > 2:
        spans["1,last"] = frozenset((1, max(turns)))
    for spelled, named in spans.items():
        yield Case(of, ("fork", spelled), named)
        # What is left must hold a message, or the edit is rightly refused.
        if any(of.phrases[turn] for turn in turns - named):
            yield from (Case(of, (command, spelled), turns - named) for command in ("hide", "drop"))
    yield Case(of, ("trim", "--over=300"), turns)


def stored_files(root: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.name != "session.lock"}


def copy_family(of: Subject, root: Path) -> Path:
    for folder in (of.log.parent, *of.children):
        (copy := root / folder.parent.name / folder.name).mkdir(parents=True)
        for log in folder.glob("session*.jsonl*"):
            shutil.copyfile(log, copy / log.name)
            # No release that writes format 0 takes a lock, so a log that has just grown counts as open.
            os.utime(copy / log.name, (0, 0))
    return root / of.log.parent.parent.name / of.log.parent.name


def edit(binary: Path, case: Case, folder: Path) -> tuple[str, str | None]:
    """Leaves the result in `folder/result`. Returns the id to ask about, and what went wrong."""
    root, (command, *rest) = folder / "root", case.arguments
    session = copy_family(case.subject, root)
    before = stored_files(root)

    def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([binary, *arguments], capture_output=True, text=True, env={"HOME": str(folder)})

    if (done := run(command, session, *rest)).returncode:
        return "", f"refused: {done.stderr.strip()}"
    session_id = done.stdout.strip() if command == "fork" else session.name
    shutil.copytree(root, folder / "result")
    if (checked := run("check", root)).returncode:
        return "", f"check fails: {checked.stdout.strip()}"
    if command == "hide" and not all(path.read_bytes().startswith(old) for path, old in before.items()):
        return "", "it did more than append"
    if stored_files(root) != before and (run("undo", root).returncode or stored_files(root) != before):
        return "", "undo does not give the old bytes"
    if command == "fork":
        for other in (folder / "result").glob("*/*"):
            if other.name != session_id:
                shutil.rmtree(other)
    return session_id, None


class Asker:
    """Runs a turn of a session, and says what the model was sent."""

    def __init__(self) -> None:
        self._sent = ""

    def respond(self, request: Json) -> Reply:
        self._sent = json.dumps(request["messages"])
        return Reply("A short answer will do.", "Still here.")

    def ask(self, judge: Judge, root: Path, session_id: str) -> tuple[str, str | None]:
        sent = ""
        for verdict in judge.root(root):
            if not verdict.ok or not verdict.listed:
                return "", f"{verdict.id} fails at {verdict.stage or 'listing'}: {verdict.error or verdict.list_error}"
            sent = self._sent if verdict.id == session_id else sent
        return sent, None


def complaint(case: Case, sent: str, sent_before: str) -> str | None:
    for turn, phrases in case.subject.phrases.items():
        now, before = ({phrase for phrase in phrases if phrase in text} for text in (sent, sent_before))
        if turn not in case.kept and now:
            return f"the model is still sent turn {turn}: {min(now)!r}"
        if turn in case.kept and before - now and not (case.arguments[0] == "trim" and now):
            return f"the model is no longer sent all of turn {turn}: {min(before - now)!r}"
    return None


def judged(release: str, results: list[tuple[Case, Path, str]], scratch: Path) -> Iterator[tuple[Case, str | None]]:
    asker, sent_before = Asker(), dict[str, str]()
    with MockModel(asker.respond, strict=True) as model, closing(Judge(release, model.url, run_turn=True)) as judge:
        for case, root, session_id in results:
            if (of := case.subject).name not in sent_before:
                original = copy_family(of, unchanged := Path(tempfile.mkdtemp(dir=scratch)))
                sent_before[of.name], error = asker.ask(judge, unchanged, original.name)
                if error or not any(p in sent_before[of.name] for phrases in of.phrases.values() for p in phrases):
                    raise RuntimeError(
                        f"{of.name} cannot serve as a subject in {release}: {error or 'nothing is sent'}"
                    )
            sent, error = asker.ask(judge, root, session_id)
            yield case, error or complaint(case, sent, sent_before[of.name])


def run(binary: Path, formats: Sequence[int], count: int | None, seed: str, roots: Sequence[Path] = ()) -> int:
    """Tries `count` of the cases, or all. With `roots`, their sessions take the place of the recorded ones."""
    releases.install_readers(formats)
    Frames()
    netns.loopback_only()
    tried, failed = Counter[str](), Counter[str]()

    def record(case: Case, judge: str, error: str | None) -> None:
        tried[judge] += 1
        if error:
            failed[judge] += 1
            print(ascii(f"{case}: {judge}: {error:.600}")[1:-1], flush=True)

    with tempfile.TemporaryDirectory(prefix="turn-edits-") as name:
        scratch = Path(name).resolve()
        given = [subject(f"{root}/{session.id}", session.log) for root in roots for session in layout.sessions(root)]
        chosen = [case for of in given or subjects(formats, scratch) for case in cases(of)]
        if count is not None and count < len(chosen):
            chosen = random.Random(seed).sample(chosen, count)
        results = []
        for number, case in enumerate(chosen):
            session_id, error = edit(binary, case, scratch / str(number))
            record(case, "sessionfs", error)
            results += [] if error else [(case, scratch / str(number) / "result", session_id)]
        for release in releases.FORMATS:
            if own := [result for result in results if release in (result[0].subject.writer, releases.LATEST)]:
                for case, error in judged(release, own, scratch):
                    record(case, release, error)
    print("| Judge | Edits | Failed |\n|---|---|---|")
    for judge, number in tried.items():
        print(f"| {judge} | {number} | {failed[judge]} |")
    return 1 if failed or not tried else 0
