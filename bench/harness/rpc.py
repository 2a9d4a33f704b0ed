"""The rows for HTTP/2, gRPC and call policies."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from .load import Load, supervising
from .measures import Measure, Sample, saturate
from .process import family_of, pinned
from .servers import Command, Server, Site, gyre
from .serving import Running, serving
from .settings import BUILD, Settings

PROGRAMS = BUILD / "bench/bin"


def bare_nghttp2(site: Site) -> Command:
    return [PROGRAMS / "streams", site.address, "serve"]


def grpcpp(site: Site) -> Command:
    return [PROGRAMS / "grpcpp", site.address, "serve"]


@dataclass(frozen=True)
class Streams:
    mode: str
    connections: int = 16
    streams: int = 32
    size: int = 13

    def command(self, program: str, address: str, settings: Settings) -> list[str]:
        numbers = (self.connections, self.streams, self.size, settings.seconds)
        return [str(PROGRAMS / program), address, self.mode, *map(str, numbers)]

    def on(self, server: Server) -> Measure:
        """Microseconds of the server's CPU for each reply."""

        def measure(settings: Settings) -> Sample:
            with (
                serving(server, settings, speaks_http1=False) as running,
                supervising(self.command("streams", running.address, settings), settings) as load,
            ):
                return saturate(running, load)

        return measure

    def by(self, client: str) -> Measure:
        """Microseconds of the client's CPU for each call. Gyre is the server that it calls."""

        def measure(settings: Settings) -> Sample:
            with (
                serving(gyre(), settings) as running,
                supervising(self.command(client, running.address, settings), settings) as load,
            ):
                return saturate(replace(running, pid=load.pid), load)

        return measure


@contextmanager
def stuttering(running: Running) -> Iterator[None]:
    """Lets the server run for only 5 ms in each 55."""
    is_over = threading.Event()
    pids = family_of(running.pid)

    def stutter() -> None:
        while not is_over.is_set():
            for number, seconds in ((signal.SIGSTOP, 0.05), (signal.SIGCONT, 0.005)):
                for pid in pids:
                    os.kill(pid, number)
                time.sleep(seconds)

    thread = threading.Thread(target=stutter)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def bad_back_ends(hedge_after_ms: int) -> Measure:
    """The p99 with one of three servers dead and one slow, over that with all well."""

    def measure(settings: Settings) -> Sample:
        with ExitStack() as stack:
            servers = [stack.enter_context(serving(gyre(), settings)) for _ in range(3)]
            addresses = ",".join(server.address for server in servers)
            arguments = [addresses, "pace", "20", str(hedge_after_ms), str(4 * settings.seconds)]
            command = [str(PROGRAMS / "caller"), *arguments]
            load = Load(stack.enter_context(pinned(command, settings.load_core)))
            load.await_pause()
            healthy = load.run_phase()["p99_us"]
            load.resume()
            time.sleep(settings.seconds)
            for pid in family_of(servers[0].pid):
                os.kill(pid, signal.SIGKILL)
            killed = load.await_pause()["p99_us"]
            with stuttering(servers[1]):
                slow = load.run_phase()["p99_us"]
        details = {"p99 µs, all well": healthy, "One killed": killed, "Another slow": slow}
        return Sample(slow / healthy, details)

    return measure
