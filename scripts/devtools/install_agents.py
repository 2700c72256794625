"""Install the real agents that the tests run into ${XDG_CACHE_HOME:-~/.cache}/sessionfs-harness."""

import argparse

from .codex import process as codex
from .dsh import releases
from .dsh.frames import Frames
from .errors import exits_2_without_verdict


@exits_2_without_verdict
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=("newest-dsh", "dsh", "codex"), help="dsh is every release")
    agent = parser.parse_args().agent
    if agent == "codex":
        codex.executable()
    else:
        for release in releases.ALL if agent == "dsh" else [releases.LATEST]:
            releases.executable(release)
        Frames()
    return 0
