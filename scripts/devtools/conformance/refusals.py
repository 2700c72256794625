"""Does the advice of `check` cure a conversation that a provider refuses for a reason that sessionfs does not know?

Each trial draws a rule for the provider, plays a conversation in the real DSH until two turns are refused, and then
runs the command that `check` gives and tries a turn, until one is answered.
"""

import itertools
import json
import os
import random
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import netns
from ..dsh import layout, releases
from ..dsh.mock_model import Json, MockModel, Reply
from ..dsh.process import MODEL, Harness
from . import provider_rules, tables
from .provider_rules import Rule, Turn

LEAST_CURED = 0.95
MOST_COMMANDS = 3
#: Only this model keeps updates in the history, and only the releases from format 3 on have it.
OTHER_MODEL = "deepseek-flash"
COLUMNS = ("stuck", "1 command", "2 commands", "3 commands", "not cured", "words", "words sent")


class Provider:
    """The mock model's side of a trial."""

    def __init__(self) -> None:
        self.rule: Rule | None = None
        self.error = ""
        self.replies: list[Reply] = []
        self.last_answered = ""
        #: The size of the last request that was answered before the turn at fault.
        self.usual_size = 0

    def refusal(self, request: Json, size: int) -> str | None:
        blocks = provider_rules.blocks_of(request)
        return self.error if self.rule and self.rule.refuses(blocks, size, self.usual_size) else None

    def respond(self, request: Json) -> Reply:
        if not request.get("tools"):  # DSH asks for a title or a summary.
            return Reply(text="The harvest")
        self.last_answered = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
        return self.replies.pop(0) if self.replies else Reply("A short answer will do.", "Still here.")


class Trial:
    """One conversation. Its turns hold words that no other turn has, to tell which of them still reach the model."""

    def __init__(self, binary: Path, home: Path, harness: Harness, provider: Provider, name: str) -> None:
        self._binary, self._home, self._harness, self._provider, self._name = binary, home, harness, provider, name
        self._words: list[str] = []
        self.commands: list[str] = []

    def get_stuck(self, chance: random.Random, rule: Rule) -> bool:
        """Returns false if the rule does not bite, as when this release does not send what it looks for."""
        provider, is_late = self._provider, rule.may_come_late and chance.random() < 0.5
        provider.rule, provider.error = None, chance.choice(chance.choice([rule.errors, provider_rules.VAGUE]))
        numbers = itertools.count(1)
        self._harness.call("create", id=self._name, cwd=str(self._home))
        for _ in range(chance.randint(2, 4)):
            self._play(self._ordinary_turn(next(numbers), has_call=chance.random() < 0.5, counts=True))
        provider.usual_size = len(provider.last_answered.encode())
        provider.rule = None if is_late else rule
        self._play(rule.spoil(self._ordinary_turn(next(numbers), has_call=True, counts=False)))
        for _ in range(chance.randint(1, 2) if is_late else 0):
            self._play(self._ordinary_turn(next(numbers), has_call=chance.random() < 0.5, counts=True))
        provider.rule = rule
        is_stuck = not any(self._play(Turn("Are you there?", ())) for _ in range(2))
        self._harness.call("close", id=self._name)
        return is_stuck

    def follow_advice(self) -> bool:
        """Returns whether a turn was answered."""
        (log,) = (session.log for session in layout.sessions(self._home / "sessions") if session.id == self._name)
        for _ in range(MOST_COMMANDS):
            os.utime(log, (0, 0))  # A format 0 log that has just grown counts as open.
            report = json.loads(self._run(["check", "--json", "--harness", self._harness.version, str(log)], 1))
            argv = next((it.get("argv") for it in report["problems"] if it["severity"] == "error"), None)
            if not argv:
                break
            self.commands.append(" ".join(word for word in argv[1:] if word != str(log)))
            self._run(argv[1:], 0)
            self._harness.call("resume", id=self._name)
            is_answered = self._play(Turn("Please go on.", ()))
            self._harness.call("close", id=self._name)
            if is_answered:
                return True
        return False

    def count_words(self) -> tuple[int, int]:
        """Returns how many words the turns that are not at fault have, and how many the last request held."""
        return len(self._words), sum(word in self._provider.last_answered for word in self._words)

    def _ordinary_turn(self, number: int, has_call: bool, counts: bool) -> Turn:
        asked, printed, answered = (f"{what}{number}of{self._name}" for what in ("asked", "printed", "answered"))
        call = provider_rules.bash(f"call_{number}", f"echo {printed[::-1]} | rev")
        replies = [Reply("I will look.", calls=(call,))] if has_call else []
        if counts:
            self._words += [asked, answered, *([printed] if has_call else [])]
        return Turn(f"Count the crates, {asked}.", (*replies, Reply("That will do.", f"There are nine, {answered}.")))

    def _play(self, turn: Turn) -> bool:
        self._provider.replies = list(turn.replies)
        return bool(self._harness.call("turn", id=self._name, text=turn.prompt)["kind"] == "completed")

    def _run(self, arguments: list[str], status: int) -> str:
        environment = {"HOME": str(self._home / "user"), "DSH_HOME": str(self._home)}
        done = subprocess.run([self._binary, *arguments], capture_output=True, text=True, env=environment)
        if done.returncode != status:
            raise RuntimeError(f"sessionfs {arguments} exited {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout


def _trials(binary: Path, release: str, model: str, seeds: list[str]) -> Iterator[tuple[Rule, Counter[str]]]:
    provider = Provider()
    with (
        tempfile.TemporaryDirectory(prefix="conformance-") as home,
        MockModel(provider.respond, refusal=provider.refusal) as mock,
        Harness(release, mock.url, model=model, dsh_home=Path(home).resolve()) as harness,
    ):
        harness.call("ready")
        for number, seed in enumerate(seeds):
            chance, trial = random.Random(seed), Trial(binary, Path(home).resolve(), harness, provider, f"t{number}x")
            rule = provider_rules.draw(chance)
            if not trial.get_stuck(chance, rule):
                continue
            if trial.follow_advice():
                words, sent = trial.count_words()
                yield rule, Counter({"stuck": 1, COLUMNS[len(trial.commands)]: 1, "words": words, "words sent": sent})
            else:
                print(ascii(f"{seed} ({release}, {model}, {rule.name}, {provider.error}): {trial.commands}")[1:-1])
                yield rule, Counter({"stuck": 1, "not cured": 1})


def run(binary: Path, formats: Sequence[int], count: int, seed: str) -> int:
    writers = [release for release, written in releases.FORMATS.items() if written in formats]
    setups = [(release, MODEL) for release in writers]
    setups += [(release, OTHER_MODEL) for release in writers if release == releases.LATEST]
    releases.install_readers(formats)
    netns.loopback_only()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for first, (release, model) in enumerate(setups):
        seeds = [f"{seed}/{number}" for number in range(first, count, len(setups))]
        for rule, found in _trials(binary, release, model, seeds):
            counts[rule.name] += found
    total = sum(counts.values(), Counter[str]())
    rows = [((name,), found) for name, found in [*sorted(counts.items()), ("all", total)]]
    cured, sent = 1 - total["not cured"] / max(1, total["stuck"]), total["words sent"] / max(1, total["words"])
    print(tables.markdown(("the provider refuses",), COLUMNS, rows), end="")
    print(f"{cured:.2%} ran within {MOST_COMMANDS} commands, with {sent:.2%} of the words of the turns not at fault.")
    return 0 if total["stuck"] and cured >= LEAST_CURED else 1
