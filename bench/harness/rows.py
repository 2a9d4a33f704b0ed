"""The benchmark's rows: who is measured, under what load, and what Gyre has to reach."""

from .contest import Row, Target
from .measures import Traffic, compile_time, idle_memory
from .servers import floor, gyre, h2o, nginx

CPU = "µs CPU/request"

KEEP_ALIVE = Traffic(("--connections=256",), rate=30_000)
PIPELINED = Traffic(("--connections=256", "--depth=16"), rate=64_000)
RECONNECTING = Traffic(("--connections=64", "--reconnect"), rate=5_000)
COUNTING = Traffic((*KEEP_ALIVE.arguments, "--path=/hits", "--keys=10000"), KEEP_ALIVE.rate)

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
        {"floor": KEEP_ALIVE.on(floor("epoll")), "Gyre": KEEP_ALIVE.on(gyre("epoll"))},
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
        "new-connection",
        "A new connection per request",
        CPU,
        {
            "nginx": RECONNECTING.on(nginx),
            "Gyre with reuseport": RECONNECTING.on(gyre(accept="reuseport")),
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
        "idle-memory",
        "Memory per idle HTTP connection",
        "B/connection",
        {"nginx": idle_memory(nginx), "Gyre": idle_memory(gyre())},
        (Target("Gyre", 192),),
    ),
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
