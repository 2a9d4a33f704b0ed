"""Runs one node under mixed load, through swaps, kills, slow clients and restarts of its stores."""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from cluster.clients import last_reads, load, stored_adds
from cluster.history import Outcome, check
from harness.process import exit_on_signals
from harness.settings import BUILD, BenchError

from .service import Footprint, Service
from .traffic import traffic

LOGS = BUILD.parent / "soak"
# Each with the loads that it may fail; None stands for all.
EVENTS: Sequence[tuple[Callable[[Service], None], set[str] | None]] = (
    (Service.swap, set()),
    (Service.kill_worker, None),
    (Service.swap, set()),
    (Service.restart_redis, {"Redis"}),
    (Service.restart_postgresql, {"SQL"}),
    (Service.await_serving, set()),
)
SECONDS_TO_EVENT = 1
SECONDS_OF_CALM = 1
# Buffers and pools keep what the worst burst so far has needed.
MEMORY_SLACK = 1.05


def growth(samples: Sequence[dict[str, Footprint]]) -> Iterator[str]:
    """Sets the last quarter beside the second. A leak raises the least that each has."""
    quarter = len(samples) // 4
    for name in samples[0]:
        earlier, later = (
            Footprint(
                min(sample[name].memory for sample in part),
                min(sample[name].descriptors for sample in part),
            )
            for part in (samples[quarter:][:quarter], samples[-quarter:])
        )
        print(
            f"The {name} had {earlier.memory >> 10:,} KiB and {earlier.descriptors} descriptors in "
            f"the second quarter, and {later.memory >> 10:,} and {later.descriptors} in the last."
        )
        if later.memory > earlier.memory * MEMORY_SLACK:
            yield f"the {name}'s memory has grown"
        if later.descriptors > earlier.descriptors:
            yield f"the {name}'s descriptors have grown"


def soak(service: Service, seconds: float) -> Iterator[str]:
    """Gives what went wrong."""
    samples: list[dict[str, Footprint]] = []
    done: Counter[str] = Counter()
    replies, start = 0, time.monotonic()
    with load([service.node], 0, seconds + 600) as history:
        for event, may_fail in itertools.cycle(EVENTS):
            with traffic(service) as result:
                time.sleep(SECONDS_TO_EVENT)
                event(service)
            service.await_serving()
            time.sleep(SECONDS_OF_CALM)
            samples.append(service.footprints())
            done[event.__name__] += 1
            replies += result.replies
            elapsed = time.monotonic() - start
            sizes = map(str, samples[-1].values())
            print(f"{elapsed:>6.0f} s  {event.__name__:<19}", *sizes, flush=True)
            for name, failure in result.failures.items():
                if may_fail is not None and name not in may_fail:
                    yield f"{name} failed at {elapsed:.0f} s, in {event.__name__}: {failure}"
            if elapsed > seconds and len(samples) % len(EVENTS) == 0:
                break

    yield from check(history, last_reads([service.node]), stored_adds(service.servers.database))
    adds = sum(each.is_add and each.outcome is Outcome.DONE for each in history)
    print(f"\n{replies:,} replies were checked, and {adds:,} acknowledged durable adds.")
    print(", ".join(f"{count} × {name}" for name, count in done.items()))
    if adds == 0:
        yield "no durable add was acknowledged"
    if (restarts := service.restarts()) != done["kill_worker"]:
        yield f"{restarts} workers were replaced, after {done['kill_worker']} kills"
    yield from growth(samples)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, metavar="N", help="by default 30")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    exit_on_signals()
    try:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gyre-soak-")))
            service = Service(stack, scratch, LOGS, arguments.set)
            print(f"{'':<31}{'The master':>20}{'The first worker':>22}")
            faults = []
            for fault in soak(service, 60 * arguments.minutes):
                faults.append(fault)
                print("FAULT:", fault, flush=True)
    except BenchError as error:
        sys.exit(f"dev: {error}")
    print(f"{len(faults)} faults. The logs are in {os.path.relpath(LOGS)}/.")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
