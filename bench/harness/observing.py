"""What it costs to watch a service: the same load, with one part switched on or off."""

import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from .measures import Measure, Sample, Traffic
from .servers import HOST, gyre
from .serving import free_port, serving
from .settings import BenchError, Settings


def tracing(traffic: Traffic, *settings: str) -> Measure:
    """The collector is another service, on the load's core, which only echoes the spans."""

    def measure(given: Settings) -> Sample:
        with serving(gyre(), replace(given, server_core=given.load_core)) as collector:
            url = f"trace.url=http://{collector.address}/echo"
            return traffic.on(gyre(url, *settings))(given)

    return measure


@contextmanager
def scraping(url: str, period: float) -> Iterator[list[bytes]]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    has_ended = threading.Event()
    pages: list[bytes] = []

    def scrape() -> None:
        while not has_ended.wait(period):
            try:
                with direct.open(url, timeout=1) as reply:
                    pages.append(reply.read())
            except OSError:
                pass  # The server is starting, or has stopped.

    scraper = threading.Thread(target=scrape)
    scraper.start()
    try:
        yield pages
    finally:
        has_ended.set()
        scraper.join()


def scraped(traffic: Traffic, period: float) -> Measure:
    def measure(settings: Settings) -> Sample:
        address = f"{HOST}:{free_port()}"
        with scraping(f"http://{address}/metrics", period) as pages:
            sample = traffic.on(gyre(f"admin.listen={address}"))(settings)
        if not pages:
            raise BenchError("no scrape has been answered")
        return sample

    return measure
