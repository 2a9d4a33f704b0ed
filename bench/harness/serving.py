"""Runs a contender on a free loopback port for the length of one measurement."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .load import holding
from .process import family_of, pinned
from .servers import HOST, Server, Site
from .settings import BenchError, Settings

SECONDS_TO_START = 15
SECONDS_TO_TIDY = 15


@dataclass(frozen=True)
class Running:
    pid: int
    address: str
    folder: Path


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        try:
            # As for a server, a port is free while its last connections are in TIME_WAIT.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, preferred != 0)
            probe.bind((HOST, preferred))
        except OSError:
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def await_answer(process: "subprocess.Popen[str]", site: Site, speaks_http1: bool) -> None:
    deadline = time.monotonic() + SECONDS_TO_START
    while process.poll() is None:
        try:
            if not speaks_http1:
                socket.create_connection((HOST, site.port)).close()
                return
            with holding(site.address, 1, site.settings, ["--tls"] if site.tls else []):
                return
        except (BenchError, ConnectionRefusedError) as error:
            if time.monotonic() > deadline:
                raise BenchError(str(error)) from error
            time.sleep(0.02)
    raise BenchError(f"the server exited with status {process.returncode}")


def await_tidying(pid: int, size: int) -> None:
    """Lets a server reap the processes that it started for its clients, who have left."""
    deadline = time.monotonic() + SECONDS_TO_TIDY
    while len(family_of(pid)) > size and time.monotonic() < deadline:
        time.sleep(0.1)


@contextmanager
def serving(
    server: Server, settings: Settings, tls: bool = False, speaks_http1: bool = True
) -> Iterator[Running]:
    with tempfile.TemporaryDirectory(prefix="gyre-bench-") as name:
        site = Site(Path(name), free_port(), settings, tls)
        # A peer that is started by root reads its files as another user.
        site.folder.chmod(0o711)
        log_path = site.folder / "server.log"
        with log_path.open("wb") as log, pinned(server(site), settings.server_core, log) as process:
            try:
                await_answer(process, site, speaks_http1)
                size = len(family_of(process.pid))
                yield Running(process.pid, site.address, site.folder)
                # Ending thousands of processes would otherwise disturb the next sample.
                await_tidying(process.pid, size)
            except BenchError as error:
                last_words = log_path.read_text(errors="replace")[-2000:]
                raise BenchError(f"{error}\n{last_words}".strip()) from error
