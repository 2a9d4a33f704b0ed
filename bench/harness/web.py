"""The rows for WebSockets, static files, a large JSON body and the HTTP client."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from .load import Load, supervising
from .measures import Measure, Sample, Traffic, resting_bytes, saturate
from .servers import Command, Server, Site, bun_serving, gyre, nginx
from .serving import Running, serving
from .settings import BUILD, Settings

SMALL_FILE = 1024
LARGE_FILE = 1024 * 1024


def sockets(
    running: Running, mode: str, count: int, settings: Settings
) -> AbstractContextManager[Load]:
    seconds = "0" if mode == "idle" else str(settings.seconds)
    command = [str(BUILD / "bench/bin/sockets"), running.address, mode, str(count), seconds]
    return supervising(command, settings)


def messaging(server: Server, mode: str, count: int) -> Measure:
    """Microseconds of server CPU for each message that a client receives."""

    def measure(settings: Settings) -> Sample:
        with serving(server, settings) as running, sockets(running, mode, count, settings) as load:
            return saturate(running, load)

    return measure


def idle_sockets(server: Server, few: int = 2_000, many: int = 16_000) -> Measure:
    def measure(settings: Settings) -> Sample:
        with serving(server, settings) as running, sockets(running, "idle", few, settings) as first:
            before = resting_bytes(running, "Anonymous")
            with sockets(running, "idle", many - few, settings) as rest:
                after = resting_bytes(running, "Anonymous")
                rest.run_phase()
            first.run_phase()
        return Sample((after - before) / (many - few))

    return measure


def bun_sockets(site: Site) -> Command:
    handler = """(request, server) => {
      server.upgrade(request, {data: request.url.includes("/room/") ? "room" : undefined});
    }"""
    options = """websocket: {
      open(socket) { if (socket.data) socket.subscribe(socket.data); },
      message(socket, text) {
        socket.data ? server.publish(socket.data, text) : socket.send(text);
      },
    },"""
    return bun_serving(site, "", "/ws/*", handler, options)


def write_files(site: Site) -> Path:
    (site.folder / "site").mkdir(mode=0o755)
    for size in (SMALL_FILE, LARGE_FILE):
        site.write(f"site/{size}.txt", "0" * size)
    return site.folder / "site"


def gyre_web(upstream: str = "127.0.0.1:1") -> Server:
    def command(site: Site) -> Command:
        return gyre(
            f"modules={BUILD / 'bench/web.so'}",
            f"files.site.root={write_files(site)}",
            f"http_client.upstream.url=http://{upstream}",
            "http_client.upstream.pool_size=256",
        )(site)

    return command


def nginx_files(site: Site) -> Command:
    options = "sendfile on; tcp_nopush on; open_file_cache max=1000;"
    return nginx(site, f"location /site/ {{ root {write_files(site).parent}; {options} }}")


def bun_files(site: Site) -> Command:
    handler = f'(request) => new Response(Bun.file("{write_files(site)}/" + request.params.name))'
    return bun_serving(site, "", "/site/:name", handler)


def downloading(server: Server, size: int) -> Measure:
    connections = 256 if size == SMALL_FILE else 16
    arguments = (f"--connections={connections}", f"--path=/site/{size}.txt", f"--download={size}")
    return Traffic(arguments, rate=10_000 if size == SMALL_FILE else 200).on(server)


def bun_orders(site: Site) -> Command:
    handler = "async (request) => new Response(String((await request.json()).items.length))"
    return bun_serving(site, "", "/order", handler)


@contextmanager
def order_file(count: int) -> Iterator[str]:
    items = [{"id": id, "name": f"item number {id}", "price": id / 4} for id in range(count)]
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump({"items": items}, file, separators=(",", ":"))
        file.flush()
        yield file.name


def ordering(server: Server, count: int = 1_950) -> Measure:
    """That many items are 100 KB."""

    def measure(settings: Settings) -> Sample:
        with order_file(count) as path:
            arguments = ("--connections=32", "--path=/order", f"--post={path}", f"--body={count}")
            return Traffic(arguments, rate=500).on(server)(settings)

    return measure


def bun_fetching(upstream: str) -> Server:
    call = f'await (await fetch("http://{upstream}/plaintext")).text()'
    return lambda site: bun_serving(site, "", "/fetch", f"async () => new Response({call})")


def nginx_proxying(upstream: str) -> Server:
    route = """location = /fetch {
      proxy_pass http://called/plaintext; proxy_http_version 1.1; proxy_set_header Connection "";
    }"""
    pool = f"upstream called {{ server {upstream}; keepalive 256; keepalive_requests 1000000000; }}"
    return lambda site: nginx(site, route, beside=pool)


def fetching(server: Callable[[str], Server]) -> Measure:
    """nginx, on the generator's core, is the server that is called."""

    def measure(settings: Settings) -> Sample:
        with serving(nginx, replace(settings, server_core=settings.load_core)) as upstream:
            traffic = Traffic(("--connections=256", "--path=/fetch"), rate=10_000)
            return traffic.on(server(upstream.address))(settings)

    return measure
