"""The rows for calls between nodes. Each counts the CPU of both ends."""

import http.client
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from .load import supervising
from .measures import RATE, Measure, Sample, saturate
from .process import cpu_nanoseconds, family_of, memory_bytes, pinned
from .rpc import Streams, grpcpp
from .servers import HOST, gyre, make_certificate
from .serving import free_port, serving
from .settings import BUILD, BenchError, Settings
from .stores import etcd_command


def in_grpcpp(load: Streams) -> Measure:
    def measure(settings: Settings) -> Sample:
        with (
            serving(grpcpp, settings, speaks_http1=False) as server,
            supervising(load.command("grpcpp", server.address, settings), settings) as client,
        ):
            return saturate(server, client, also=[client.pid])

    return measure


def make_calls(address: str, kind: str, load: Streams, seconds: float) -> int:
    query = f"kind={kind}&lanes={load.connections * load.streams}&size={load.size}"
    with closing(http.client.HTTPConnection(address, timeout=seconds + 20)) as connection:
        connection.request("GET", f"/calls?{query}&ms={int(1000 * seconds)}")
        reply = connection.getresponse()
        body = reply.read()
    if reply.status != 200:
        raise BenchError(f"the calls failed: {body!r}")
    return int(body)


@contextmanager
def cluster(settings: Settings, tls: bool = True) -> Iterator[tuple[list[str], int]]:
    """Starts etcd. Gives its pid, after the settings of its nodes."""
    with tempfile.TemporaryDirectory(prefix="gyre-bench-") as name:
        folder = Path(name)
        pair = make_certificate(folder, "gyre", "-addext", "subjectAltName=DNS:gyre")
        address, peer = f"{HOST}:{free_port()}", f"http://{HOST}:{free_port()}"
        shared = [
            f"modules=['{BUILD / 'bench/across.so'}']",
            f"cluster.etcd=http://{address}",
        ]
        if tls:
            files = zip(("cert", "key", "ca"), 2 * pair)
            shared += [f"cluster.tls.{key}={path}" for key, path in files]
        command = etcd_command("one", folder, address, {"one": peer})
        with (folder / "log").open("wb") as log, pinned(command, settings.load_core, log) as etcd:
            yield shared, etcd.pid


def in_gyre(kind: str, load: Streams, workers: int, tls: bool = True) -> Measure:
    """With more workers at the link's far end, most calls take a second hop."""

    def measure(settings: Settings) -> Sample:
        beside = replace(settings, server_core=settings.load_core)
        with (
            cluster(settings, tls) as (shared, _),
            serving(gyre(*shared, "cluster.roles=['data']", workers=workers), settings) as far,
            serving(gyre(*shared, "cluster.roles=['access']"), beside) as near,
        ):
            # For the far node to have joined.
            time.sleep(0.5)
            make_calls(near.address, kind, load, 0.5)
            pids = family_of(far.pid) + family_of(near.pid)
            before, start = cpu_nanoseconds(pids), time.monotonic()
            calls = make_calls(near.address, kind, load, settings.seconds)
            microseconds = (cpu_nanoseconds(pids) - before) / 1e3
            return Sample(microseconds / calls, {RATE: calls / (time.monotonic() - start)})

    return measure


def many_nodes(count: int) -> Measure:
    """The KiB that a link takes at its two ends, when each node of one worker has one to each."""

    def busy_percent(pids: list[int], seconds: float) -> float:
        before = cpu_nanoseconds(pids)
        time.sleep(seconds)
        return (cpu_nanoseconds(pids) - before) / seconds / 1e7

    def measure(settings: Settings) -> Sample:
        with ExitStack() as stack:
            shared, etcd = stack.enter_context(cluster(settings))
            # With no drain, the nodes do not hand their slots to each other at the end.
            own = ("cluster.roles=['data']", "drain_timeout=0s", "stall_after=forever")
            server = gyre(*shared, *own, io="epoll")
            nodes = [stack.enter_context(serving(server, settings)) for _ in range(count)]
            pids = [pid for node in nodes for pid in family_of(node.pid)]
            for node in nodes:
                stack.callback(os.kill, node.pid, signal.SIGTERM)
            await_quiet(etcd)
            details = {
                "etcd, % of a core": busy_percent([etcd], 5),
                "A node, % of a core": busy_percent(pids, 5) / count,
            }
            few = Streams("say", 1, 4)
            make_calls(nodes[0].address, "session", few, 1)
            before, sockets = memory_bytes(pids, "Anonymous"), count_descriptors(pids)
            for node in nodes:
                make_calls(node.address, "session", few, 0.3)
            links = (count_descriptors(pids) - sockets) / 2
            kibibytes = (memory_bytes(pids, "Anonymous") - before) / links / 1024
        return Sample(kibibytes, {"Links opened": links, **details})

    def await_quiet(etcd: int) -> None:
        if all(busy_percent([etcd], 1) > 30 for _ in range(120)):
            raise BenchError("the nodes did not settle")

    def count_descriptors(pids: list[int]) -> int:
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)

    return measure
