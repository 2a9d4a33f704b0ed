"""What clients saw of some counters, and whether one counter for each key could have shown it.

Each add has a serial number, which the counter logs as it runs. So the log shows which adds ran and
how often, and there is no order to search for: it is the add that made 1, the reads of 1, the add
that made 2, and so on. The history is linearizable if every answer agrees with the log, and nothing
in that order ended before something ahead of it began.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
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
    serial: int
    is_add: bool
    start: float
    end: float
    outcome: Outcome
    count: int = 0
    error: str = ""

    def __str__(self) -> str:
        what = f"{'add' if self.is_add else 'read'} {self.serial} through {self.node}"
        return f"{what} ({self.start:.3f} to {self.end:.3f} s, answer {self.error or self.count})"


def disagreements(history: Sequence[Operation], log: Sequence[int]) -> Iterator[str]:
    counts = defaultdict(list)
    for count, serial in enumerate(log, 1):
        counts[serial].append(count)
    for operation in history:
        made = counts.pop(operation.serial, []) if operation.is_add else []
        if len(made) > 1:
            yield f"a write was doubled: {operation} made {made}"
        elif operation.outcome is Outcome.REFUSED and made:
            yield f"a refused write ran: {operation} made {made}"
        elif operation.outcome is Outcome.DONE:
            if operation.is_add and made != [operation.count]:
                yield f"a write was {'moved' if made else 'lost'}: {operation} made {made}"
            elif not 0 <= operation.count <= len(log):
                yield f"a write was seen and lost: the log has {len(log)}, after {operation}"
    for serial in counts:
        yield f"nobody sent the add {serial}, which is in the log"


def reversals(history: Sequence[Operation], log: Sequence[int]) -> Iterator[str]:
    counts = {serial: count for count, serial in enumerate(log, 1)}
    ran = [each for each in history if each.outcome is Outcome.DONE] + [
        replace(each, count=counts[each.serial], end=math.inf)
        for each in history
        if each.outcome is Outcome.UNKNOWN and each.serial in counts
    ]
    last_to_start: Operation | None = None
    for operation in sorted(ran, key=lambda each: (each.count, not each.is_add, each.start)):
        if last_to_start is None or operation.start > last_to_start.start:
            last_to_start = operation
        elif operation.end < last_to_start.start:
            fault = "a write is out of order" if last_to_start.is_add else "a read is stale"
            yield f"{fault}: {last_to_start} came after {operation}"


def faults_of_key(history: Sequence[Operation], log: Sequence[int]) -> Iterator[str]:
    yield from disagreements(history, log)
    yield from reversals(history, log)


def by_key(history: Iterable[Operation]) -> dict[str, list[Operation]]:
    groups = defaultdict(list)
    for operation in history:
        groups[operation.key].append(operation)
    return groups


def check(
    history: Sequence[Operation], last_reads: Sequence[Operation], logs: Mapping[str, Sequence[int]]
) -> Iterator[str]:
    """What is wrong. `last_reads` were made once all else had ended, and `logs` read after them."""
    for key, operations in sorted(by_key([*history, *last_reads]).items()):
        for fault in faults_of_key(operations, logs.get(key, [])):
            yield f"{key}: {fault}"
    for read in last_reads:
        count = len(logs.get(read.key, []))
        if read.outcome is not Outcome.DONE or read.count != count:
            yield f"{read.key}: the log ends at {count}, but the last read was {read}"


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
