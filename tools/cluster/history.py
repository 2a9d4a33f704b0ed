"""What clients saw of some counters, and whether one counter for each key could have shown it.

An add returns the new count, so the answers fix the order, and there is nothing to search for: the
add that made 1, the reads of 1, the add that made 2, and so on. A count that no add returned has to
be the work of an add whose outcome is unknown. The history is linearizable if there are enough of
those, and nothing in that order ended before something ahead of it began.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum


class Outcome(str, Enum):
    DONE = "done"
    # It did not run, and never will.
    REFUSED = "refused"
    # It may run at any time after its start, or never.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Operation:
    key: str
    node: str
    is_add: bool
    start: float
    end: float
    outcome: Outcome
    count: int = 0
    error: str = ""

    def __str__(self) -> str:
        what = "the add that returned" if self.is_add else "the read of"
        return f"{what} {self.count} through {self.node} ({self.start:.3f} to {self.end:.3f} s)"


def repeated_counts(done: Sequence[Operation]) -> Iterator[str]:
    adds = [operation for operation in done if operation.is_add]
    for first, second in zip(adds, adds[1:]):
        if first.count == second.count:
            yield f"a write was lost: {first}, and {second}"
    for operation in done:
        if operation.count < (1 if operation.is_add else 0):
            yield f"a count is impossible: {operation}"


def reversals(done: Sequence[Operation]) -> Iterator[str]:
    last_to_start: Operation | None = None
    for operation in done:
        if last_to_start is None or operation.start > last_to_start.start:
            last_to_start = operation
        elif operation.end < last_to_start.start:
            fault = "writes are out of order" if last_to_start.is_add else "a read is stale"
            yield f"{fault}, or a write was lost: {last_to_start} came after {operation}"


def unexplained_counts(done: Sequence[Operation], unknown_starts: Sequence[float]) -> Iterator[str]:
    # A lower count is needed no later than a higher one, so the earliest adds go to the lowest.
    needed = 0
    count = 0
    for operation in done:
        if operation.count > count:
            needed += operation.count - count - (1 if operation.is_add else 0)
            count = operation.count
        if needed > len(unknown_starts) or (needed and unknown_starts[needed - 1] > operation.end):
            yield f"a write was doubled, or a refused one ran: too few adds came before {operation}"
            return


def faults_of_key(history: Sequence[Operation]) -> Iterator[str]:
    done = [operation for operation in history if operation.outcome is Outcome.DONE]
    done.sort(key=lambda operation: (operation.count, not operation.is_add, operation.start))
    unknown = [each.start for each in history if each.is_add and each.outcome is Outcome.UNKNOWN]
    yield from repeated_counts(done)
    yield from reversals(done)
    yield from unexplained_counts(done, sorted(unknown))


def by_key(history: Iterable[Operation]) -> dict[str, list[Operation]]:
    groups = defaultdict(list)
    for operation in history:
        groups[operation.key].append(operation)
    return groups


def check(history: Sequence[Operation], last_reads: Sequence[Operation]) -> Iterator[str]:
    """What is wrong. `last_reads` were made once all else had ended, and have to agree."""
    finals = by_key(last_reads)
    for key, operations in sorted(by_key([*history, *last_reads]).items()):
        for fault in faults_of_key(operations):
            yield f"{key}: {fault}"
        reads = finals.get(key, [])
        answers = {each.node: each.error or each.count for each in reads}
        if len(set(answers.values())) != 1 or reads[0].outcome is not Outcome.DONE:
            yield f"{key}: the last reads do not agree on a count: {answers}"


def seconds_to_recover(history: Iterable[Operation], start: float, end: float) -> float:
    """From `start` until each key had been served through each node, with no more failures.

    It is 0 if nothing failed, and infinite if some key was not being served at `end`.
    """
    clients = defaultdict(list)
    for operation in history:
        if operation.end <= end:
            clients[operation.key, operation.node].append(operation)
    recovered = start if clients else math.inf
    for operations in clients.values():
        operations.sort(key=lambda operation: operation.end)
        ends = [operation.end for operation in operations[1:]] + [math.inf]
        for operation, next_end in zip(operations, ends):
            if operation.outcome is not Outcome.DONE:
                recovered = max(recovered, next_end)
    return recovered - start
