"""Writes results as Markdown."""

import os
import platform
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from .contest import Result, Target
from .settings import Settings


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 3}f}"


def table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *lines])


def describe_run(settings: Settings) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"Linux {platform.release()}. Server on core {settings.server_core}, load on core "
        f"{settings.load_core}. Medians of {settings.rounds} interleaved rounds of "
        f"{settings.seconds:g} s; ratios are taken within each round, and their range is in "
        "brackets."
        + "".join(f" Gyre ran with `{override}`." for override in settings.gyre_overrides)
    )


def with_range(values: Sequence[float]) -> str:
    if not values:
        return ""
    return f"{number(statistics.median(values))} ({number(min(values))}–{number(max(values))})"


def row_table(result: Result) -> str:
    row = result.row
    baseline = next(iter(row.contenders))
    columns = list({key: None for own in result.samples.values() for key in own[0].details})
    lines = []
    for name in result.samples:
        ratio = with_range(result.by_round(name, baseline)) if name != baseline else ""
        details = [result.detail(name, column) for column in columns]
        lines.append([name, number(result.figure(name)), ratio, *map(number, details)])
    lines += [[name, "failed", "", *[""] * len(columns)] for name in sorted(result.failed)]
    grid = [["", row.unit, f"× {baseline}", *columns], *lines]
    if len(row.contenders) == 1:
        grid = [cells[:2] + cells[3:] for cells in grid]
    return f"### {row.title}\n\n" + table(grid[0], grid[1:])


def verdict(result: Result, target: Target) -> list[str]:
    unit = f"× {target.baseline}" if target.baseline else result.row.unit
    figure = result.figure(target.contender, target.baseline)
    cells = [result.row.title, target.contender, f"≤ {target.limit:.3g} {unit}"]
    if figure is None:
        return [*cells, "", "not measured"]
    return [*cells, f"{number(figure)} {unit}", "yes" if figure <= target.limit else "**no**"]


def target_table(results: Sequence[Result]) -> str:
    lines = [verdict(result, target) for result in results for target in result.row.targets]
    return "### Targets\n\n" + table(["Workload", "Contender", "Target", "Measured", "Met"], lines)
