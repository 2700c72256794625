"""What the drivers of the real agents raise, and how their commands report it."""

import functools
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


class AgentError(Exception):
    """An agent refused a request, failed a turn or went away."""


def exits_2_without_verdict(main: Callable[[], int]) -> Callable[[], int]:
    """Keeps "the agent could not be asked" apart from status 1, which is the agent's own no."""

    @functools.wraps(main)
    def guarded() -> int:
        try:
            return main()
        except (AgentError, OSError, sqlite3.Error, subprocess.SubprocessError) as error:
            print(f"{Path(sys.argv[0]).name}: no verdict: {error}", file=sys.stderr)
            return 2

    return guarded
