"""Run the real Codex against a mock model on loopback.

record  writes seven threads into a new CODEX_HOME: chat, tools, compacted, legacy, parent, fork, reverted.
judge   resumes a copy of each thread, runs a turn, and prints a JSON line. `ok` can be true with rows
        silently dropped, so compare `items` and `turns` too.
hold    keeps one thread loaded, in place, and runs each line of stdin as a turn. It rewrites config.toml.

Exit status: 0 if every thread resumes and shows its new turn, 1 if not, 2 if there is no verdict.
"""

import argparse
import json
from pathlib import Path

from .. import netns
from ..errors import exits_2_without_verdict
from . import layout
from .judge import judge
from .mock_model import MockModel
from .process import RELEASE, executable
from .record import hold, record


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["record", "judge", "hold"])
    parser.add_argument("home", metavar="HOME", type=Path, help="a CODEX_HOME; for record, a new folder")
    parser.add_argument("--release", default=RELEASE, help="a version of the wheel openai-codex-cli-bin")
    parser.add_argument("--binary", type=Path, help="use this executable instead")
    parser.add_argument("--compress", action="store_true", help="record: then have Codex compress the rollouts")
    parser.add_argument("--id", action="append", help="judge: only this thread (repeatable); hold: the thread")
    parser.add_argument("--full", action="store_true", help="judge: also print what was sent and what was shown")
    args = parser.parse_args()
    if args.command == "hold" and len(args.id or ()) != 1:
        parser.error("hold needs one --id")
    if args.command != "record" and not (args.id or layout.threads(args.home)):
        parser.error(f"{args.home} holds no rollout")
    return args


@exits_2_without_verdict
def main() -> int:
    args = parse_args()
    binary = args.binary.resolve() if args.binary else executable(args.release)  # While there is still a network.
    netns.loopback_only(required=True)
    home, model = args.home.resolve(), MockModel()
    all_ok = True
    if args.command == "record":
        record(binary, home, model.url, args.compress)
    elif args.command == "hold":
        hold(binary, home, model.url, args.id[0])
    else:
        for thread in args.id or layout.threads(home):
            verdict = judge(binary, home, model, thread)
            if not args.full:
                del verdict["sent"], verdict["shown"]
            print(json.dumps(verdict), flush=True)
            all_ok &= verdict["ok"]
    return 0 if all_ok else 1
