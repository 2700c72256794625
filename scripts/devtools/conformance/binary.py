"""Runs the sessionfs binary on mutants."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import logs
from .mutants import Mutant, files_of

ROOTS_PER_CALL = 500


@dataclass(frozen=True)
class Sessionfs:
    binary: Path
    #: Holds the roots, and stands in for the user's home.
    scratch: Path

    def run(self, *arguments: str | Path, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Fails unless the exit status is 0 or 1."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch / "home")}
        done = subprocess.run([self.binary, *arguments], input=stdin, capture_output=True, env=environment)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"sessionfs {arguments[0]} exited {done.returncode}: {done.stderr.decode()[-2000:]}")
        return done

    def root(self, mutant: Mutant) -> Path:
        root = self.scratch / "mutants" / mutant.name
        if not root.exists():
            logs.write(mutant.files, root)
        return root

    def errors(self, release: str, mutants: list[Mutant]) -> list[list[str]]:
        """For each mutant, the errors of the logs that `check` calls broken."""
        found: dict[str, list[str]] = {mutant.name: [] for mutant in mutants}
        for start in range(0, len(mutants), ROOTS_PER_CALL):
            roots = map(self.root, mutants[start : start + ROOTS_PER_CALL])
            for report in map(
                json.loads, self.run("check", "--json", "--harness", release, *roots).stdout.splitlines()
            ):
                if report["state"] != "broken":
                    continue
                name = Path(report["path"]).relative_to(self.scratch / "mutants").parts[0]
                problems = (problem for problem in report["problems"] if problem["severity"] == "error")
                found[name] += [f"{problem['line']}: {problem['rule']}: {problem['message']}" for problem in problems]
        return list(found.values())

    def saved_root(self, name: str) -> Path:
        return self.scratch / "saves" / name

    def refusal(self, name: str, before: logs.Log, after: logs.Log) -> str | None:
        """Why `edit` does not store `after` over `before`."""
        root = self.saved_root(name)
        logs.write(files_of(before), root)
        (text := root / "text").write_bytes(b"".join(after.lines()))
        # No release that writes format 0 takes a lock, so a log that has just grown counts as open.
        os.utime(root / before.path(), (0, 0))
        done = self.run("edit", root / before.path(), "--", "sh", "-c", 'cat >/dev/null; cat "$0"', text)
        return done.stderr.decode(errors="replace").strip() if done.returncode else None
