"""Does the copy that `export --anonymize` makes of a mutant have the mutant's state?"""

import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ..dsh import releases
from ..dsh.judge import Judge
from ..dsh.mock_model import MockModel, Reply
from . import oracle, tables
from .binary import Sessionfs
from .mutants import Mutant

LEAST_KEPT = 0.9
COLUMNS = ("mutants", "broken", "stuck", "keep their state", "and their rules", "differ silently", "DSH agrees")
STATES = ("sound", "stuck", "broken")


class Trial:
    def __init__(self, _cache: Path | None) -> None:
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)

    def run(self, sessionfs: Sessionfs, mutants: list[Mutant]) -> Iterator[tuple[Mutant, str]]:
        """Yields each mutant of whose copy `check` or the newest DSH says something else."""
        newest = max(releases.FORMATS, key=releases.FORMATS.__getitem__)
        with (
            MockModel(lambda _: Reply(text="Still here.")) as model,
            closing(Judge(newest, model.url, run_turn=False)) as judge,
        ):
            for mutant in mutants:
                yield from ((mutant, complaint) for complaint in self._try(sessionfs, judge, mutant))

    def _try(self, sessionfs: Sessionfs, judge: Judge, mutant: Mutant) -> Iterator[str]:
        root, home = sessionfs.root(mutant), sessionfs.scratch / "copies" / mutant.name
        packed = sessionfs.scratch / "copy.zip"
        is_told = b"the verdict differs" in sessionfs.run("export", "--anonymize", root, "-o", packed).stderr
        with zipfile.ZipFile(packed) as archive:
            archive.extractall(home)
        packed.unlink()
        (state, rules), (new_state, new_rules) = (_verdict(sessionfs, each) for each in (root, home / "sessions"))
        # DSH upgrades the logs that it opens, so it is asked last.
        error, new_error = (oracle.first_error(list(judge.root(each))) for each in (root, home / "sessions"))

        counts = self._counts[mutant.log.format]
        counts.update(["mutants", state])
        counts["keep their state"] += state == new_state
        counts["and their rules"] += (state, rules) == (new_state, new_rules)
        counts["differ silently"] += state != new_state and not is_told
        counts["DSH agrees"] += (error is None) == (new_error is None)
        if (state, rules) != (new_state, new_rules):
            yield f"it is {state} {rules}, and its copy is {new_state} {new_rules}"
        if (error is None) != (new_error is None):
            yield f"DSH says of it: {error or 'opens'}; and of its copy: {new_error or 'opens'}"

    def passes(self) -> bool:
        total = self._total()
        kept = min(total["keep their state"], total["DSH agrees"])
        return kept >= LEAST_KEPT * total["mutants"] and total["differ silently"] == 0

    def summary(self) -> str:
        total = self._total()
        rows = [((f"v{log_format}",), counts) for log_format, counts in sorted(self._counts.items())]
        table = tables.markdown(("format",), COLUMNS, [*rows, (("all",), total)])
        return f"{table}{total['keep their state'] / max(1, total['mutants']):.2%} of the mutants kept their state."

    def _total(self) -> Counter[str]:
        return sum(self._counts.values(), Counter())


def _verdict(sessionfs: Sessionfs, root: Path) -> tuple[str, list[str]]:
    """Returns the worst state in a root, and the rules of all its errors and warnings."""
    reports = [json.loads(line) for line in sessionfs.run("check", "--json", root).stdout.splitlines()]
    rules = {problem["rule"] for report in reports for problem in report["problems"]}
    return max((report["state"] for report in reports), key=STATES.index), sorted(rules)
