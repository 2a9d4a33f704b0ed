"""Hosts on a bridge, each in a network namespace that ends with this process."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from harness.process import started
from harness.settings import BenchError
from harness.stores import run

from .servers import Host

PREFIX = "10.77.0"
# No interface has it. Frames to it vanish, and nothing tells their sender, as in a real partition.
NOWHERE = "02:00:00:00:00:01"


def ip(host: Host, command: str) -> str:
    return run([*host.entry, "ip", *command.split()])


class Network:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._count = 1
        # This process's own namespace, which has the bridge.
        self.hub = Host(f"{PREFIX}.1")
        if any(json.loads(ip(self.hub, "-json link show up"))):
            raise BenchError("this needs a new network namespace, which ./dev faults makes")
        ip(self.hub, "link add hub address 02:00:00:00:00:02 type bridge")
        self._bring_up(self.hub, "hub")

    @staticmethod
    def _bring_up(host: Host, device: str) -> None:
        ip(host, f"address add {host.address}/24 dev {device}")
        ip(host, f"link set {device} up")
        ip(host, "link set lo up")

    def add_host(self) -> Host:
        self._count += 1
        # It says when the namespace is there, and keeps it while the host's servers come and go.
        command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
        keeper = self._stack.enter_context(started(command))
        assert keeper.stdout is not None
        if not keeper.stdout.readline():
            raise BenchError(f"cannot make a network namespace: {keeper.communicate()[1]}")
        host = Host(f"{PREFIX}.{self._count}", ("nsenter", f"--net=/proc/{keeper.pid}/ns/net"))
        port = f"port{self._count}"
        ip(self.hub, f"link add {port} type veth peer name eth0 netns {keeper.pid}")
        ip(self.hub, f"link set {port} master hub up")
        self._bring_up(host, "eth0")
        return host


@contextmanager
def partition(host: Host, others: Sequence[Host]) -> Iterator[None]:
    """Drops every packet between the host and the others, in both directions."""
    ways = [way for other in others for way in ((host, other), (other, host))]
    for source, target in ways:
        ip(source, f"neighbour replace {target.address} dev eth0 lladdr {NOWHERE} nud permanent")
    yield
    for source, target in ways:
        ip(source, f"neighbour delete {target.address} dev eth0")
