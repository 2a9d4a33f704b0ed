"""What a row is, and how its contenders take turns."""

import statistics
import sys
from dataclasses import dataclass

from .measures import CPU, Measure, Sample
from .settings import BenchError, Settings


@dataclass(frozen=True)
class Target:
    """At most `limit` times the baseline's cost; with no baseline, `limit` in the row's unit."""

    contender: str
    limit: float
    baseline: str | None = None


@dataclass(frozen=True)
class Row:
    name: str  # the rows of a series share one
    title: str
    unit: str
    contenders: dict[str, Measure]  # the others are shown as multiples of the first
    targets: tuple[Target, ...]
    connections: int | None = None  # its place in a series, which is plotted
    is_long: bool = False  # and so has one round


def beside_peers(name: str, title: str, contenders: dict[str, Measure], unit: str = CPU) -> Row:
    peers = [peer for peer in contenders if peer not in ("Gyre", "floor")]
    return Row(name, title, unit, contenders, tuple(Target("Gyre", 1, peer) for peer in peers))


@dataclass(frozen=True)
class Result:
    row: Row
    samples: dict[str, list[Sample]]  # one for each round, of each contender that never failed
    failed: set[str]

    def figure(self, contender: str, baseline: str | None = None) -> float | None:
        """The median cost, or the median of each round's ratio, which cancels a machine's drift."""
        costs = self.by_round(contender, baseline)
        return statistics.median(costs) if costs else None

    def detail(self, contender: str, column: str) -> float | None:
        samples = self.samples.get(contender, [])
        values = [sample.details[column] for sample in samples if column in sample.details]
        return statistics.median(values) if values else None

    def by_round(self, contender: str, baseline: str | None = None) -> list[float]:
        own = self.samples.get(contender, [])
        if baseline is None:
            return [sample.cost for sample in own]
        pairs = zip(own, self.samples.get(baseline, []))
        return [sample.cost / other.cost for sample, other in pairs if other.cost > 0]


def run_row(row: Row, settings: Settings) -> Result:
    result = Result(row, {name: [] for name in row.contenders}, set())
    rounds = 1 if row.is_long else settings.rounds
    for number in range(1, rounds + 1):
        # Turning the order round each time gives no contender the benefit of a steady drift.
        for name in list(result.samples)[:: 1 if number % 2 else -1]:
            try:
                sample = row.contenders[name](settings)
                result.samples[name].append(sample)
                progress = f"{sample.cost:.3f} {row.unit}"
            except BenchError as error:
                del result.samples[name]
                result.failed.add(name)
                progress = f"FAILED: {error}"
            print(f"{row.name} {number}/{rounds}, {name}: {progress}", file=sys.stderr)
    return result
