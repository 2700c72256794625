"""Put a log just below and just past each limit in one root, and use them under a memory cap of 1 GiB.

Below a limit a log must pass `check`, read whole and take a save. Past it, it must be refused with the
limit's name, while the other logs stay readable. Exit status: 0 if so, else 1.
"""

import resource
import subprocess
import time
from pathlib import Path

from ..sandbox import Sandbox, require

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
BLOCK = 128 * KIB


def frame(parts: list[tuple[bytes, int]], window_log: int = 21) -> bytes:
    """Each part is a byte and how often it repeats, which zstd stores in four bytes a block."""
    sizes = [(byte, min(BLOCK, count - done)) for byte, count in parts for done in range(0, count, BLOCK)]
    blocks = b"".join((size << 3 | 0b010).to_bytes(3, "little") + byte for byte, size in sizes)
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(window_log - 10) << 3]) + blocks + b"\x01\0\0"


def row(length: int) -> list[tuple[bytes, int]]:
    return [(b'"', 1), (b"x", length - 2), (b'"', 1), (b"\n", 1)]


def nested(depth: int) -> list[tuple[bytes, int]]:
    return [(b"[", depth), (b"]", depth), (b"\n", 1)]


def main() -> None:
    mebibyte = frame(row(MIB - 1))
    sound = {
        "row of 512 MiB": (frame(row(512 * MIB)), 512 * MIB + 1),
        "log of 16 GiB": (mebibyte * 16 * KIB, 16 * GIB),
        "nesting of 10,000": (frame(nested(10_000)), 20_001),
        "window of 128 MiB": (frame(row(MIB - 1) * 256, window_log=27), 256 * MIB),
    }
    refused = {
        "row of 512 MiB and a byte": (frame(row(512 * MIB + 1)), "512 MiB"),
        "log of 16 GiB and a row": (mebibyte * 16 * KIB + frame(row(2)), "16 GiB"),
        "bomb of 1 TiB in one row": (frame(row(1024 * GIB)), "512 MiB"),
        "bomb of 1 TiB in short rows": (frame([(b"\n", 1024 * GIB)]), "16 GiB"),
        "nesting of 10,001": (frame(nested(10_001)), "10000"),
        "window of 256 MiB": (frame(row(9), window_log=28), "128 MiB"),
    }
    with Sandbox() as sandbox:
        root = sandbox.folder / "root"
        root.mkdir()
        for name, (stored, _) in {**sound, **refused}.items():
            (root / f"{name}.jsonl.zst").write_bytes(stored)
        resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))
        print("| Log | `check` | Through a mount |\n|---|---|---|")
        with sandbox.mounted(root) as server:
            for name, (_, length) in sound.items():
                status, said, seconds = check(sandbox, root / f"{name}.jsonl.zst")
                require(status == 0, f"{name}: {said}")
                require(read(sandbox, name) == length, f"{name}: the mount shows another length")
                if length < 16 * GIB:
                    with shown(sandbox, name).open("ab") as log:
                        log.write(b"0\n")
                    require(read(sandbox, name) == length + 2, f"{name}: a row was not stored")
                used = "reads whole" + ", takes a save" * (length < 16 * GIB)
                print(f"| {name} | passes in {seconds:.1f} s | {used} |", flush=True)
            for name, (_, limit) in refused.items():
                status, said, seconds = check(sandbox, root / f"{name}.jsonl.zst")
                require(status == 1 and limit in said.replace(name, ""), f"{name}: {said}")
                used = "reads whole" if read(sandbox, name) else "`EFBIG`"
                require(read(sandbox, "nesting of 10,000") == 20_003, f"{name}: another log is unreadable")
                print(f"| {name} | refused in {seconds:.1f} s | {used} |", flush=True)
            require(server.poll() is None, "the mount has died")


def check(sandbox: Sandbox, log: Path) -> tuple[int, str, float]:
    started = time.monotonic()
    done = subprocess.run([sandbox.binary, "check", log], env=sandbox.env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr, time.monotonic() - started


def shown(sandbox: Sandbox, name: str) -> Path:
    return sandbox.mountpoint / "sessions" / f"{name}.jsonl"


def read(sandbox: Sandbox, name: str) -> int | None:
    """How many bytes the mount gives, or None if it refuses the log as too large."""
    try:
        with shown(sandbox, name).open("rb", buffering=0) as log:
            buffer = bytearray(MIB)
            return sum(iter(lambda: log.readinto(buffer), 0))
    except OSError as error:
        require(error.strerror == "File too large", f"{name}: {error}")
        return None
