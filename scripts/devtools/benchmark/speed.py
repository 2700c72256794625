"""Times beside a peer. Each figure is the median of runs in which we and the peers take turns.

"Cold" is a new mount, its start-up counted, with the stored files in the page cache.
"""

import itertools
import json
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..paths import HARNESS
from ..sandbox import Sandbox, force_unmount, require
from .data import Data, logs
from .peers import RATARMOUNT
from .report import Result

#: The faster of the two counts.
DECODERS = ("zstd --no-asyncio -dc", "zstd -dc")
MOUNT = '"$SESSIONFS" mount "$ROOT" "$MNT"'
IDLE_SECONDS = 8
Timed = Callable[[], float]


@dataclass
class Bench:
    sandbox: Sandbox
    data: Data
    runs: int

    def shell(self, root: Path, script: str) -> float:
        """Milliseconds for a script, which finds the store in $ROOT and its first log in $STORED and $LOG."""
        stored = next(root.glob("*/*/*.zstd"))
        paths = {
            "ROOT": root,
            "STORED": stored,
            "LOG": self.sandbox.shown(root, stored),
            "MNT": self.sandbox.mountpoint,
        }
        paths |= {"FRAMES": self.sandbox.shown(root, stored, "frames"), "SESSIONFS": self.sandbox.binary}
        env = self.sandbox.env | {name: str(path) for name, path in paths.items()}
        started = time.perf_counter()
        done = subprocess.run(
            ["sh", "-c", script], env=env, cwd=self.sandbox.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        elapsed = time.perf_counter() - started
        require(done.returncode == 0, f"{script}: {done.stderr.decode()}")
        return 1000 * elapsed

    def timer(self, root: Path, script: str) -> Timed:
        return lambda: self.shell(root, script)

    def cold(self, root: Path, script: str, is_known: bool = True) -> Timed:
        def run() -> float:
            if not is_known:
                shutil.rmtree(self.sandbox.cache, ignore_errors=True)
            elapsed = self.shell(root, f"{MOUNT} && {script}")
            self.sandbox.run("unmount", self.sandbox.mountpoint)
            return elapsed

        return run

    def cold_peer(self, root: Path, script: str, check: str = "true") -> Timed:
        """Times a script that mounts another filesystem at $MNT and uses it. `check` runs afterwards, untimed."""

        def run() -> float:
            self.sandbox.mountpoint.mkdir(exist_ok=True)
            try:
                elapsed = self.shell(root, script)
                self.shell(root, check)
            finally:
                force_unmount(self.sandbox.mountpoint)
            return elapsed

        return run

    def medians(self, *timers: Timed) -> list[float]:
        """The first round only warms the page cache and makes the indexes."""
        rounds = [[timer() for timer in timers] for _ in range(1 + self.runs)][1:]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def with_zstd(self, root: Path, peer: str, *timers: Timed) -> list[float]:
        """The medians of `timers`, then that of `peer` with the faster decoder for its `{}`."""
        lean, default = (peer.format(decoder) for decoder in DECODERS)
        # The default can take minutes on small frames. If it takes twice as long once, it is out.
        limit = 2 * self.shell(root, lean) / 1000
        is_close = self.shell(root, f"timeout {limit:.3f} sh -c {shlex.quote(default)} || true") < 1000 * limit
        times = self.medians(*timers, *(self.timer(root, script) for script in (lean, default)[: 1 + is_close]))
        return [*times[: len(timers)], min(times[len(timers) :])]

    def ratio(self, work: str, ours: float, peer: str, theirs: float, target: float | None) -> Result:
        return Result(work, self.data.format, ours, target, peer, theirs)


def cold_cat(bench: Bench) -> Iterator[Result]:
    root = bench.data.log("100M")
    bench.cold(root, 'cat "$LOG" >text && zstd -dc "$STORED" | cmp - text && rm text')()
    cat = 'cat "$LOG"'
    never_seen, known, zstd = bench.with_zstd(root, '{} "$STORED"', bench.cold(root, cat, False), bench.cold(root, cat))
    yield bench.ratio("cold `cat`, 100 MB, index known", known, "`zstd -dc`", zstd, 0.8)
    yield bench.ratio("cold `cat`, 100 MB, never seen", never_seen, "`zstd -dc`", zstd, 1.2)


def idle_cat(bench: Bench) -> Iterator[Result]:
    """Runs back to back reuse the memory that the last one freed. An idle virtual machine gives that to its host."""
    root = bench.data.log("100M")

    def after_idling(timer: Timed) -> Timed:
        def run() -> float:
            time.sleep(IDLE_SECONDS)
            return timer()

        return run

    timers = bench.cold(root, 'cat "$LOG"'), bench.timer(root, f'{DECODERS[0]} "$STORED"')
    ours, zstd = bench.medians(*map(after_idling, timers))
    yield bench.ratio(f"cold `cat`, 100 MB, index known, after {IDLE_SECONDS} s idle", ours, "`zstd -dc`", zstd, 1)


def other_mounts(bench: Bench) -> Iterator[Result]:
    root = bench.data.log("100M")
    (log,) = logs(root)
    shutil.copy(log, bench.sandbox.folder / "log.jsonl.zst")
    is_whole = 'test "$(cat "$MNT"/* | wc -c)" -ge 100000000'
    mounts = {"ratarmount": f"{RATARMOUNT} --index-file :memory:", "archivemount": "archivemount -o readonly,formatraw"}
    scripts = [f'{mount} log.jsonl.zst "$MNT" && cat "$MNT"/*' for mount in mounts.values()]
    peers = [bench.cold_peer(root, script, is_whole) for script in scripts]
    ours, *theirs = bench.medians(bench.cold(root, 'cat "$LOG"', False), *peers)
    for name, time_taken in zip(mounts, theirs, strict=True):
        yield bench.ratio("cold `cat`, 100 MB, never seen", ours, name, time_taken, 1)


def warm_cat(bench: Bench) -> Iterator[Result]:
    root = bench.data.log("100M")
    bench.shell(root, 'zstd -dc "$STORED" >text && sync text')
    for flags, target in (((), 1.6), (("--read-only",), 1.25)):
        with bench.sandbox.mounted(root, *flags):
            ours, plain = bench.medians(bench.timer(root, 'cat "$LOG"'), bench.timer(root, "cat text"))
        yield bench.ratio(
            f"`cat` again{', `--read-only`' if flags else ''}", ours, "`cat` of a plain file", plain, target
        )


def warm_sed(bench: Bench) -> Iterator[Result]:
    root = bench.data.log("100M")
    bench.shell(root, 'zstd -dc "$STORED" >text && sync text')
    with bench.sandbox.mounted(root):
        ours, plain = bench.medians(bench.timer(root, "sed -n '$p' \"$LOG\""), bench.timer(root, "sed -n '$p' text"))
    yield bench.ratio("`sed -n '$p'` again, 100 MB", ours, "the same on a plain file", plain, 1.3)


def upgraded(bench: Bench) -> Iterator[Result]:
    for size, name in (("100M", "100 MB"), ("1G", "1 GB")):
        root, cat = bench.data.upgraded(size), 'cat "$LOG"'
        never_seen, known, zstd = bench.with_zstd(
            root, '{} "$STORED"', bench.cold(root, cat, False), bench.cold(root, cat)
        )
        yield bench.ratio(f"cold `cat`, one frame of {name}, index known", known, "`zstd -dc`", zstd, 1.5)
        # A frame that outgrows the cache is decoded twice: once for its size, once for its text.
        target = 2.5 if size == "1G" else 1.5
        yield bench.ratio(f"cold `cat`, one frame of {name}, never seen", never_seen, "`zstd -dc`", zstd, target)


def tail(bench: Bench) -> Iterator[Result]:
    root = bench.data.log("1G")
    ours, zstd = bench.with_zstd(root, '{} "$STORED" | tail -n 1', bench.cold(root, 'tail -n 1 "$LOG"'))
    yield bench.ratio("cold `tail -n 1`, 1 GB, index known", ours, "`zstd -dc | tail -n 1`", zstd, 0.02)


def many(bench: Bench) -> Iterator[Result]:
    for size in ("300K", "100K"):
        root, sessions = bench.data.sessions(1000, size), f"1,000 sessions of {size}B".replace("KB", " KB")
        decode = '{} "$ROOT"/*/*/*.zstd'
        ours, zstd = bench.with_zstd(root, decode, bench.cold(root, 'ls -lR "$MNT/sessions"'))
        yield bench.ratio(f"mount and `ls -lR`, {sessions}, index known", ours, "`zstd -dc` of them", zstd, 0.3)
        grep = bench.cold(root, 'grep -rc turn/end "$MNT/sessions" >found')
        ours, zstd = bench.with_zstd(root, decode + " | grep -c turn/end >found", grep)
        yield bench.ratio(f"cold `grep -r`, {sessions}", ours, "`zstd -dc | grep`", zstd, 1)


def passthrough(bench: Bench) -> Iterator[Result]:
    """Compares a walk with one through bindfs, a FUSE filesystem that shows a folder as it is and decodes nothing."""
    root = bench.data.sessions(1000, "100K")
    bindfs = bench.cold_peer(root, 'bindfs --no-allow-other "$ROOT" "$MNT" && ls -lR "$MNT"')
    ours, theirs = bench.medians(bench.cold(root, 'ls -lR "$MNT/sessions"'), bindfs)
    yield bench.ratio("mount and `ls -lR`, 1,000 sessions of 100 KB, index known", ours, "bindfs", theirs, None)


def sed(bench: Bench) -> Iterator[Result]:
    root = bench.data.copy(bench.data.log("100M"))
    # Each run makes a change of its own, to the time of one row in the middle.
    with bench.sandbox.mounted(root):
        bench.shell(root, 'grep -n \'^{"type":"turn/start"\' "$LOG" | sed -n "1000s/:.*//p" >row')
        row = int((bench.sandbox.folder / "row").read_text())
        edit = f'-e \'{row}s/"time":1/"time":2/;t\' -e \'{row}s/"time":2/"time":1/\''
        frames = sorted(bench.sandbox.shown(root, logs(root)[0], "frames").iterdir())
        frame = next(path for path in frames[len(frames) // 2 :] if b'"turn/start"' in path.read_bytes())
        frame_edit = '-e \'1s/"time":1/"time":2/;t\' -e \'1s/"time":2/"time":1/\''
        timers = (
            bench.timer(root, f'sed -i {edit} "$LOG"'),
            bench.timer(root, f'sed -i {frame_edit} "$FRAMES/{frame.name}"'),
        )
        whole, one, pipeline = bench.with_zstd(root, f'{{}} "$STORED" | sed {edit} | zstd >piped', *timers)
    saves = bench.sandbox.run("history", "--json", root).splitlines()[-2 * (1 + bench.runs) :]
    require(sum(b'"rows_changed":1,' in line for line in saves) == 2 * (1 + bench.runs), "a sed changed nothing")
    yield bench.ratio("`sed -i` of one row, 100 MB, judged and synced", whole, "`zstd -dc | sed | zstd`", pipeline, 1.3)
    yield bench.ratio("`sed -i` of one file under `frames/`", one, "`zstd -dc | sed | zstd`", pipeline, 0.5)


def turns(bench: Bench) -> Iterator[Result]:
    root = bench.data.copy(bench.data.log("100M"))
    edit = '-e \'1s/"time":1/"time":2/;t\' -e \'1s/"time":2/"time":1/\''
    peer, name = f'{{}} "$STORED" | sed {edit} | zstd >piped', "`zstd -dc | sed | zstd`"
    numbers = itertools.count(1000)

    def hide() -> float:
        return bench.shell(root, f'"$SESSIONFS" hide "$STORED" {next(numbers)}')

    with bench.sandbox.mounted(root):
        turn = bench.sandbox.shown(root, logs(root)[0], "turns") / "0900.jsonl"
        saving, sed_peer = bench.with_zstd(root, peer, bench.timer(root, f"sed -i {edit} {shlex.quote(str(turn))}"))
    hiding, hide_peer = bench.with_zstd(root, peer, hide)
    saves = bench.sandbox.run("history", "--json", root).splitlines()
    require(len(saves) >= 2 * (1 + bench.runs), "a sed or a hide changed nothing")
    yield bench.ratio("`sed -i` of one file under `turns/`, 100 MB", saving, name, sed_peer, 0.5)
    yield bench.ratio("`hide` of one turn, 100 MB", hiding, name, hide_peer, None)


def working_folder(bench: Bench, count: int = 1000) -> Iterator[Result]:
    """One word changes in the first prompt of every session. Each run has a new store, state folder and cache."""
    source, numbers = bench.data.sessions(count, "100K"), itertools.count()
    edit = shlex.quote('0,/^{"type":"user.message"/s/^\\({"type":"user.message".*"text":"\\)/\\1medlar /')

    def on_a_copy(script: str) -> Timed:
        def run() -> float:
            # The copies stay until the end, because ext4 is slow to make files soon after many were deleted.
            folder = bench.sandbox.folder / f"run-{bench.data.format}-{next(numbers)}"
            shutil.copytree(source, folder / "root")
            subprocess.run(["sync", "-f", folder], check=True)
            start = f'cd {shlex.quote(str(folder))} && export XDG_STATE_HOME="$PWD/state" XDG_CACHE_HOME="$PWD/cache"'
            elapsed = bench.shell(folder / "root", f"{start} && {script}")
            bench.shell(folder / "root", f'test "$(zstd -dc "$ROOT"/*/*/*.zstd | grep -c "medlar ")" = {count}')
            return elapsed

        return run

    ours = f'"$SESSIONFS" checkout work "$ROOT" && sed -i {edit} work/sessions/*/*/*.jsonl && "$SESSIONFS" save work'
    step = f'{{}} "$log" | sed {edit} | zstd >"$log.new" && mv "$log.new" "$log"'
    loops = (f'for log in "$ROOT"/*/*/*.zstd; do {step.replace("{}", decoder, 1)}; done' for decoder in DECODERS)
    saving, *looping = bench.medians(on_a_copy(ours), *map(on_a_copy, loops))
    work = f"`checkout`, `sed -i` and `save`, {count:,} sessions of 100 KB"
    yield bench.ratio(work, saving, "a loop of `zstd -dc | sed | zstd` and `mv`", min(looping), 0.5)


def unseen(bench: Bench, root: Path, script: str) -> Timed:
    def run() -> float:
        shutil.rmtree(bench.sandbox.cache, ignore_errors=True)
        return bench.shell(root, script)

    return run


def unseen_check(bench: Bench, root: Path) -> Timed:
    return unseen(bench, root, '"$SESSIONFS" check "$ROOT"')


def grep(bench: Bench) -> Iterator[Result]:
    root = bench.data.copy(bench.data.sessions(1000, "300K"))
    phrase, rare = "the medlars are bletted", logs(root)[-1]
    script = f's/"type":"text","text":"/&{phrase} /'
    bench.sandbox.run("edit", rare, "--", "sed", f'/^{{"type":"user.message"/{script}')
    ours, ripgrep = bench.medians(
        unseen(bench, root, f'"$SESSIONFS" grep "{phrase}" "$ROOT" >found'),
        bench.timer(root, f'rg -z "{phrase}" "$ROOT" >found'),
    )
    # Format 0 has many tiny frames, and the time that libzstd needs for them is the floor.
    target = 0.48 if bench.data.format == "v0" else 0.4
    work = "`grep` for a rare phrase, 1,000 sessions of 300 KB, never seen"
    yield bench.ratio(work, ours, "`rg -z`", ripgrep, target)


def ls(bench: Bench) -> Iterator[Result]:
    listing = '"$SESSIONFS" ls "$ROOT" >found'
    for count in (1000, 10_000) if bench.data.format == "v4" else (1000,):
        root = bench.data.sessions(count, "100K")
        ours, find = bench.medians(bench.timer(root, listing), bench.timer(root, 'find "$ROOT" -ls >found'))
        yield bench.ratio(f"`ls`, {count:,} sessions, seen before", ours, "`find -ls`", find, 3)
    root = bench.data.sessions(1000, "300K")
    ours, checking = bench.medians(unseen(bench, root, listing), unseen_check(bench, root))
    yield bench.ratio("`ls`, 1,000 sessions of 300 KB, never seen", ours, "`check`", checking, 1.1)


def stores_to_check(bench: Bench) -> dict[str, Path]:
    return {"100 MB": bench.data.log("100M"), "1,000 sessions of 300 KB": bench.data.sessions(1000, "300K")}


def check(bench: Bench) -> Iterator[Result]:
    for name, root in stores_to_check(bench).items():
        ours, jq = bench.with_zstd(root, '{} "$ROOT"/*/*/*.zstd | jq empty', unseen_check(bench, root))
        # As for `grep`, libzstd is the floor for a long log of format 0.
        target = 0.26 if (bench.data.format, name) == ("v0", "100 MB") else 0.25
        yield bench.ratio(f"`check`, {name}, never seen", ours, "`zstd -dc | jq empty`", jq, target)


def harness(bench: Bench) -> Iterator[Result]:
    """DSH runs once, which takes minutes. Only its time to open counts, not its start or its copying."""
    for name, root in stores_to_check(bench).items():
        (ours,) = bench.medians(unseen_check(bench, root))
        release = "0.2.1rc2" if bench.data.format == "v4" else "0.1.2rc1"
        verdicts = subprocess.run([HARNESS / "oracle", "--harness", release, root], check=True, stdout=subprocess.PIPE)
        theirs = sum(json.loads(line)["ms"] for line in verdicts.stdout.splitlines())
        yield bench.ratio(f"`check`, {name}, never seen", ours, "DSH opening it", theirs, 0.1)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        *(cold_cat, idle_cat, other_mounts, warm_cat, warm_sed, upgraded, tail, many, passthrough),
        *(sed, turns, working_folder, grep, ls, check, harness),
    )
}
