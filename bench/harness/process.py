"""Starts a process, reads what it and its descendants use, and ends them all."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from .settings import BenchError

SECONDS_TO_EXIT = 5


def family_of(pid: int) -> list[int]:
    """The process and all its descendants."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(stat.parent.name))
    family = [pid]
    for member in family:
        family += children.get(member, [])
    return sorted(family)


def cpu_nanoseconds(pids: Sequence[int]) -> int:
    """User and system time of every thread, living or ended."""
    try:
        # The clock that clock_getcpuclockid(3) gives, which Python does not wrap.
        return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in pids)
    except OSError as error:
        raise BenchError("one of the server's processes ended while it was measured") from error


def memory_bytes(pids: Sequence[int], kind: str) -> int:
    """`kind` is a line of smaps_rollup, such as "Anonymous" or "Pss"."""
    lines = [
        line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    ]
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{kind}:"))


def end(process: "subprocess.Popen[str]") -> None:
    if process.poll() is not None:
        return
    with ExitStack() as stack:
        # A descriptor keeps meaning the same process after its number has gone to another.
        handles = []
        for pid in family_of(process.pid):
            with suppress(ProcessLookupError):
                handles.append(os.pidfd_open(pid))
                stack.callback(os.close, handles[-1])
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_EXIT)
        finally:
            for handle in handles:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)


@contextmanager
def started(
    command: Sequence[str | Path], log: IO[bytes] | None = None
) -> Iterator["subprocess.Popen[str]"]:
    """Runs the command. Its output goes to `log`, or else to pipes."""
    # The kernel ends the child if the runner is killed too abruptly to do so.
    wrapper = ["setpriv", "--pdeathsig", "TERM"]
    output = log or subprocess.PIPE
    with subprocess.Popen(
        [*wrapper, *command],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            end(process)


def pinned(
    command: Sequence[str | Path], core: int, log: IO[bytes] | None = None
) -> AbstractContextManager["subprocess.Popen[str]"]:
    return started(["taskset", "--cpu-list", str(core), *command], log)


def exit_on_signals() -> None:
    """Leaving by an exception ends every process that is running."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
