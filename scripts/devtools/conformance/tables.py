"""Prints counts."""

from collections import Counter
from collections.abc import Iterable


def markdown(
    keys: tuple[str, ...], columns: tuple[str, ...], rows: Iterable[tuple[tuple[str, ...], Counter[str]]]
) -> str:
    """Each row starts with its values for `keys`."""
    lines = [(*keys, *columns), ("---",) * (len(keys) + len(columns))]
    lines += [(*names, *(f"{counts[column]:,}" for column in columns)) for names, counts in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
