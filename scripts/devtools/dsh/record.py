"""Have the real harness write sessions into ROOT, talking to a mock model on loopback."""

import argparse
import itertools
import json
import signal
import sys
import time
from pathlib import Path

from .. import netns
from . import layout, releases
from .mock_model import MockModel
from .process import Harness, HarnessError
from .recordings import SCENARIOS
from .scenarios import Script

HEALTHY = ("chat", "tools", "compacted", "parent")


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harness", choices=releases.ALL, default=releases.LATEST)
    parser.add_argument("--cwd", type=Path, default=Path("/tmp/demo"), help="the sessions' workspace; tools write here")
    parser.add_argument("--compression", choices=("zstd", "none"), default="zstd")
    parser.add_argument("--rate", type=float, default=200, help="model tokens per second; 0 for no pauses")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--only", choices=SCENARIOS, action="append", help="record just this session (repeatable)")
    mode.add_argument("--incident", action="store_true", help="record two sessions that a plugin makes unopenable")
    mode.add_argument("--migrate", action="store_true", help="resume every session in ROOT, in place, for one turn")
    mode.add_argument("--hold", action="store_true", help="keep one session open, adding turns until killed")
    parser.add_argument("--id", default="held", help="with --hold: the session to resume or create")
    parser.add_argument("--interval", type=float, default=0.5, help="with --hold: idle seconds between turns")
    parser.add_argument("root", metavar="ROOT", type=Path)
    return parser.parse_args()


def hold(harness: Harness, script: Script, args: argparse.Namespace) -> None:
    """Prints one JSON line each time a turn is on disk."""
    if any(session.id == args.id for session in layout.sessions(args.root)):
        harness.call("resume", id=args.id)
    else:
        harness.call("create", id=args.id, cwd=str(args.cwd.resolve()))
    for number in itertools.count(1):
        script.short_turn(harness, args.id, number)
        log = next((str(s.log) for s in layout.sessions(args.root) if s.id == args.id), None)
        print(json.dumps({"turn": number, "id": args.id, "path": log, "harness_pid": harness.pid}), flush=True)
        time.sleep(args.interval)


def migrate(harness: Harness, script: Script, root: Path) -> None:
    for session in layout.sessions(root):
        harness.call("resume", id=session.id)
        script.short_turn(harness, session.id, 1)
        harness.call("close", id=session.id)


def record(args: argparse.Namespace) -> None:
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda number, _: sys.exit(0 if args.hold else 128 + number))
    args.cwd.mkdir(parents=True, exist_ok=True)
    releases.executable(args.harness)  # Installs while there is still a network.
    netns.loopback_only()

    script = Script(args.cwd.resolve())
    plugins = ["brave-search.mjs"] if args.incident else []
    with MockModel(script.respond, args.rate) as model, Harness(args.harness, model.url, plugins) as harness:
        harness.call("mount", root=str(args.root.resolve()), compression=args.compression)
        if args.hold:
            hold(harness, script, args)
        elif args.migrate:
            migrate(harness, script, args.root)
        elif args.incident:
            script.searches(harness, "one-search", [1])
            script.searches(harness, "five-searches", [3, 2])
        else:
            for name in args.only or HEALTHY:
                getattr(script, name)(harness)


def main() -> None:
    try:
        record(parse_args())
    except HarnessError as error:
        sys.exit(f"record: {error.error_class}: {error}")
