"""The processes of a cluster: etcd's members, PostgreSQL and Gyre's nodes."""

import http.client
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.process import family_of, started
from harness.servers import Command, set_options
from harness.settings import BUILD, BenchError
from harness.stores import Database, etcd_command, new_database, run

GYRE = BUILD / "bin/gyre"
SECONDS_TO_SETTLE = 40


@dataclass(frozen=True)
class Host:
    address: str
    # What a command has to start with to run there.
    entry: tuple[str, ...] = ()


class Server:
    """A command that can be ended and started again, with one log for all of its runs."""

    def __init__(self, name: str, command: Command, logs: Path) -> None:
        self.name = name
        self._command = command
        self._log = logs / f"{name}.log"
        self._log.write_bytes(b"")
        self._running = ExitStack()
        self._process: "subprocess.Popen[str] | None" = None

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = self._running.enter_context(started(self._command, log))

    def stop(self) -> None:
        self.signal_all(signal.SIGCONT)
        self._running.close()
        self._process = None

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def signal_all(self, *numbers: signal.Signals) -> None:
        """Sends each signal to the process and all its descendants."""
        if self._process is not None and self._process.poll() is None:
            family = family_of(self.pid)
            for number in numbers:
                for pid in family:
                    with suppress(ProcessLookupError):
                        os.kill(pid, number)

    def kill(self) -> None:
        # Stopped first, so that none of them reacts to another's death.
        self.signal_all(signal.SIGSTOP, signal.SIGKILL)
        self.stop()

    def ending(self) -> str | None:
        """How it ended, if it did so without being told to."""
        if self._process is None or self._process.poll() is None:
            return None
        status = self._process.returncode
        if status == 0:
            return f"{self.name} has stopped"
        last_words = self._log.read_text(errors="replace").splitlines()[-5:]
        return "\n".join([f"{self.name} ended with status {status}; {self._log} has:", *last_words])


@dataclass(frozen=True)
class EtcdMember:
    server: Server
    address: str

    def is_leader(self) -> bool:
        try:
            with closing(http.client.HTTPConnection(self.address, timeout=1)) as connection:
                connection.request("POST", "/v3/maintenance/status", "{}")
                status = json.load(connection.getresponse())
            return bool(status["leader"] == status["header"]["member_id"])
        except (OSError, http.client.HTTPException, ValueError, KeyError):
            return False


@dataclass(frozen=True)
class Node:
    server: Server
    host: Host
    address: str
    status_command: Command

    def cluster_status(self) -> dict[str, Any]:
        """Empty if the node does not answer."""
        try:
            return dict(json.loads(run([*self.status_command, "--json"])))
        except BenchError:
            return {}


class Cluster:
    """Everything that is started through it ends with `stack`, the last first."""

    def __init__(self, stack: ExitStack, scratch: Path, logs: Path) -> None:
        self._stack = stack
        self._scratch = scratch
        self._logs = logs
        self.servers: list[Server] = []
        self.etcd: list[EtcdMember] = []
        self.nodes: list[Node] = []
        logs.mkdir(parents=True, exist_ok=True)
        # etcd would reach its own members through a proxy, and refuses flags that variables repeat.
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name.startswith("ETCD_"):
                del os.environ[name]

    def start(self, name: str, command: Command) -> Server:
        server = Server(name, command, self._logs)
        self._stack.callback(server.stop)
        server.start()
        self.servers.append(server)
        return server

    def wait_for(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + SECONDS_TO_SETTLE
        while not condition():
            self.check_running()
            if time.monotonic() > deadline:
                raise BenchError(f"waited {SECONDS_TO_SETTLE} s for {what}; see {self._logs}")
            time.sleep(0.2)

    def check_running(self) -> None:
        for server in self.servers:
            if ending := server.ending():
                raise BenchError(ending)

    def start_etcd(self, host: Host, ports: Sequence[tuple[int, int]]) -> None:
        """One member for each pair of ports: its clients', and its peers'."""
        names = [f"etcd-{number}" for number in range(1, len(ports) + 1)]
        peers = {name: f"http://{host.address}:{port}" for name, (_, port) in zip(names, ports)}
        for name, (port, _) in zip(names, ports):
            address = f"{host.address}:{port}"
            command = [*host.entry, *etcd_command(name, self._scratch, address, peers)]
            self.etcd.append(EtcdMember(self.start(name, command), address))
        self.etcd_leader()

    def etcd_leader(self) -> EtcdMember:
        leaders: list[EtcdMember] = []

        def find() -> bool:
            leaders.extend(filter(EtcdMember.is_leader, self.etcd))
            return bool(leaders)

        self.wait_for("etcd to elect a leader", find)
        return leaders[0]

    @property
    def etcd_urls(self) -> str:
        return ",".join(f"http://{member.address}" for member in self.etcd)

    def start_postgresql(self, address: str, port: int) -> None:
        self.database: Database = self._stack.enter_context(new_database(address, port))
        self.postgresql = self.start("postgresql", self.database.command)
        self.database.await_answer()

    def crash_postgresql(self, seconds: float) -> None:
        """An immediate shutdown, after which it recovers from its log as it would after a crash."""
        os.kill(self.postgresql.pid, signal.SIGQUIT)
        time.sleep(seconds)
        self.postgresql.stop()
        self.postgresql.start()
        self.database.await_answer()

    def state_dir(self, name: str) -> Path:
        return self._scratch / name

    def start_node(self, name: str, host: Host, port: int, file: Path, options: Command) -> None:
        address = f"{host.address}:{port}"
        state = set_options([f"state_dir={self.state_dir(name)}"])
        place = [
            f"listen={address}",
            f"cluster.node={name}",
            f"cluster.etcd={self.etcd_urls}",
            f"durable.url={self.database.url}",
        ]
        command: Command = [*host.entry, GYRE, "run", file, *options, *state, *set_options(place)]
        status: Command = [GYRE, "cluster", "status", file.resolve(), *state]
        self.nodes.append(Node(self.start(name, command), host, address, status))

    def await_settling(self) -> None:
        """Until each node sees all of them serving, with no slot left to move."""

        def is_settled(node: Node) -> bool:
            status = node.cluster_status()
            states = [each["state"] for each in status.get("nodes", [])]
            return states == ["serving"] * len(self.nodes) and bool(status["is_settled"])

        self.wait_for("the nodes to settle", lambda: all(map(is_settled, self.nodes)))
