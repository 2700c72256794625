"""Results, as Markdown tables and as a plot."""

import math
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Result:
    work: str
    format: str
    ours: float
    #: The most that `value` may be; None where the figure is only reported.
    target: float | None
    peer: str | None = None
    theirs: float = 1
    unit: str = "ms"

    @property
    def value(self) -> float:
        """The ratio to the peer, or without one the figure itself."""
        return self.ours / self.theirs

    @property
    def is_met(self) -> bool:
        return self.target is None or self.value <= self.target

    def cell(self) -> str:
        figure = f"{self.ours:,.0f} {self.unit}"
        if self.peer:
            figure = f"**{self.value:.2g}×** ({self.ours:,.0f} / {self.theirs:,.0f} {self.unit})"
        return figure + ("" if self.is_met else " MISSED")

    def limit(self) -> str:
        return "" if self.target is None else f"{self.target:g}" + ("×" if self.peer else f" {self.unit}")

    def line(self) -> str:
        return f"{self.format} {self.work} | {self.peer or ''} | {self.cell()} | {self.limit()}"


def tables(results: list[Result]) -> str:
    formats = list(dict.fromkeys(result.format for result in results))
    lines: list[str] = []
    for heading, has_peer in (("Work | Peer", True), ("Work", False)):
        rows: dict[str, dict[str, Result]] = {}
        for result in results:
            if bool(result.peer) == has_peer:
                name = " | ".join(part.replace("|", "\\|") for part in (result.work, result.peer) if part)
                rows.setdefault(name, {})[result.format] = result
        if rows:
            lines += [f"| {heading} | At most | {' | '.join(formats)} |", "|---" * (2 + has_peer + len(formats)) + "|"]
            for name, row in rows.items():
                limits = " / ".join(dict.fromkeys(result.limit() for result in row.values()))
                cells = (row[log_format].cell() if log_format in row else "" for log_format in formats)
                lines.append(f"| {name} | {limits} | {' | '.join(cells)} |")
            lines.append("")
    return "\n".join(lines)


def plot(results: list[Result]) -> str:
    """A dot per ratio on a logarithmic axis, and a bar at its target."""
    timed = [result for result in results if result.peer and result.target and result.target < 10]
    labels = list(dict.fromkeys(f"{result.work} / {result.peer}".replace("`", "") for result in timed))
    left, width, top, step = 560, 380, 50, 22
    bottom = top + step * len(labels)
    colours = {"v4": "#0969da", "v0": "#bc4c00"}

    def x(ratio: float) -> float:
        return round(left + width * (math.log10(min(max(ratio, 0.001), 10)) + 3) / 4, 1)

    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="22" text-anchor="end">our time ÷ the peer\'s (left is faster); ▮ is the target</text>',
        *(f'<text x="{left + 30 + 50 * n}" y="22" fill="{c}">● {f}</text>' for n, (f, c) in enumerate(colours.items())),
    ]
    for tick in (0.001, 0.01, 0.1, 1, 10):
        shapes.append(f'<path d="M{x(tick)} {top - 14}V{bottom - 8}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        shapes.append(f'<text x="{x(tick)}" y="{bottom + 8}" text-anchor="middle">{tick:g}×</text>')
    for row, label in enumerate(labels):
        shapes.append(f'<text x="{left - 12}" y="{top + step * row + 4}" text-anchor="end">{escape(label)}</text>')
    for result in timed:
        y = top + step * labels.index(f"{result.work} / {result.peer}".replace("`", ""))
        shapes.append(f'<path d="M{x(result.target or 1)} {y - 8}v16" stroke="black" stroke-width="3"/>')
        shapes.append(
            f'<circle cx="{x(result.value)}" cy="{y}" r="4.5" fill="{colours[result.format]}" opacity=".85"/>'
        )
    size = f'width="{left + width + 30}" height="{bottom + 24}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, *shapes, "</svg>", ""])
