"""Peak memory, how time grows with size, and the cost of doing nothing."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from ..sandbox import Word, require
from .data import logs
from .report import Result
from .speed import MOUNT, Bench, unseen_check


def peak_of_mount(bench: Bench, root: Path, script: str) -> float:
    shutil.rmtree(bench.sandbox.cache, ignore_errors=True)
    bench.shell(root, f"{MOUNT} && {script}")
    status = Path(f"/proc/{bench.sandbox.server_pid()}/status").read_text()
    bench.sandbox.run("unmount", bench.sandbox.mountpoint)
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def peak_of_command(bench: Bench, *words: Word, status: int = 0) -> float:
    shutil.rmtree(bench.sandbox.cache, ignore_errors=True)
    process = subprocess.Popen([bench.sandbox.binary, *words], env=bench.sandbox.env, stdout=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    require(process.returncode == status, f"sessionfs {words[0]} failed")
    return usage.ru_maxrss / 1024


def memory(bench: Bench) -> Iterator[Result]:
    def result(work: str, peak: float, target: float = 256) -> Result:
        return Result(f"peak RSS, {work}", bench.data.format, peak, target, unit="MiB")

    for name, source in (("1 GB", bench.data.log("1G")), ("one frame of 1 GB", bench.data.upgraded("1G"))):
        root = bench.data.copy(source)
        yield result(f"reading {name}", peak_of_mount(bench, root, 'cat "$LOG"'))
        yield result(f"checking {name}", peak_of_command(bench, "check", root))
        for words in (("ls",), ("grep", "the"), ("show", "--turns"), ("show", "--context"), ("show", "--markdown")):
            yield result(f"`{' '.join(words)}` of {name}", peak_of_command(bench, *words, logs(root)[0]))
        yield result(f"`hide` in {name}", peak_of_command(bench, "hide", logs(root)[0], "1000"))
        yield result(f"saving {name}", peak_of_mount(bench, root, 'sed -i \'2s/"time":1/"time":2/\' "$LOG"'))
        folder = bench.sandbox.folder / "work"
        yield result(f"`checkout` of {name}", peak_of_command(bench, "checkout", folder, root))
        bench.shell(root, 'sed -i \'2s/"time":2/"time":1/\' work/sessions/*/*/*.jsonl')
        yield result(f"`diff` of {name}", peak_of_command(bench, "diff", folder, status=1))
        yield result(f"`save` of {name}", peak_of_command(bench, "save", folder))
        shutil.rmtree(folder)
        # A row is missing near the start, so every later one must be renumbered.
        bench.sandbox.run("edit", "--rules", "json", logs(root)[0], "--", "sed", "3d")
        yield result(f"repairing {name}", peak_of_command(bench, "repair", root))
        shutil.rmtree(bench.sandbox.state)
    if bench.data.format == "v4":
        root = bench.data.sessions(10_000, "100K")
        yield result("listing 10,000 sessions, never seen", peak_of_mount(bench, root, 'ls -lR "$MNT/sessions"'), 100)
        for words in (("ls",), ("grep", "the")):
            work = f"`{' '.join(words)}` of 10,000 sessions, never seen"
            yield result(work, peak_of_command(bench, *words, root), 100)


def scaling(bench: Bench) -> Iterator[Result]:
    pairs = [("1 GB", bench.data.log("1G"), "100 MB", bench.data.log("100M"), 'cat "$LOG"')]
    if bench.data.format == "v4":
        stores = bench.data.sessions(10_000, "100K"), bench.data.sessions(1000, "100K")
        pairs.append(("10,000 sessions", stores[0], "1,000", stores[1], 'ls -lR "$MNT/sessions"'))
    for name, large, small_name, small, script in pairs:
        times = bench.medians(bench.cold(large, script), bench.cold(small, script))
        command = script.partition(' "')[0]
        yield bench.ratio(f"cold `{command}`, {name}", times[0], f"the same, {small_name}", times[1], 12)
        times = bench.medians(unseen_check(bench, large), unseen_check(bench, small))
        yield bench.ratio(f"`check`, {name}, never seen", times[0], f"the same, {small_name}", times[1], 12)


def idle(bench: Bench) -> Iterator[Result]:
    root = bench.data.log("100M")
    with bench.sandbox.mounted(root) as server:

        def used() -> int:
            return sum(
                int(path.read_text().split()[0]) for path in Path(f"/proc/{server.pid}/task").glob("*/schedstat")
            )

        bench.shell(root, 'cat "$LOG"')
        time.sleep(1)
        before = used()
        time.sleep(3)
        yield Result("CPU time of an idle mount in 3 s", bench.data.format, (used() - before) / 1000, 0, unit="µs")


PARTS = {part.__name__: part for part in (memory, scaling, idle)}
