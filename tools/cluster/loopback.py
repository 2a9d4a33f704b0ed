"""`./dev cluster`: etcd, PostgreSQL and three nodes on loopback, until it is interrupted."""

import os
import shlex
import shutil
import sys
import tempfile
import time
import tomllib
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from harness.process import exit_on_signals
from harness.servers import HOST, set_options
from harness.serving import free_port
from harness.settings import BUILD, BenchError
from harness.stores import run

from .servers import GYRE, Cluster, Host

LOGS = BUILD.parent / "cluster"
FIRST_PORT = 8080


def share_databases(cluster: Cluster, file: Path, arguments: Sequence[str]) -> list[str]:
    """Options that put the service's SQL in PostgreSQL, since a SQLite file is one node's."""
    databases = tomllib.loads(file.read_text()).get("sql", {})
    options = set_options([f"sql.{name}.url={cluster.database.url}" for name in databases])
    if any("migrations" in database for database in databases.values()):
        run(["env", "--chdir", Path.cwd(), GYRE, "migrate", file, *options, *arguments])
    return options


def describe(cluster: Cluster, consoles: Sequence[str], file: Path) -> str:
    first, second, third = cluster.nodes
    lines = [
        f"{node.server.name:<12}http://{node.address}    console http://{console}"
        for node, console in zip(cluster.nodes, consoles)
    ]
    lines += [
        f"etcd        {cluster.etcd_urls}",
        f"PostgreSQL  {cluster.database.url}",
        f"Logs        {os.path.relpath(LOGS)}/",
        "",
        "From another terminal:",
        "",
    ]
    if file.resolve().parent == BUILD / "bench":
        lines += [
            f"  curl -X POST {first.address}/tally/ann    # a durable counter",
            f"  curl {second.address}/tally/ann            # the same one, through any node",
        ]
    status = [os.path.relpath(GYRE), *map(str, first.status_command[1:])]
    lines += [
        f"  {shlex.join(status).replace(str(file.resolve()), str(file))}",
        f"  kill {third.server.pid}    # {third.server.name} hands over its Sessions, and leaves",
        "",
        "Ctrl-C stops everything, and deletes the data.",
    ]
    return "\n".join(lines)


def serve(cluster: Cluster, file: Path, prepared: Path, arguments: Sequence[str]) -> None:
    host = Host(HOST)
    cluster.start_etcd(host, [(free_port(), free_port())])
    cluster.start_postgresql(HOST, free_port())
    options = [*set_options(["workers=2"]), *share_databases(cluster, file, arguments), *arguments]
    consoles = []
    for index in range(3):
        name = f"node-{index + 1}"
        shutil.copytree(prepared, cluster.state_dir(name))
        consoles.append(f"{HOST}:{free_port()}")
        own = [*options, *set_options([f"admin.listen={consoles[-1]}"])]
        cluster.start_node(name, host, free_port(FIRST_PORT + index), file, own)
    cluster.await_settling()
    print(describe(cluster, consoles, file), flush=True)

    # Seeing the others carry on without a server is part of the point.
    running = list(cluster.servers)
    while any(node.server in running for node in cluster.nodes):
        time.sleep(0.5)
        for server in list(running):
            if ending := server.ending():
                print(f"\n{ending}", flush=True)
                running.remove(server)


def main() -> None:
    """The arguments are the settings, a folder to copy as each state_dir, and `gyre run`'s own."""
    file, prepared, *arguments = sys.argv[1:]
    exit_on_signals()
    try:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gyre-cluster-")))
            serve(Cluster(stack, scratch, LOGS), Path(file), Path(prepared), arguments)
    except BenchError as error:
        sys.exit(f"dev: {error}")


if __name__ == "__main__":
    main()
