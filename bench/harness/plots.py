"""Draws a series of rows as SVG: a line for each contender, on logarithmic axes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .contest import Result
from .measures import MEMORY, P99, RATE

WIDTH, HEIGHT = 680, 300
LEFT, RIGHT, TOP, BOTTOM = 80, 460, 45, 250
# Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = ("#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00")

Lines = dict[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    column: str
    factor: float = 1


PLOTS = (
    Plot("throughput", "Requests a second (higher is better)", RATE),
    Plot("p99", "p99 at a fixed rate, in ms (lower is better)", P99, 1e-3),
    Plot("memory", "Memory, as PSS in MiB (lower is better)", MEMORY),
)


def round_ticks(values: Sequence[float]) -> list[float]:
    """The run of 1, 2, 5, 10... that just encloses the values."""
    ladder = [step * 10.0**power for power in range(-3, 10) for step in (1, 2, 5)]
    low = max(tick for tick in ladder if tick <= min(values))
    high = min(tick for tick in ladder if tick > max(values))
    return [tick for tick in ladder if low <= tick <= high]


def place(value: float, ticks: Sequence[float], start: int, end: int) -> float:
    return round(start + (end - start) * math.log(value / ticks[0], ticks[-1] / ticks[0]), 1)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" dy="4" text-anchor="{anchor}">{words}</text>'


def elements(title: str, lines: Lines) -> Iterator[str]:
    counts = sorted({count for line in lines.values() for count, _ in line})
    ticks = round_ticks([value for line in lines.values() for _, value in line])
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>'
    yield f'<g font-weight="bold">{text(LEFT, 20, title)}</g>'
    yield text((LEFT + RIGHT) / 2, BOTTOM + 36, "Connections", "middle")
    for count in counts:
        yield text(place(count, counts, LEFT, RIGHT), BOTTOM + 16, f"{count:,}", "middle")
    for tick in ticks:
        y = place(tick, ticks, BOTTOM, TOP)
        yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 10, y, f"{tick:,.10g}", "end")
    for index, ((name, line), colour) in enumerate(zip(lines.items(), COLOURS)):
        points = [(place(x, counts, LEFT, RIGHT), place(y, ticks, BOTTOM, TOP)) for x, y in line]
        path = " ".join(f"{x},{y}" for x, y in points)
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        legend = (RIGHT + 30, TOP + 22 * index)
        for x, y in [*points, legend]:
            yield f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'
        yield text(legend[0] + 12, legend[1], name)


def lines_of(plot: Plot, results: Sequence[Result]) -> Lines:
    lines: Lines = {}
    for result in results:
        for name in result.samples:
            if result.row.connections and (value := result.detail(name, plot.column)):
                lines.setdefault(name, []).append((result.row.connections, value * plot.factor))
    return lines


def write_plots(results: Sequence[Result], folder: Path) -> None:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">'
    )
    for series in {result.row.name for result in results}:
        for plot in PLOTS:
            lines = lines_of(plot, [result for result in results if result.row.name == series])
            if any(len(line) > 1 for line in lines.values()):
                folder.mkdir(parents=True, exist_ok=True)
                drawing = [opening, *elements(plot.title, lines), "</svg>\n"]
                (folder / f"{series}-{plot.name}.svg").write_text("\n".join(drawing))
