"""Put one mount under 32 readers, 4 editors and a live harness, and check every byte that is read.

An editor changes one digit of a log, so each read of it must equal one of two texts. Each read of the
live session must be the start of what the harness stored in the end. Nobody may wait for a minute, and
the mount's memory and descriptors and the kernel's inodes must level off. Exit status: 0 if so, else 1.
"""

import argparse
import errno
import hashlib
import json
import multiprocessing
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.pool import AsyncResult
from pathlib import Path
from random import Random

from ..paths import HARNESS
from ..sandbox import Sandbox, require

READERS, EDITORS = 32, 4
LONGEST_WAIT = 60
#: The time of line 2 starts with one digit or the other.
SPELLINGS = (b'"time":1', b'"time":2')
FLIP = ("-e", '2s/"time":1/"time":2/;t', "-e", '2s/"time":2/"time":1/')


@dataclass(frozen=True)
class Scene:
    #: Each log in the mount, and a plain copy of its first text.
    logs: list[tuple[Path, Path]]
    live: Path
    until: float


@dataclass
class Tally:
    counts: Counter[str]
    #: The length and hash of each read of the live session.
    live_reads: set[tuple[int, bytes]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    args = parser.parse_args()
    with Sandbox() as sandbox:
        root = sandbox.folder / "root"
        # Twice the text that the cache holds, so that it never stops evicting.
        stored = sandbox.grow(root, "4M", "--sessions", "8")
        copies = [sandbox.folder / f"{number}.jsonl" for number in range(len(stored))]
        for log, copy in zip(stored, copies, strict=True):
            copy.write_bytes(sandbox.run("cat", log))
        hold = ["--hold", "--interval", "0.1", "--rate", "0", "--cwd", str(sandbox.folder / "work")]
        with (
            (sandbox.folder / "turns").open("w+b") as turns,
            subprocess.Popen([HARNESS / "record", *hold, root], stdout=turns) as harness,
            sandbox.mounted(root, "--cache-size", "16M") as server,
        ):
            try:
                while not (said := Path(turns.name).read_bytes()).endswith(b"\n"):
                    require(harness.poll() is None, "the harness did not start")
                    time.sleep(0.1)
                live = Path(json.loads(said.splitlines()[0])["path"])
                logs = [(sandbox.shown(root, log), copy) for log, copy in zip(stored, copies, strict=True)]
                tallies, samples = run(Scene(logs, sandbox.shown(root, live), time.time() + args.seconds), server.pid)
            finally:
                harness.terminate()
        check_live_reads(sandbox.run("cat", live), {read for tally in tallies for read in tally.live_reads})
        subprocess.run([HARNESS / "oracle", root], check=True, stdout=subprocess.DEVNULL)
        counts = sum((tally.counts for tally in tallies), Counter[str]())
        counts["turns of the harness"] = len(Path(turns.name).read_bytes().splitlines())
        print(*(f"{count:,} {name}" for name, count in sorted(counts.items())), sep="\n")
        check_levels(samples)


def run(scene: Scene, server: int) -> tuple[list[Tally], list[dict[str, float]]]:
    samples = []
    with multiprocessing.Pool(READERS + EDITORS) as pool:
        steps = [read] * READERS + [edit] * EDITORS
        jobs: list[AsyncResult[Tally]] = [pool.apply_async(repeat, (scene, *job)) for job in enumerate(steps)]
        while time.time() < scene.until and not any(job.ready() for job in jobs):
            samples.append(sample(server))
            time.sleep(0.5)
        finished_first = sorted(jobs, key=lambda job: not job.ready())
        return [job.get(LONGEST_WAIT) for job in finished_first], samples


def repeat(scene: Scene, seed: int, step: Callable[[Scene, Random, Tally], None]) -> Tally:
    dice, tally = Random(seed), Tally(Counter(), set())
    while (started := time.time()) < scene.until:
        step(scene, dice, tally)
        assert time.time() - started < LONGEST_WAIT, f"one {step.__name__} took over a minute"
    return tally


def read(scene: Scene, dice: Random, tally: Tally) -> None:
    if dice.random() < 0.1:
        text = scene.live.read_bytes()
        assert text.endswith(b"\n"), "the live session was read up to the middle of a row"
        tally.live_reads.add((len(text), hashlib.sha256(text).digest()))
        tally.counts["reads of the live session"] += 1
        return
    shown, copy = dice.choice(scene.logs)
    size = copy.stat().st_size
    start, length = (0, size) if dice.random() < 0.2 else (dice.randrange(size), dice.randrange(1 << 18))
    with shown.open("rb") as log, copy.open("rb") as original:
        digit = len(original.readline()) + original.readline().index(SPELLINGS[0]) + len(SPELLINGS[0]) - 1
        log.seek(start)
        got, wanted = bytearray(log.read(length)), os.pread(original.fileno(), length, start)
    if start <= digit < start + length and got[digit - start] == SPELLINGS[1][-1]:
        got[digit - start] = SPELLINGS[0][-1]
    assert got == wanted, f"wrong bytes in {shown}, from {start}"
    tally.counts.update({"reads": 1, "bytes read": len(got)})


def edit(scene: Scene, dice: Random, tally: Tally) -> None:
    is_live = dice.random() < 0.05
    shown = scene.live if is_live else dice.choice(scene.logs)[0]
    done = subprocess.run(["sed", "-i", *FLIP, shown], stderr=subprocess.PIPE, text=True, env={"LC_ALL": "C"})
    expected = errno.EBUSY if is_live else errno.ESTALE
    if done.returncode != 0 or is_live:
        assert os.strerror(expected) in done.stderr, f"sed on {shown} exited {done.returncode}: {done.stderr}"
    tally.counts[f"saves refused with {errno.errorcode[expected]}" if done.returncode else "saves stored"] += 1


def sample(server: int) -> dict[str, float]:
    process = Path(f"/proc/{server}")
    slabs = Path("/proc/slabinfo").read_text().splitlines() if os.geteuid() == 0 else []
    levels = {
        "resident MiB": int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20,
        "descriptors": len(os.listdir(process / "fd")),
        "threads": len(os.listdir(process / "task")),
    }
    for line in slabs:
        if line.startswith("fuse_inode "):
            levels["kernel inodes"] = int(line.split()[1])
    return levels


def check_live_reads(final: bytes, reads: set[tuple[int, bytes]]) -> None:
    hasher, hashed = hashlib.sha256(), 0
    for length, digest in sorted(reads):
        hasher.update(final[hashed:length])
        hashed = length
        require(hasher.digest() == digest, f"a read of {length} bytes of the live session was wrong")


def check_levels(samples: list[dict[str, float]]) -> None:
    quarters = [samples[len(samples) * part // 4 : len(samples) * (part + 1) // 4] for part in range(4)]
    for name in samples[0]:
        peaks = [max(sample[name] for sample in quarter) for quarter in quarters]
        print(f"{name}, peak in each quarter: {', '.join(f'{peak:.0f}' for peak in peaks)}")
        require(peaks[3] <= 1.25 * max(peaks[:2]) + 16, f"{name} did not level off")
