"""Install the real agents that the tests run into ${XDG_CACHE_HOME:-~/.cache}/sessionfs-harness."""

import argparse

from .codex import process as codex
from .dsh import releases
from .errors import exits_2_without_verdict


@exits_2_without_verdict
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=("dsh", "codex"))
    if parser.parse_args().agent == "codex":
        codex.executable()
    else:
        for release in releases.ALL:
            releases.executable(release)
    return 0
