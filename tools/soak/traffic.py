"""One round of load in every protocol, by the benchmark's generators, which check each reply."""

import json
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from harness.process import started
from harness.settings import BUILD
from harness.stores import REDIS_REPLY, rows_reply

from .service import Service

SECONDS = 7
SECONDS_AT_FULL_SPEED = 1.5
# More than any generator waits before it gives up.
SECONDS_TO_END = 60
SLOW_REQUESTS = (
    b"",
    b"GET /plaintext HTTP/1.1\r\nHost: so",
    b"POST /echo HTTP/1.1\r\nHost: soak\r\nContent-Length: 900000\r\n\r\n" + b"0" * 30_000,
    b"GET /download?bytes=1000000000 HTTP/1.1\r\nHost: soak\r\n\r\n",
    # It joins the broadcast, and reads none of it.
    b"GET /ws/room/all HTTP/1.1\r\nHost: soak\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
)
SLOW_CLIENTS_OF_EACH_KIND = 6


@dataclass
class Result:
    replies: int = 0
    # By the name of the load.
    failures: dict[str, str] = field(default_factory=dict)


def commands(service: Service) -> dict[str, list[str]]:
    def steady(*arguments: str, address: str = service.address) -> list[str]:
        pace = ["--connections=16", "--rates=300", "--warm-up=0", f"--seconds={SECONDS}"]
        return ["load", address, *pace, *arguments]

    def burst(program: str, *arguments: str | int) -> list[str]:
        return [program, service.address, *map(str, arguments), str(SECONDS_AT_FULL_SPEED)]

    return {
        "HTTP/1.1": steady("--path=/sleep?ms=5", "--body=ok"),
        "HTTPS": steady("--tls", address=service.tls_address),
        "new connections": steady("--reconnect"),
        "Sessions": steady("--path=/hits", "--keys=500"),
        "Redis": steady("--path=/redis", f"--body={REDIS_REPLY}"),
        "SQL": steady("--path=/rows?count=2", f"--body={rows_reply(2)}"),
        "HTTP/2": burst("streams", "get", 3, 8, 0),
        "gRPC": burst("streams", "say", 3, 8, 1000),
        "gRPC streams": burst("streams", "chat", 3, 2, 100),
        "WebSocket": burst("sockets", "echo", 30),
        "broadcast": burst("sockets", "broadcast", 30),
    }


def connect_slow_clients(stack: ExitStack, address: str) -> None:
    host, port = address.split(":")
    for request in SLOW_REQUESTS * SLOW_CLIENTS_OF_EACH_KIND:
        client = stack.enter_context(socket.create_connection((host, int(port)), timeout=10))
        client.sendall(request)


@contextmanager
def traffic(service: Service) -> Iterator[Result]:
    """The result is filled in at the end."""
    result = Result()
    with ExitStack() as stack:
        connect_slow_clients(stack, service.address)
        generators = {}
        for name, (program, *arguments) in commands(service).items():
            generator = stack.enter_context(started([BUILD / "bench/bin" / program, *arguments]))
            assert generator.stdin
            # Some wait for a line after each phase.
            with suppress(BrokenPipeError):
                os.write(generator.stdin.fileno(), b"\n\n")
            generators[name] = generator
        yield result
        for name, generator in generators.items():
            try:
                output, errors = generator.communicate(timeout=SECONDS_TO_END)
            except subprocess.TimeoutExpired:
                output, errors = "", "it never ended"
            reports = map(json.loads, output.splitlines())
            result.replies += sum(report.get("requests", 0) for report in reports)
            if generator.returncode != 0:
                result.failures[name] = errors.strip()
