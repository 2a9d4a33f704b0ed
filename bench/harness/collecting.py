"""The rows for examples/collect. PostgreSQL and NATS run on the generator's core."""

import asyncio
import http.client
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from .measures import MEMORY, Measure, Sample
from .process import cpu_nanoseconds, family_of, memory_bytes
from .servers import HOST, Server, gyre
from .serving import Running, serving
from .settings import BUILD, ROOT, BenchError, Settings
from .stores import jetstream, postgresql

FILE = BUILD / "examples/collect/gyre.toml"
# Ids come in no order, as UUIDs do.
SCATTER = 0x9E3779B97F4A7C15


def node_collector(url: str) -> Server:
    program = ROOT / "bench/collector/collector.js"
    packages = f"NODE_PATH={ROOT / 'build/peers/pg/node_modules'}"
    return lambda site: ["env", packages, "node", program, str(site.port), url]


async def send_events(
    address: str, connections: int, batch: int, pages: int, is_over: Callable[[int], bool]
) -> int:
    """Each event has an id of its own. Gives how many were acknowledged."""
    one = '{"id":"%016x","visitor":"v%d","page":"/articles/%d","referrer":"https://example.com/"}'
    begun = acknowledged = 0

    async def keep_sending() -> None:
        nonlocal begun, acknowledged
        reader, writer = await asyncio.open_connection(HOST, int(address.split(":")[1]))
        while not is_over(begun):
            numbers = range(begun, begun := begun + batch)
            events = (one % (n * SCATTER % 2**64, n % 50_021, n % pages) for n in numbers)
            body = f"[{','.join(events)}]"
            head = f"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\n\r\n{body}".encode())
            reply = await reader.readuntil(b"}")
            if b'"accepted":%d' % batch not in reply:
                raise BenchError(f"a batch was not taken: {reply!r}")
            acknowledged += batch
        writer.close()

    await asyncio.gather(*(keep_sending() for _ in range(connections)))
    return acknowledged


def check_count(running: Running, sent: int) -> None:
    """Behind a queue, the count may take a while to catch up."""
    deadline = time.monotonic() + 60
    with closing(http.client.HTTPConnection(running.address, timeout=60)) as connection:
        while True:
            connection.request("GET", "/api/summary")
            if (counted := json.load(connection.getresponse()).get("events", 0)) == sent:
                return
            if counted > sent or time.monotonic() > deadline:
                raise BenchError(f"{sent} events were acknowledged, and {counted} counted")
            time.sleep(0.1)


@contextmanager
def on_postgresql(settings: Settings) -> Iterator[Server]:
    with postgresql(settings.load_core) as url:
        yield node_collector(url)


@contextmanager
def embedded(_: Settings) -> Iterator[Server]:
    yield gyre(file=FILE)


@contextmanager
def on_jetstream(settings: Settings) -> Iterator[Server]:
    with jetstream(settings.load_core) as url:
        yield gyre("settings.collect.store=jetstream", f"queue.events.url={url}", file=FILE)


def collecting(
    collector: Callable[[Settings], AbstractContextManager[Server]], connections: int, batch: int
) -> Measure:
    """Microseconds for each durable event. Gyre's time runs until its figures have them all."""

    def on(running: Running, settings: Settings) -> Sample:
        cores, pids = os.sched_getaffinity(0), family_of(running.pid)
        os.sched_setaffinity(0, {settings.load_core})
        try:
            before, start = cpu_nanoseconds(pids), time.monotonic()
            end = start + 2 * settings.seconds
            sending = send_events(
                running.address, connections, batch, 10_000, lambda _: time.monotonic() > end
            )
            sent = asyncio.run(sending)
        finally:
            os.sched_setaffinity(0, cores)
        acknowledged = time.monotonic()
        check_count(running, sent)
        seconds = (acknowledged if collector is on_postgresql else time.monotonic()) - start
        busy = (cpu_nanoseconds(pids) - before) / seconds / 1e7
        return Sample(1e6 * seconds / sent, {"Events/s": sent / seconds, "Core busy %": busy})

    def measure(settings: Settings) -> Sample:
        with (
            collector(settings) as server,
            serving(server, settings, speaks_http1=False) as running,
        ):
            return on(running, settings)

    return measure


def with_pages(pages: int) -> Measure:
    """The MiB of the service after three million events."""

    def measure(settings: Settings) -> Sample:
        with serving(gyre(file=FILE), settings, speaks_http1=False) as running:
            sent = asyncio.run(send_events(running.address, 8, 500, pages, lambda n: n >= 3e6))
            check_count(running, sent)
            pids = family_of(running.pid)
            own, shared = (memory_bytes(pids, kind) / 2**20 for kind in ("Anonymous", "Pss"))
            return Sample(own, {MEMORY: shared})

    return measure
