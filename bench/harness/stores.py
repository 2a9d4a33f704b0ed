"""The rows that need Redis or PostgreSQL. Those run on the generator's core, uncounted."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .measures import RATE, Measure, Sample, Traffic
from .process import pinned
from .servers import HOST, Command, Server, bun_serving, gyre
from .serving import free_port
from .settings import BenchError, Settings

POSTGRESQL = Path("/usr/lib/postgresql/15/bin")
# PostgreSQL refuses to run as root.
UNPRIVILEGED = (
    ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=QUIT"]
    if os.geteuid() == 0
    else []
)
KEYS = 10_000
REDIS_REPLY = '{"a":"one","b":"two","c":"three"}'
# For 256 back ends to start, and to plan the statement.
WARM_UP_SECONDS = 4
TABLES = f"""
    CREATE TABLE items AS SELECT id, 'item ' || id AS name, 0 AS hits
      FROM generate_series(1, {KEYS}) AS id;
    ALTER TABLE items ADD PRIMARY KEY (id);
    ANALYZE
"""


def run(command: Sequence[str | Path], tries: int = 1) -> str:
    for _ in range(tries):
        finished = subprocess.run(command, capture_output=True, text=True, cwd="/")
        if finished.returncode == 0:
            return finished.stdout + finished.stderr
        time.sleep(0.05)
    raise BenchError(finished.stderr.strip())


def etcd_command(name: str, folder: Path, address: str, peers: dict[str, str]) -> Command:
    """For one member. `peers` has the peer URL of each, by name."""
    options = {
        "name": name,
        "data-dir": folder / name,
        "listen-client-urls": f"http://{address}",
        "advertise-client-urls": f"http://{address}",
        "listen-peer-urls": peers[name],
        "initial-advertise-peer-urls": peers[name],
        "initial-cluster": ",".join(map("=".join, peers.items())),
    }
    return ["etcd", *(f"--{option}={value}" for option, value in options.items())]


def redis_command(folder: Path, port: int) -> Command:
    # The one program is the server under this name.
    program = folder / "redis-server"
    program.symlink_to("/usr/bin/redis-check-rdb")
    return [program, "--bind", HOST, "--port", str(port), "--save", "", "--dir", folder]


def fill_redis(port: int) -> None:
    run(["redis-cli", "-p", str(port), "MSET", "a", "one", "b", "two", "c", "three"], 200)


def rows_reply(count: int) -> str:
    rows = [{"id": number, "name": f"item {number}"} for number in range(1, count + 1)]
    return json.dumps(rows, separators=(",", ":"))


@contextmanager
def redis(core: int) -> Iterator[str]:
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="gyre-bench-") as name:
        with pinned(redis_command(Path(name), port), core):
            fill_redis(port)
            yield f"redis://{HOST}:{port}"


@contextmanager
def jetstream(core: int) -> Iterator[str]:
    port = str(free_port())
    with tempfile.TemporaryDirectory(prefix="gyre-bench-") as name:
        with pinned(["nats-server", "-js", "-a", HOST, "-p", port, "-sd", name], core) as server:
            assert server.stderr
            if not any("Server is ready" in line for line in server.stderr):
                raise BenchError("nats-server did not start")
            yield f"nats://{HOST}:{port}"


@dataclass(frozen=True)
class Database:
    """An empty PostgreSQL database, which `command` serves."""

    url: str
    command: Command

    def await_answer(self) -> None:
        run([POSTGRESQL / "pg_isready", "-d", self.url], 200)

    def ask(self, sql: str) -> str:
        return run([POSTGRESQL / "psql", "-X", "--no-align", "--tuples-only", self.url, "-c", sql])


@contextmanager
def new_database(host: str, port: int) -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="gyre-postgresql-") as name:
        os.chmod(name, 0o777)
        data = Path(name, "data")
        run([*UNPRIVILEGED, POSTGRESQL / "initdb", "--auth=trust", "--username=gyre", data])
        if host != HOST:
            with (data / "pg_hba.conf").open("a") as rules:
                rules.write("host all all samenet trust\n")
        options = ["-D", str(data), "-h", host, "-p", str(port), "-k", "", "-N", "300"]
        yield Database(
            f"postgresql://gyre@{host}:{port}/postgres",
            [*UNPRIVILEGED, POSTGRESQL / "postgres", *options],
        )


@contextmanager
def postgresql(core: int) -> Iterator[str]:
    with new_database(HOST, free_port()) as database, pinned(database.command, core):
        database.await_answer()
        database.ask(TABLES)
        yield database.url


def reading_redis(server: Callable[[str], Server]) -> Measure:
    traffic = Traffic(("--connections=256", "--path=/redis", f"--body={REDIS_REPLY}"), rate=10_000)

    def measure(settings: Settings) -> Sample:
        with redis(settings.load_core) as url:
            return traffic.on(server(url))(settings)

    return measure


def reading_rows(server: Callable[[str], Server], count: int) -> Measure:
    arguments = ("--connections=256", f"--path=/rows?count={count}", f"--body={rows_reply(count)}")

    def measure(settings: Settings) -> Sample:
        with postgresql(settings.load_core) as url:
            return Traffic(arguments, rate=5_000 // count).on(server(url))(settings)

    return measure


def bun_redis(url: str) -> Server:
    handler = """async () => {
      const [a, b, c] = await Promise.all([redis.get("a"), redis.get("b"), redis.get("c")]);
      return Response.json({a, b, c});
    }"""
    preamble = f'const redis = new Bun.RedisClient("{url}");'
    return lambda site: bun_serving(site, preamble, "/redis", handler)


def bun_postgresql(url: str) -> Server:
    handler = """async (request) => {
      const count = Number(request.url.slice(request.url.indexOf("=") + 1));
      const reads = [];
      for (let id = 1; id <= count; ++id) {
        reads.push(sql`SELECT id, name FROM items WHERE id = ${id}`);
      }
      return Response.json((await Promise.all(reads)).map((rows) => rows[0]));
    }"""
    preamble = f'const sql = new Bun.SQL("{url}");'
    return lambda site: bun_serving(site, preamble, "/rows", handler)


def per_commit(rate: float) -> Sample:
    return Sample(1e6 / rate, {"Commits/s": rate})


def tallying(keys: int) -> Measure:
    """Microseconds of wall time for each acknowledged write."""
    traffic = Traffic(("--connections=256", "--path=/tally", f"--keys={keys}"), rate=5_000)
    server = gyre()

    def measure(settings: Settings) -> Sample:
        details = traffic.on(server)(settings).details
        sample = per_commit(details.pop(RATE))
        sample.details.update(details)
        return sample

    return measure


def updating(keys: int) -> Measure:
    """The same for pgbench, with PostgreSQL on the server's core."""

    def measure(settings: Settings) -> Sample:
        with postgresql(settings.server_core) as url, tempfile.NamedTemporaryFile("w") as script:
            script.write(f"\\set id random(1, {keys})\n")
            script.write("UPDATE items SET hits = hits + 1 WHERE id = :id RETURNING hits;\n")
            script.flush()
            seconds = str(WARM_UP_SECONDS + max(2, round(settings.seconds)))
            pgbench = [f"{POSTGRESQL}/pgbench", "-n", "-M", "prepared", "-c", "256", "-T", seconds]
            core = str(settings.load_core)
            report = run(["taskset", "--cpu-list", core, *pgbench, "-P1", "-f", script.name, url])
        progress = re.findall(r"progress: ([\d.]+) s, ([\d.]+) tps", report)
        rates = [float(rate) for second, rate in progress if float(second) > WARM_UP_SECONDS]
        return per_commit(statistics.median(rates))

    return measure
