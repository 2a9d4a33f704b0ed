"""The row for examples/chat beside a Socket.IO server, with history off in both."""

import resource
import secrets

from .load import supervising
from .measures import P99, Measure, Sample
from .process import cpu_nanoseconds, family_of, memory_bytes
from .servers import Command, Server, Site, gyre
from .serving import serving
from .settings import BUILD, ROOT, Settings

SCRIPTS = ROOT / "bench/chat"
CLIENTS = 10_000
ROOMS = 500
MESSAGES_A_SECOND = 1_000
# A shorter sample would miss the garbage collector.
LEAST_SECONDS = 3


def in_gyre(site: Site) -> Command:
    keys = ("jwt.login.secret", "jwt.ticket.secret", "settings.push.key")
    return gyre(
        *(f"{key}={secrets.token_hex()}" for key in keys),
        "topic.messages.durable=false",
        # These two only let the clients sign up quickly, before the measured part.
        "settings.passwords.cost=2",
        f"rate_limit.accounts.requests={CLIENTS}",
        file=BUILD / "examples/chat/gyre.toml",
    )(site)


def in_socket_io(site: Site) -> Command:
    return ["node", SCRIPTS / "socket_io.mjs", str(site.port)]


def talking(server: Server, protocol: str) -> Measure:
    """Microseconds of server CPU for each message that a client receives, at a fixed rate."""

    def measure(settings: Settings) -> Sample:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        sizes = (CLIENTS, ROOMS, MESSAGES_A_SECOND, max(settings.seconds, LEAST_SECONDS))
        with serving(server, settings, speaks_http1=False) as running:
            port = running.address.rpartition(":")[2]
            command = ["node", str(SCRIPTS / "load.mjs"), port, protocol, *map(str, sizes)]
            with supervising(command, settings) as load:
                pids = family_of(running.pid)
                before = cpu_nanoseconds(pids)
                report = load.run_phase()
                microseconds = (cpu_nanoseconds(pids) - before) / 1e3
                details = {
                    "Core busy %": 100 * microseconds / (report["seconds"] * 1e6),
                    "p50 µs": report["p50_us"],
                    P99: report["p99_us"],
                    "PSS MiB": memory_bytes(pids, "Pss") / 2**20,
                }
        return Sample(microseconds / report["requests"], details)

    return measure
