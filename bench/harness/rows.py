"""The benchmark's rows: who is measured, under what load, and what Gyre has to reach."""

from . import across, chat, collecting, observing, recommend, rpc, web
from .changing import moving, swapping
from .contest import Row, Target, beside_peers
from .measures import (
    CPU, Traffic, beside_heavy, compile_time, idle_memory, many_idle, transfer
)
from .servers import (
    Server, blocking, floor, gyre, h2o, nginx, nginx_downloading, nginx_sleeping, node
)
from .stores import (
    KEYS, bun_postgresql, bun_redis, reading_redis, reading_rows, tallying, updating
)
from .wide import WIDE_ROWS

SESSION_COUNTS = (10_000, 1_000_000)

KEEP_ALIVE = Traffic(("--connections=256",), rate=30_000)
PIPELINED = Traffic(("--connections=256", "--depth=16"), rate=64_000)
RECONNECTING = Traffic(("--connections=64", "--reconnect"), rate=5_000)
COUNTING = Traffic((*KEEP_ALIVE.arguments, "--path=/hits", "--keys=10000"), KEEP_ALIVE.rate)
SECURE = Traffic(KEEP_ALIVE.arguments, rate=20_000, tls=True)
HANDSHAKING = Traffic(("--connections=16", "--reconnect"), rate=500, tls=True)


def waiting(connections: int) -> Row:
    arguments = (f"--connections={connections}", "--path=/sleep?ms=10", "--body=ok")
    # Half of what the fewest connections can carry.
    traffic = Traffic(arguments, rate=5_000, weighs=True)
    servers: dict[str, Server] = {
        "Gyre": gyre(),
        "nginx": nginx_sleeping,
        "Node.js": node,
        "thread per connection": blocking("threads"),
        "process per connection": blocking("processes"),
    }
    title = f"A handler that waits 10 ms, {connections:,} connections"
    contenders = {name: traffic.on(server) for name, server in servers.items()}
    return Row("waiting", title, CPU, contenders, (), connections)


def rows_of_postgresql(count: int) -> Row:
    contenders = {
        "Bun": reading_rows(bun_postgresql, count),
        "Gyre": reading_rows(lambda url: gyre(f"sql.main.url={url}"), count),
    }
    title = f"HTTP + {count} PostgreSQL {'query' if count == 1 else 'queries'}"
    return Row(f"postgresql-{count}", title, CPU, contenders, (Target("Gyre", 0.5, "Bun"),))


def recommending(catalogue: recommend.Catalogue, title: str, *targets: Target) -> Row:
    engines = {
        "grpc++, 2 threads": recommend.in_grpcpp(2),
        "grpc++, 8 threads": recommend.in_grpcpp(8),
        "Gyre": recommend.in_gyre,
    }
    contenders = {name: catalogue.on(engine) for name, engine in engines.items()}
    return Row(f"recommend-{catalogue.name}", title, "µs/request", contenders, targets)


def static_file(name: str, size: int) -> Row:
    servers = {"nginx": web.nginx_files, "Bun": web.bun_files, "Gyre": web.gyre_web()}
    contenders = {peer: web.downloading(server, size) for peer, server in servers.items()}
    return beside_peers(name, f"A static file of {size // 1024:,} KiB", contenders)


def sockets(mode: str, count: int, title: str) -> Row:
    servers = {"Bun": web.bun_sockets, "Gyre": gyre()}
    contenders = {peer: web.messaging(server, mode, count) for peer, server in servers.items()}
    return Row(mode, title, "µs CPU/message", contenders, (Target("Gyre", 0.9, "Bun"),))


def durable(name: str, keys: int) -> Row:
    contenders = {"PostgreSQL": updating(keys), "Gyre": tallying(keys)}
    title = f"Durable counter, 256 clients, {keys:,} {'key' if keys == 1 else 'keys'}"
    return Row(name, title, "µs/commit", contenders, (Target("Gyre", 1 / 3, "PostgreSQL"),))


def grpc_server(name: str, title: str, load: rpc.Streams, limit: float = 1) -> Row:
    contenders = {"grpc++": load.on(rpc.grpcpp), "Gyre": load.on(gyre())}
    return Row(name, title, "µs CPU/reply", contenders, (Target("Gyre", limit, "grpc++"),))


def grpc_client(name: str, title: str, load: rpc.Streams, limit: float = 1) -> Row:
    contenders = {"grpc++": load.by("grpcpp"), "Gyre": load.by("caller")}
    return Row(name, title, "µs CPU/call", contenders, (Target("Gyre", limit, "grpc++"),))


def grpc_unary(name: str, title: str, load: rpc.Streams, limit: float = 1) -> tuple[Row, Row]:
    return (
        grpc_server(name, f"{title}, as the server", load, limit),
        grpc_client(name, f"{title}, as the client", load, limit),
    )


