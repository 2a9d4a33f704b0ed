"""The ways to take one sample of one contender."""

import resource
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from .load import Load, holding, loading
from .process import cpu_nanoseconds, family_of, memory_bytes, pinned
from .servers import DOWNLOAD_BYTES, Server
from .serving import Running, serving
from .settings import ROOT, BenchError, Settings


@dataclass(frozen=True)
class Sample:
    cost: float  # in the row's unit; lower is better
    details: dict[str, float] = field(default_factory=dict)  # by the heading of their column


CPU = "µs CPU/request"
RATE = "Requests/s"
P99 = "p99 µs"
MEMORY = "PSS MiB"

Measure = Callable[[Settings], Sample]


def saturate(running: Running, load: Load, also: Sequence[int] = ()) -> Sample:
    """The CPU of the processes in `also` counts as well."""
    pids = family_of(running.pid)
    before = cpu_nanoseconds([*pids, *also])
    report = load.run_phase()
    microseconds = (cpu_nanoseconds([*pids, *also]) - before) / 1e3
    if family_of(running.pid) != pids:
        raise BenchError("the server started or lost a process while it was measured")
    details = {
        RATE: report["requests"] / report["seconds"],
        "Core busy %": 100 * microseconds / (report["seconds"] * 1e6),
    }
    return Sample(microseconds / report["requests"], details)


def latency(load: Load, rate: int) -> dict[str, float]:
    report = load.run_phase()
    return {
        "At requests/s": rate,
        "p50 µs": report["p50_us"],
        P99: report["p99_us"],
        "p99.9 µs": report["p999_us"],
    }


def resting_bytes(running: Running, kind: str) -> int:
    # The last reply can arrive before the server has tidied up after it.
    time.sleep(0.1)
    return memory_bytes(family_of(running.pid), kind)


@dataclass(frozen=True)
class Traffic:
    """Microseconds of server CPU for each request at full speed, then latency at `rate`."""

    arguments: tuple[str, ...]
    rate: int
    tls: bool = False
    weighs: bool = False  # also reports memory, between the two phases

    def on(self, server: Server) -> Measure:
        def measure(settings: Settings) -> Sample:
            arguments = [
                *self.arguments,
                f"--seconds={settings.seconds}",
                f"--rates=0,{self.rate}" if settings.latency else "--rates=0",
                *(["--tls"] if self.tls else []),
            ]
            with (
                serving(server, settings, self.tls) as running,
                loading(running.address, arguments, settings) as load,
            ):
                sample = saturate(running, load)
                if self.weighs:
                    sample.details[MEMORY] = resting_bytes(running, "Pss") / 2**20
                if settings.latency:
                    sample.details.update(latency(load, self.rate))
            return sample

        return measure


def transfer(server: Server) -> Measure:
    """Milliseconds of server CPU for each download over TLS, on one connection."""
    download = [f"--path=/download?bytes={DOWNLOAD_BYTES}", f"--download={DOWNLOAD_BYTES}"]

    def measure(settings: Settings) -> Sample:
        arguments = [*download, "--tls", "--connections=1", f"--seconds={settings.seconds}"]
        with (
            serving(server, settings, tls=True) as running,
            loading(running.address, arguments, settings) as load,
        ):
            sample = saturate(running, load)
        speed = sample.details.pop(RATE) * DOWNLOAD_BYTES / 1e6
        return Sample(sample.cost / 1e3, {"MB/s": speed, **sample.details})

    return measure


def beside_heavy(server: Server, heavy_path: str, rate: int = 5_000) -> Measure:
    """The p99 of light requests, in microseconds, while one in a hundred asks for `heavy_path`."""

    def measure(settings: Settings) -> Sample:
        # At this low rate, a p99 takes longer to settle.
        seconds = 3 * settings.seconds
        arguments = [f"--heavy-path={heavy_path}", f"--rates={rate}", f"--seconds={seconds}"]
        with (
            serving(server, settings) as running,
            loading(running.address, arguments, settings) as load,
        ):
            details = latency(load, rate)
        return Sample(details.pop(P99), details)

    return measure


def idle_memory(server: Server, few: int = 2_000, many: int = 16_000) -> Measure:
    """Bytes for each connection beyond the first `few`, so that fixed pools do not count."""

    def measure(settings: Settings) -> Sample:
        with serving(server, settings) as running, holding(running.address, few, settings):
            before = resting_bytes(running, "Anonymous")
            with holding(running.address, many - few, settings):
                after = resting_bytes(running, "Anonymous")
        return Sample((after - before) / (many - few), {f"KiB with {many:,}": after / 1024})

    return measure


def many_idle(server: Server, sources: int = 8, each: int = 12_500, rate: int = 1_000) -> Measure:
    """The growth of PSS for each connection, with a generator for each source address."""

    def measure(settings: Settings) -> Sample:
        idle = ["--idle", f"--connections={each}"]
        sampling = [*idle, f"--rates={rate}", f"--seconds={settings.seconds / 4}"]
        with serving(server, settings) as running, ExitStack() as stack:
            before = resting_bytes(running, "Pss")
            loads = [
                stack.enter_context(
                    loading(running.address, [*sampling, f"--source=127.0.1.{host}"], settings)
                )
                for host in range(1, sources + 1)
            ]
            # Each generator in turn uses a few of its connections, while all the rest stay open.
            reports = [load.run_phase() for load in loads]
            after = resting_bytes(running, "Pss")
        details = {
            f"{MEMORY}, empty": before / 2**20,
            f"{MEMORY}, full": after / 2**20,
            "Connections sampled": sum(report["requests"] for report in reports),
            "Worst p50 µs of a source": max(report["p50_us"] for report in reports),
        }
        return Sample((after - before) / (sources * each), details)

    return measure


def compile_time(source: str) -> Measure:
    """CPU seconds to compile one file, with no cache and no precompiled header."""
    # The full path passes by any ccache that stands in for the compiler on PATH.
    compiler = ["g++", "-std=c++23", "-O2", "-fPIC", f"-I{ROOT / 'include'}"]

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
