"""The sound logs that mutants are made from."""

import copy
import functools
from random import Random

from ..dsh import layout, recordings, releases
from ..dsh.process import MODEL
from . import episodes, logs
from .builder import ROUTE, Builder, text
from .logs import Log

SCENARIOS = ("chat", "tools", "compacted", "parent")
#: Rows added at the end. A reader that drops rows loses them all: more than any upgrade or resume adds.
PADDING = 24
#: DSH sends this model images, and each change of the system prompt where it happened.
FLASH = "deepseek-flash"


def prepare(formats: list[int]) -> None:
    """Installs and records what is not in the cache folder yet, which may need the network."""
    logs.frames()
    for log_format in set(formats) & set(releases.FORMATS.values()):
        _recorded(log_format)


def pick(log_format: int, random: Random, model: str = MODEL) -> Log:
    """A log of the real harness or a built one, equally often. It ends by selecting `model` for the next turn."""
    if log_format in releases.FORMATS.values() and random.random() < 0.5:
        log = copy.deepcopy(random.choice(_recorded(log_format)))
    else:
        log = _built(log_format, random, model)
    seq = sum(map(logs.event_count, log.rows[1:]))
    route = ROUTE | {"model": model}
    log.rows += [{"type": "model/selection", "seq": seq + n, "time": 9, "data": {**route}} for n in range(PADDING)]
    return log


@functools.cache
def _recorded(log_format: int) -> list[Log]:
    found = []
    for scenario in SCENARIOS:
        root = recordings.recorded(recordings.release_writing(log_format), scenario)
        family = [_shortened(logs.read(session.log)) for session in layout.sessions(root)]
        found += [Log(log.format, log.id, log.rows, [other for other in family if other is not log]) for log in family]
    return found


def _shortened(log: Log) -> Log:
    """Most of a short log is tool definitions, which would draw most mutations."""
    for row in log.rows:
        if row["type"] == "request/header":
            del row["data"]["header"]["tools"][2:]
    return log


def _built(log_format: int, random: Random, model: str) -> Log:
    builder = Builder(log_format)
    with builder.turn():
        builder.reply([text("Hello there.")])
    for episode in random.sample(episodes.EPISODES, 3):
        # No home has the images of a built log, so a model that is sent them would fail on the sound log too.
        if model != FLASH or episode is not episodes.attachments:
            episode(builder)
    if model == FLASH:
        episodes.update(builder)
    if random.random() < 0.2:
        episodes.unfinished(builder)
    return builder.log