def across_nodes(name: str, title: str, load: rpc.Streams) -> Row:
    contenders = {
        "grpc++": across.in_grpcpp(load),
        "Session, no TLS": across.in_gyre("session", load, 1, tls=False),
        "Session": across.in_gyre("session", load, 1),
        "Session, 4 workers": across.in_gyre("session", load, 4),
        "Service, 4 workers": across.in_gyre("service", load, 4),
    }
    targets = tuple(Target(name, 0.5, "grpc++") for name in contenders if name != "grpc++")
    return Row(name, title, "µs CPU/call", contenders, targets)


def collect(name: str, title: str, connections: int, batch: int) -> Row:
    contenders = {
        "Node.js": collecting.collecting(collecting.on_postgresql, connections, batch),
        "Gyre": collecting.collecting(collecting.embedded, connections, batch),
        "Gyre, JetStream": collecting.collecting(collecting.on_jetstream, connections, batch),
    }
    return Row(name, title, "µs/event", contenders, (Target("Gyre", 1 / 3, "Node.js"),))


ROWS = (
    Row(
        "keep-alive",
        "HTTP keep-alive, 256 connections",
        CPU,
        {
            "floor": KEEP_ALIVE.on(floor()),
            "Gyre": KEEP_ALIVE.on(gyre()),
            "nginx": KEEP_ALIVE.on(nginx),
        },
        (Target("Gyre", 1.07, "floor"),),
    ),
    Row(
        "keep-alive-epoll",
        "HTTP keep-alive, 256 connections, on epoll",
        CPU,
        {"floor": KEEP_ALIVE.on(floor("epoll")), "Gyre": KEEP_ALIVE.on(gyre(io="epoll"))},
        (Target("Gyre", 1.07, "floor"),),
    ),
    Row(
        "pipelined",
        "HTTP pipelined × 16",
        CPU,
        {
            "floor": PIPELINED.on(floor()),
            "Gyre": PIPELINED.on(gyre()),
            "nginx": PIPELINED.on(nginx),
        },
        (Target("Gyre", 1.33, "floor"),),
    ),
    Row(
        "observing",
        "The cost of watching",
        CPU,
        {
            "defaults": KEEP_ALIVE.on(gyre()),
            "no stall watch": KEEP_ALIVE.on(gyre("stall_after=forever")),
            "10 scrapes a second": observing.scraped(KEEP_ALIVE, 0.1),
            "traces, as sampled by default": observing.tracing(KEEP_ALIVE),
            "every request traced": observing.tracing(KEEP_ALIVE, "trace.max_per_second=1e9"),
        },
        (),
    ),
    Row(
        "new-connection",
        "A new connection per request",
        CPU,
        {
            "nginx": RECONNECTING.on(nginx),
            "Gyre with reuseport": RECONNECTING.on(gyre("accept=reuseport")),
            "Gyre through the master": RECONNECTING.on(gyre()),
            "h2o": RECONNECTING.on(h2o),
        },
        (
            Target("Gyre with reuseport", 1, "nginx"),
            Target("Gyre through the master", 1.25, "nginx"),
        ),
    ),
    Row(
        "session",
        "HTTP + a Session call, 2 workers, 10,000 keys",
        CPU,
        {"floor": KEEP_ALIVE.on(floor()), "Gyre": COUNTING.on(gyre(workers=2))},
        (Target("Gyre", 1.4, "floor"),),
    ),
    Row(
        "redis",
        "HTTP + 3 Redis reads",
        CPU,
        {
            "Bun": reading_redis(bun_redis),
            "Gyre": reading_redis(lambda url: gyre(f"redis.main.url={url}")),
        },
        (Target("Gyre", 0.5, "Bun"),),
    ),
    *map(rows_of_postgresql, (1, 20)),
    durable("durable", KEYS),
    durable("durable-hot", 1),
    sockets("echo", 256, "WebSocket echo, 64 B, 256 connections"),
    sockets("broadcast", 1_000, "Broadcast to 1,000 WebSockets, in bursts of 16"),
    Row(
        "idle-sockets",
        "Memory per idle WebSocket",
        "B/connection",
        {"Bun": web.idle_sockets(web.bun_sockets), "Gyre": web.idle_sockets(gyre())},
        (Target("Gyre", 192),),
    ),
    Row(
        "chat",
        "Chat, 10,000 clients in 500 rooms, 1,000 messages a second",
        "µs CPU/delivery",
        {
            "Socket.IO": chat.talking(chat.in_socket_io, "socket.io"),
            "Gyre": chat.talking(chat.in_gyre, "gyre"),
        },
        (Target("Gyre", 1 / 5, "Socket.IO"),),
    ),
    static_file("small-file", web.SMALL_FILE),
    static_file("large-file", web.LARGE_FILE),
    beside_peers(
        "json-body",
        "A JSON body of 100 KB",
        {"Bun": web.ordering(web.bun_orders), "Gyre": web.ordering(web.gyre_web())},
    ),
    beside_peers(
        "client",
        "HTTP + a call to another server",
        {
            "nginx": web.fetching(web.nginx_proxying),
            "Bun": web.fetching(web.bun_fetching),
            "Gyre": web.fetching(web.gyre_web),
        },
    ),
    Row(
        "http2",
        "HTTP/2 GET, 16 × 32 streams",
        CPU,
        {
            "h2o": rpc.Streams("get").on(h2o),
            "Gyre": rpc.Streams("get").on(gyre()),
            "nghttp2 alone": rpc.Streams("get").on(rpc.bare_nghttp2),
        },
        (Target("Gyre", 2, "h2o"),),
    ),
    *grpc_unary("grpc", "gRPC unary, 16 × 32 streams", rpc.Streams("say"), 1 / 6),
    *grpc_unary("grpc-single", "One call at a time", rpc.Streams("say", 1, 1)),
    *grpc_unary("grpc-64k", "64 KB messages, 4 × 8 streams", rpc.Streams("say", 4, 8, 64_000)),
    *grpc_unary("grpc-4m", "4 MB messages, 2 × 2 streams", rpc.Streams("say", 2, 2, 4_000_000)),
    grpc_server("grpc-stream", "Two-way streaming, 16 × 4 streams", rpc.Streams("chat", 16, 4)),
    across_nodes("across", "Calls between nodes, 512 at once", rpc.Streams("say")),
    across_nodes("across-single", "Between nodes, one at a time", rpc.Streams("say", 1, 1)),
    across_nodes("across-64k", "64 KB between nodes, 32 at once", rpc.Streams("say", 4, 8, 64_000)),
    Row("many-nodes", "100 nodes", "KiB/link", {"Gyre": across.many_nodes(100)}, (), None, True),
    Row(
        "bad-back-ends",
        "One of three servers killed, and then another slow",
        "p99, slow ÷ well",
        {"no hedging": rpc.bad_back_ends(0), "hedging after 1 ms": rpc.bad_back_ends(1)},
        (Target("hedging after 1 ms", 2),),
    ),
    recommending(
        recommend.FILMS,
        "Recommendations from MovieLens, at p99 ≤ 20 ms",
        Target("Gyre", 0.5, "grpc++, 2 threads"),
    ),
    recommending(recommend.MILLION, "Recommendations from a million items, at p99 ≤ 20 ms"),
    collect("collect", "Durable events, in batches of 100", 64, 100),
    collect("collect-single", "Durable events, one in a request", 256, 1),
    Row(
        "collect-pages",
        "Memory after three million events",
        "MiB",
        {f"{pages:,} pages": collecting.with_pages(pages) for pages in (10**4, 10**5, 3 * 10**6)},
        (),
        is_long=True,
    ),
    Row(
        "idle-memory",
        "Memory per idle HTTP connection",
        "B/connection",
        {"nginx": idle_memory(nginx), "Gyre": idle_memory(gyre())},
        (Target("Gyre", 192),),
    ),
    Row(
        "many-idle",
        "100,000 idle connections, 8 workers",
        "B/connection",
        {"Gyre": many_idle(gyre(workers=8))},
        (),
    ),
    Row(
        "offload",
        "Light requests, while 1% burn 5 ms",
        "µs p99",
        {
            "on the loop": beside_heavy(gyre(), "/spin?ms=5"),
            "in offload": beside_heavy(gyre(), "/offload?ms=5"),
        },
        (Target("in offload", 1 / 5, "on the loop"),),
    ),
    Row(
        "https",
        "HTTPS keep-alive, 256 connections",
        CPU,
        {"nginx": SECURE.on(nginx), "Gyre": SECURE.on(gyre())},
        (Target("Gyre", 1, "nginx"),),
    ),
    Row(
        "handshake",
        "A full TLS handshake and one request",
        CPU,
        {"nginx": HANDSHAKING.on(nginx), "Gyre": HANDSHAKING.on(gyre())},
        (),
    ),
    Row(
        "transfer",
        "100 MB over TLS",
        "ms CPU",
        {"nginx": transfer(nginx_downloading), "Gyre": transfer(gyre())},
        (),
    ),
    Row(
        "swap",
        "200 swaps under load, 2 workers",
        "ms longest pause",
        {f"{keys:,} Sessions": swapping(gyre(workers=2), keys) for keys in SESSION_COUNTS},
        tuple(Target(f"{keys:,} Sessions", 5) for keys in SESSION_COUNTS),
        is_long=True,
    ),
    Row(
        "move",
        "Scaling 2 → 6 → 1 and an upgrade, under load",
        "s",
        {f"{keys:,} Sessions": moving(gyre(workers=2), keys) for keys in SESSION_COUNTS},
        (),
        is_long=True,
    ),
    *WIDE_ROWS,
    # After the rows that a kernel still clearing up 10,000 processes would disturb most.
    *map(waiting, (100, 1_000, 10_000)),
    Row(
        "compile",
        "Compiling the hello module",
        "s CPU",
        {
            "Beast": compile_time("bench/beast/hello.cpp"),
            "Gyre": compile_time("examples/hello/hello.cpp"),
        },
        (Target("Gyre", 1 / 6, "Beast"),),
    ),
)
