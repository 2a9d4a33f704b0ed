"""Samples of a service that is changed while it is under full load. Every count is checked."""

import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .load import holding, loading
from .measures import MEMORY, Measure, Sample, resting_bytes
from .servers import Server
from .serving import Running, serving
from .settings import BUILD, BenchError, Settings

SWAPS = 200


def order(running: Running, *words: str) -> str:
    state = f"state_dir={running.folder / 'state'}"
    command = [str(BUILD / "bin/gyre"), *words, str(BUILD / "bench/gyre.toml"), "--set", state]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if result.returncode != 0:
        raise BenchError(result.stderr.strip())
    return result.stdout


def total(running: Running, figure: str) -> int:
    workers = json.loads(order(running, "status", "--json"))["workers"]
    return sum(int(worker[figure]) for worker in workers)


@contextmanager
def under_load(running: Running, keys: int, seconds: float, settings: Settings) -> Iterator[None]:
    """Holds 1,000 idle connections, and counts on `keys` Sessions through 256 more."""
    arguments = ["--connections=256", "--path=/hits", f"--keys={keys}", f"--seconds={seconds}"]
    arguments.append(f"--warm-up={0.2 + keys / 100_000}")
    with (
        holding(running.address, 1_000, settings),
        loading(running.address, arguments, settings) as load,
    ):
        time.sleep(1.1)  # for the workers' next reports
        if total(running, "sessions") < keys:
            raise BenchError("the warm-up did not make every Session")
        end = time.monotonic() + seconds
        load.resume()
        yield
        if time.monotonic() > end:
            raise BenchError("the changes outlasted the load")
        load.await_pause()


def swapping(server: Server, keys: int) -> Measure:
    """The longest pause that a worker reports, in milliseconds."""

    def measure(settings: Settings) -> Sample:
        pauses, sizes = [], []
        with serving(server, settings) as running:
            with under_load(running, keys, 25, settings):
                for number in range(1, SWAPS + 1):
                    module = BUILD / "bench" / ("service-next.so" if number % 2 else "service.so")
                    report = order(running, "reload", "--set", f"modules={module}")
                    pauses.append(float(re.findall(r"pause was (\S+) ms", report)[0]))
                    if number in (SWAPS // 2, SWAPS):
                        sizes.append(resting_bytes(running, "Pss") / 2**20)
            versions = total(running, "loaded_versions")
        details = {
            "Median ms": statistics.median(pauses),
            f"{MEMORY}, halfway": sizes[0],
            f"{MEMORY}, at the end": sizes[1],
            "Versions left in all workers": versions,
        }
        return Sample(max(pauses), details)

    return measure


def moving(server: Server, keys: int) -> Measure:
    """Seconds to scale to 6 workers and to 1, and then to upgrade the binary."""

    def measure(settings: Settings) -> Sample:
        details = {}
        with serving(server, settings) as running:
            with under_load(running, keys, 5 + keys / 40_000, settings):
                for words in ("scale 6", "scale 1", "upgrade"):
                    start = time.monotonic()
                    order(running, *words.split())
                    details[words] = time.monotonic() - start
        return Sample(sum(details.values()), details)

    return measure
