"""The benchmark's service on one node, with its stores, and the things that befall it."""

import itertools
import json
import os
import random
import signal
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster.clients import MODULE
from cluster.servers import GYRE, Cluster, Host, Node
from harness.process import memory_bytes
from harness.servers import HOST, make_certificate, set_options
from harness.serving import free_port
from harness.settings import BUILD, BenchError
from harness.stores import TABLES, fill_redis, redis_command, run

SETTINGS = """
modules = {modules}
workers = 3
listen = "{address}"
durable.url = "{postgresql}"
sql.main.url = "{postgresql}"
redis.main.url = "redis://{redis}"
# Each round counts on new keys.
session.Counter.idle = "20s"
# So that slow clients are cut off within their round.
http = {{ header_timeout = "3s", body_timeout = "3s", idle_timeout = "2s" }}

[listener.secure]
listen = "{tls_address}"
protocol = "http"
tls = {{ cert = "localhost.pem", key = "localhost.key" }}
"""


@dataclass(frozen=True)
class Footprint:
    memory: int
    descriptors: int

    def __str__(self) -> str:
        return f"{self.memory >> 10:>9,} KiB {self.descriptors:>3} fds"

    @staticmethod
    def of(pid: int) -> "Footprint":
        return Footprint(memory_bytes([pid], "Anonymous"), len(os.listdir(f"/proc/{pid}/fd")))


def modules_with(service: str) -> str:
    return json.dumps([str(BUILD / "bench" / service), str(MODULE)], ensure_ascii=False)


class Service:
    def __init__(self, stack: ExitStack, scratch: Path, logs: Path, overrides: list[str]) -> None:
        self.servers = Cluster(stack, scratch, logs)
        self.servers.start_postgresql(HOST, free_port())
        self.servers.database.ask(TABLES)
        self._redis_port = free_port()
        self._redis = self.servers.start("redis", redis_command(scratch, self._redis_port))
        fill_redis(self._redis_port)

        self.address, self.tls_address = (f"{HOST}:{free_port()}" for _ in range(2))
        make_certificate(scratch, "localhost")
        self._versions = itertools.cycle(["service.so", "service-next.so"])
        self._file = scratch / "gyre.toml"
        self._file.write_text(
            SETTINGS.format(
                modules=modules_with(next(self._versions)),
                address=self.address,
                tls_address=self.tls_address,
                postgresql=self.servers.database.url,
                redis=f"{HOST}:{self._redis_port}",
            )
        )
        server = self.servers.start("gyre", [GYRE, "run", self._file, *set_options(overrides)])
        self.node = Node(server, Host(HOST), self.address, [])
        self.await_serving()
        # A new process would hide a leak, so the first worker is never killed.
        self._spared = int(self._workers()[0]["pid"])

    def _order(self, verb: str, *options: str) -> str:
        return run([GYRE, verb, self._file, *options])

    def _workers(self) -> list[dict[str, Any]]:
        return list(json.loads(self._order("status", "--json"))["workers"])

    def await_serving(self) -> None:
        def is_serving() -> bool:
            try:
                return all(worker["state"] == "serving" for worker in self._workers())
            except BenchError:
                return False

        self.servers.wait_for("the workers to serve", is_serving)

    def footprints(self) -> dict[str, Footprint]:
        if self._workers()[0]["pid"] != self._spared:
            raise BenchError("the first worker has been replaced, though nobody killed it")
        return {"master": Footprint.of(self.node.server.pid), "worker": Footprint.of(self._spared)}

    def restarts(self) -> int:
        return sum(worker["restarts"] for worker in self._workers())

    def swap(self) -> None:
        self._order("reload", "--set", f"modules={modules_with(next(self._versions))}")

    def kill_worker(self) -> None:
        os.kill(random.choice(self._workers()[1:])["pid"], signal.SIGKILL)

    def restart_redis(self) -> None:
        self._redis.kill()
        self._redis.start()
        fill_redis(self._redis_port)

    def restart_postgresql(self) -> None:
        self.servers.crash_postgresql(seconds=0.5)
