"""Prints a line for each input that the seeded tests make from recordings of the formats in the arguments."""

import hashlib
import sys
import tempfile
from pathlib import Path

from devtools import turn_edits
from devtools.conformance import mutants

formats = [int(argument) for argument in sys.argv[1:]]
for log_format in formats:
    for number in range(40):
        for make in (mutants.make, mutants.make_for_next_turn):
            mutant = make("ci", number, log_format)
            print("mutant", mutant.name, mutant.sound.id, mutant.digest(), ascii(mutant.description))
with tempfile.TemporaryDirectory() as scratch:
    for subject in turn_edits.subjects(formats, Path(scratch)):
        for case in turn_edits.cases(subject):
            print("edit", case, hashlib.sha256(subject.log.read_bytes()).hexdigest())
