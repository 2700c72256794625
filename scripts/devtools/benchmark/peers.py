"""Installs the programs that sessionfs is measured against."""

import os
import shutil
import subprocess
import sys

from .data import FOLDER

#: The Debian package of each program.
DEBIAN = {
    "zstd": "zstd",
    "jq": "jq",
    "rg": "ripgrep",
    "archivemount": "archivemount",
    "bindfs": "bindfs",
    "fusermount3": "fuse3",
}
RATARMOUNT = FOLDER / "ratarmount" / "bin" / "ratarmount"


def install() -> None:
    if missing := [package for program, package in DEBIAN.items() if not shutil.which(program)]:
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "-qq"]
        if not shutil.which("apt-get"):
            sys.exit(f"bench: please install {', '.join(missing)}")
        subprocess.run([*apt, "update"], check=True, stdout=sys.stderr)
        subprocess.run([*apt, "install", "-y", *missing], check=True, stdout=sys.stderr)
    if not RATARMOUNT.exists():
        subprocess.run([sys.executable, "-m", "venv", RATARMOUNT.parent.parent], check=True)
        subprocess.run([RATARMOUNT.with_name("pip"), "install", "--quiet", "ratarmount"], check=True, stdout=sys.stderr)
