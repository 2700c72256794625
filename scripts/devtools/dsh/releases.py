"""The releases of the harness that the driver can install and run."""

from collections.abc import Sequence
from pathlib import Path

from .. import wheels

#: One release for each log format that a release writes. `scripts/conformance` asks all of these.
FORMATS = {"0.2.1rc2": 4, "0.1.5rc1": 3, "0.1.2rc1": 0}
#: Earlier writers of format 0.
OLDER = ("0.1.2a3", "0.1.1rc1")
ALL = (*FORMATS, *OLDER)
LATEST = "0.2.1rc2"


def has_profiles(version: str) -> bool:
    """The oldest wheel holds a bare agent that takes its whole configuration from one file, and has no caches."""
    return version != "0.1.1rc1"


def install_readers(formats: Sequence[int]) -> None:
    """Installs each release in `FORMATS` that reads one of these formats. Call it while there is still a network."""
    for release, newest_format in FORMATS.items():
        if min(formats) <= newest_format:
            executable(release)


def executable(version: str) -> Path:
    target = wheels.installed(f"deepseek-harness-runtime-bin=={version}", version)
    runtime = target / "deepseek_harness_runtime" / "runtime"
    # Sidecar programs extend the main executable's name, so it sorts first.
    return min(runtime.glob("deepseek-harness-sdk-runtime-*" if has_profiles(version) else "dsh-jsonrpc-agent-pkg-*"))
