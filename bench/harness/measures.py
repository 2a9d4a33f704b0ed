"""The ways to take one sample of one contender."""

import resource
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .load import holding, loading
from .process import anonymous_bytes, cpu_nanoseconds, family_of, pinned
from .servers import Server
from .serving import Running, serving
from .settings import ROOT, BenchError, Settings


@dataclass(frozen=True)
class Sample:
    cost: float  # in the row's unit; lower is better
    details: dict[str, float] = field(default_factory=dict)  # by the heading of their column


Measure = Callable[[Settings], Sample]


def saturate(running: Running, arguments: Sequence[str], settings: Settings) -> Sample:
    with loading(running.address, arguments, settings) as load:
        load.await_pause()
        pids = family_of(running.pid)
        before = cpu_nanoseconds(pids)
        load.resume()
        report = load.await_pause()
        microseconds = (cpu_nanoseconds(pids) - before) / 1e3
        if family_of(running.pid) != pids:
            raise BenchError("the server started or lost a process while it was measured")
    details = {
        "Requests/s": report["requests_per_second"],
        "Core busy %": 100 * microseconds / (report["seconds"] * 1e6),
    }
    return Sample(microseconds / report["requests"], details)


def latency(running: Running, arguments: Sequence[str], settings: Settings) -> dict[str, float]:
    with loading(running.address, arguments, settings) as load:
        load.await_pause()
        load.resume()
        report = load.await_pause()
    return {"p50 µs": report["p50_us"], "p99 µs": report["p99_us"], "p99.9 µs": report["p999_us"]}


@dataclass(frozen=True)
class Traffic:
    """Microseconds of server CPU for each request at full speed, then latency at `rate`."""

    arguments: tuple[str, ...]
    rate: int

    def on(self, server: Server) -> Measure:
        def measure(settings: Settings) -> Sample:
            arguments = [*self.arguments, f"--seconds={settings.seconds}"]
            with serving(server, settings) as running:
                sample = saturate(running, arguments, settings)
                if settings.latency:
                    sample.details["At requests/s"] = self.rate
                    paced = [*arguments, f"--rate={self.rate}"]
                    sample.details.update(latency(running, paced, settings))
            return sample

        return measure


def idle_memory(server: Server, few: int = 2_000, many: int = 16_000) -> Measure:
    """Bytes for each connection beyond the first `few`, so that fixed pools do not count."""

    def resting_bytes(running: Running) -> int:
        # The last reply can arrive before the server has tidied up after it.
        time.sleep(0.1)
        return anonymous_bytes(family_of(running.pid))

    def measure(settings: Settings) -> Sample:
        with serving(server, settings) as running, holding(running.address, few, settings):
            before = resting_bytes(running)
            with holding(running.address, many - few, settings):
                after = resting_bytes(running)
        return Sample((after - before) / (many - few), {f"KiB with {many:,}": after / 1024})

    return measure


def compile_time(source: str) -> Measure:
    """CPU seconds to compile one file, with no cache and no precompiled header."""
    # The full path passes by any ccache that stands in for the compiler on PATH.
    compiler = ["/usr/bin/clang++-19", "-std=c++23", "-O2", "-fPIC", f"-I{ROOT / 'include'}"]

    def seconds_of_children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def measure(settings: Settings) -> Sample:
        before = seconds_of_children()
        command = [*compiler, "-c", str(ROOT / source), "-o", "/dev/null"]
        with pinned(command, settings.server_core) as process:
            errors = process.communicate()[1]
        if process.returncode != 0:
            raise BenchError(errors.strip())
        return Sample(seconds_of_children() - before)

    return measure
