"""Kill a mount with SIGKILL at random moments of a save, and check what is left each time.

The log must be wholly old or wholly new, and new if the save had returned. The next mount must clear
away the leftovers and leave a history that `sha256sum -c` passes. At the end the real harness must list
a sample of the roots as the kills left them. Exit status: 0 if all of that held, else 1.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from ..paths import HARNESS
from ..sandbox import Sandbox, require

ROOTS_LISTED = 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    dice = random.Random(args.seed)
    outcomes: Counter[str] = Counter()

    with Sandbox() as sandbox:
        root = sandbox.folder / "root"
        (stored,) = sandbox.grow(root, "300K")
        shown = sandbox.shown(root, stored)
        with sandbox.mounted(root):
            text = shown.read_bytes()
            started = time.monotonic()
            save(sandbox, shown, text, 0).wait()
            duration = time.monotonic() - started

        for number in range(1, args.kills + 1):
            old = stored.read_bytes()
            server = sandbox.serve(root)
            require(
                leftovers(sandbox, stored) == [], f"kill {number - 1}: the next mount left {leftovers(sandbox, stored)}"
            )
            (history,) = sandbox.state.glob("history/**/SHA256SUMS")
            subprocess.run(["sha256sum", "-c", "--quiet", history.name], cwd=history.parent, check=True)

            saver = save(sandbox, shown, text, number)
            time.sleep(dice.uniform(0, 1.3 * duration))
            server.kill()
            server.wait()
            has_returned = saver.wait() == 0

            is_new = sandbox.run("cat", stored) == edited(text, number)
            require(is_new or stored.read_bytes() == old, f"kill {number}: the log is neither old nor new")
            require(is_new or not has_returned, f"kill {number}: the save returned, and the log is old")
            outcomes["new" if is_new else "old"] += 1
            if leftovers(sandbox, stored):
                outcomes["with leftovers"] += 1
            if leftovers(sandbox, stored) and outcomes["with leftovers"] <= ROOTS_LISTED or number == args.kills:
                shutil.copytree(root, sandbox.folder / "left" / str(number))

        roots = list((sandbox.folder / "left").iterdir())
        verdicts = subprocess.run([HARNESS / "oracle", *roots], check=True, stdout=subprocess.PIPE).stdout.splitlines()
        require(sum(json.loads(line)["listed"] for line in verdicts) == len(roots), "the harness misses a session")
    print(f"{args.kills} kills: {dict(outcomes)}; DSH lists and opens all {len(roots)} roots sampled")


def edited(text: bytes, number: int) -> bytes:
    """Changes a row of every step. It is no reply, whose stream pieces the save would change too."""
    return re.sub(rb'(?m)^(\{"type":"step/start","seq":\d+,"time":)\d+', rb"\g<1>%d" % (number + 1), text)


def save(sandbox: Sandbox, shown: Path, text: bytes, number: int) -> "subprocess.Popen[bytes]":
    """Starts a save: in place, or by rename."""
    source = sandbox.folder / "new"
    source.write_bytes(edited(text, number))
    script = 'cp "$0" "$1"' if number % 2 else 'cp "$0" "$1.new" && mv "$1.new" "$1"'
    return subprocess.Popen(["sh", "-c", script, source, shown], stderr=subprocess.DEVNULL)


def leftovers(sandbox: Sandbox, stored: Path) -> list[Path]:
    return [*stored.parent.glob(".sessionfs-*"), *sandbox.state.glob("pending/*")]
