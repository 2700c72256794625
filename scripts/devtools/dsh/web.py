"""Serve the real `dsh web` from a DSH home that is kept, and run a command beside it. It changes that home.

Both run where there is no network but loopback, and the command's exit status is ours. The command gets:

    $DSH_URL        the page's address, with its token
    $DSH_BRIDGE_FD  a socket that takes the operations of devtools/dsh/bridge.mjs
    $MODEL_FOLDER   a folder in which the mock model keeps its last request, as request.json

The model answers "Answer to: PROMPT". If the prompt starts with "Search", it first calls a tool that writes an event
which DSH does not know. If it starts with "Wait", the model waits until the file go-on exists in its folder.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from .. import netns
from ..errors import exits_2_without_verdict
from . import releases
from .mock_model import Json, MockModel, Reply, ToolCall
from .process import Harness

#: DSH gets these variables from the caller, because a plugin or its installation needs them.
PASSED_ON = ("PATH", "SESSIONFS", "SESSIONFS_TIMEOUT", "XDG_CACHE_HOME", "XDG_STATE_HOME")
#: DSH adds messages of its own, so a prompt is recognised by its first word.
PROMPT = re.compile(r'"((?:Ask|Search|Wait) [^"]*)"')


def answer(request: Json, folder: Path) -> Reply:
    (folder / "request.json").write_text(json.dumps(request))
    has_replied = False
    for message in reversed(request["messages"]):
        if message["role"] == "assistant":
            has_replied = True
        elif prompts := PROMPT.findall(json.dumps(message["content"])):
            break
    else:
        return Reply(text="Still here.")
    prompt = prompts[-1]
    if prompt.startswith("Search") and not has_replied:
        return Reply(calls=(ToolCall(f"call_{uuid.uuid4().hex}", "brave_search", {"query": "quinces"}),))
    while prompt.startswith("Wait") and folder.exists() and not (folder / "go-on").exists():
        time.sleep(0.05)
    return Reply(text=f"Answer to: {prompt}")


@exits_2_without_verdict
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--harness", choices=list(releases.FORMATS), default=releases.LATEST)
    parser.add_argument("--add", metavar="TARBALL", type=Path, help="install this plugin first, which needs pnpm")
    parser.add_argument("home", metavar="DSH_HOME", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    executable = releases.executable(args.harness)  # Installs while there is still a network.
    netns.loopback_only()
    home, passed_on = args.home.resolve(), {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    with (
        tempfile.TemporaryDirectory(prefix="dsh-") as scratch,
        MockModel(lambda request: answer(request, Path(scratch)), strict=True) as model,
    ):
        if args.add:
            add = [str(executable), "plugin", "--profile", "web", "add", str(args.add.resolve())]
            env = {**passed_on, "HOME": scratch, "DSH_HOME": str(home), "DSH_TELEMETRY_DISABLED": "1"}
            subprocess.run(add, env=env, stdin=subprocess.DEVNULL, stdout=2, timeout=300, check=True)
        with Harness(args.harness, model.url, ["brave-search.mjs"], dsh_home=home, web=True, env=passed_on) as dsh:
            given = {"DSH_URL": dsh.address(), "DSH_BRIDGE_FD": str(dsh.bridge_fd), "MODEL_FOLDER": scratch}
            return subprocess.run(args.command, env=os.environ | given, pass_fds=[dsh.bridge_fd]).returncode
