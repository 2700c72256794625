#!/usr/bin/env python3
"""Stands for the command `dsh`: runs the newest release with these arguments, where it reaches only loopback."""

import os
import sys

from devtools import netns
from devtools.dsh import releases

executable = releases.executable(releases.LATEST)
netns.loopback_only()
home = os.environ["DSH_HOME"]
# The environment is built from nothing, so that no key or proxy setting of the caller reaches DSH.
environment = {"PATH": "/usr/bin:/bin", "HOME": home, "TMPDIR": home, "DSH_HOME": home, "DSH_TELEMETRY_DISABLED": "1"}
os.execve(executable, [executable, *sys.argv[1:]], environment)
