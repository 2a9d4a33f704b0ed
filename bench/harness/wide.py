"""The rows that make one feature large, or very small. bench/service/wide.cpp serves them."""

import http.client
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from .contest import Row, beside_peers
from .measures import MEMORY, Measure, Sample, Traffic, resting_bytes
from .process import cpu_nanoseconds, family_of, pinned
from .servers import BODY, Command, Server, Site, bun_serving, floor, gyre, nginx, node
from .serving import free_port, serving
from .settings import BUILD, BenchError, Settings
from .stores import postgresql

MEGABYTE = 1_000_000
SECONDS_FOR_A_JOB = 30
BROWSER = (
    "Connection: keep-alive",
    'sec-ch-ua: "Chromium";v="140", "Not=A?Brand";v="24"',
    "sec-ch-ua-mobile: ?0",
    'sec-ch-ua-platform: "Linux"',
    "Upgrade-Insecure-Requests: 1",
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8",
    "Sec-Fetch-Site: same-origin",
    "Sec-Fetch-Mode: navigate",
    "Sec-Fetch-Dest: document",
    "Referer: https://example.com/articles/1234?from=mail",
    "Accept-Encoding: gzip, deflate, br, zstd",
    "Accept-Language: en-GB,en;q=0.9",
    f"Cookie: session={'0123456789abcdef' * 16}; theme=dark",
)


def gyre_wide(*settings: str) -> Server:
    return gyre(f"modules={BUILD / 'bench/wide.so'}", *settings)


def bun_routes(site: Site) -> Command:
    more = """Object.fromEntries(Array.from({length: 1000}, (_, index) =>
      [`/api/v1/kind${index}/:id`, (request) => new Response(request.params.id)]))"""
    return bun_serving(site, "", "/", f"new Response(), ...{more}")


def bun_lengths(site: Site) -> Command:
    handler = "async (request) => new Response(String((await request.arrayBuffer()).byteLength))"
    return bun_serving(site, "", "/length", handler)


def bun_job(route: str, result: str, preamble: str = "") -> Server:
    handler = f"""async (request) => {{
      const count = Number(request.url.slice(request.url.indexOf("=") + 1));
      return new Response(String(await {result}));
    }}"""
    return lambda site: bun_serving(site, preamble, route, handler, "idleTimeout: 60,")


BUN_TIMERS = bun_job(
    "/timers",
    """new Promise((resolve) => {
      let woken = 0;
      const wake = () => ++woken == count && resolve(woken);
      for (let index = 0; index < count; ++index) setTimeout(wake, 1000 + index * 7919 % 1000);
    })""",
)


def bun_series(url: str) -> Server:
    query = "SELECT id, 'item ' || id AS name FROM generate_series(1, ${count}::int) AS id"
    result = f"sql`{query}`.then((rows) => rows.length)"
    return bun_job("/series", result, f'const sql = new Bun.SQL("{url}");')


def posting(server: Server) -> Measure:
    def measure(settings: Settings) -> Sample:
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"0" * MEGABYTE)
            file.flush()
            arguments = ("--connections=16", f"--post={file.name}", f"--body={MEGABYTE}")
            return Traffic((*arguments, "--path=/length"), rate=200).on(server)(settings)

    return measure


def job(server: Server, route: str, count: int, times: int = 1) -> Measure:
    """Microseconds of the server's CPU for each of a request's `count` things."""

    def measure(settings: Settings) -> Sample:
        with (
            serving(server, settings) as running,
            closing(http.client.HTTPConnection(running.address, timeout=SECONDS_FOR_A_JOB)) as link,
        ):
            pids = family_of(running.pid)
            before = cpu_nanoseconds(pids)
            for _ in range(times):
                link.request("GET", f"{route}?count={count}")
                if (answer := link.getresponse().read().decode()) != str(count):
                    raise BenchError(f"{route} gave {answer[:200]} instead of {count}")
            cost = (cpu_nanoseconds(pids) - before) / 1e3 / count / times
            return Sample(cost, {MEMORY: resting_bytes(running, "Pss") / 2**20})

    return measure


def reading(server: Callable[[str], Server], count: int) -> Measure:
    def measure(settings: Settings) -> Sample:
        with postgresql(settings.load_core) as url:
            return job(server(url), "/series", count, times=10)(settings)

    return measure


def starting(server: Server) -> Measure:
    """Milliseconds from the start of its process to its first answer."""

    def measure(settings: Settings) -> Sample:
        with tempfile.TemporaryDirectory(prefix="gyre-bench-") as folder:
            site = Site(Path(folder), free_port(), settings, tls=False)
            command, start = server(site), time.monotonic()
            with pinned(command, settings.server_core):
                while time.monotonic() < start + SECONDS_FOR_A_JOB:
                    try:
                        with closing(http.client.HTTPConnection(site.address, timeout=10)) as link:
                            link.request("GET", "/plaintext")
                            if link.getresponse().read().decode() == BODY:
                                return Sample(1e3 * (time.monotonic() - start))
                    except ConnectionError:
                        time.sleep(0.001)
        raise BenchError("it never answered")

    return measure


def under(name: str, title: str, servers: dict[str, Server], *arguments: str) -> Row:
    traffic = Traffic(arguments, rate=10_000)
    return beside_peers(name, title, {peer: traffic.on(each) for peer, each in servers.items()})


def growing(name: str, title: str, unit: str, counts: tuple[int, int]) -> Row:
    contenders = {f"{count:,}": job(gyre_wide(), f"/{name}", count) for count in counts}
    return Row(name, title, unit, contenders, ())


WIDE_ROWS = (
    under(
        "routes",
        "1,000 routes with a parameter, pipelined × 16",
        {"Bun": bun_routes, "Gyre": gyre_wide()},
        *("--connections=256", "--depth=16", "--path=/api/v1/kind777/abc", "--body=abc"),
    ),
    under(
        "browser",
        "A browser's 14 headers",
        {"nginx": nginx, "Gyre": gyre()},
        "--connections=256",
        *(f"--header={line}" for line in BROWSER),
    ),
    under(
        "single",
        "One client at a time",
        {"floor": floor(), "nginx": nginx, "Gyre": gyre()},
        "--connections=1",
    ),
    beside_peers(
        "large-body",
        "A body of 1 MB",
        {"Bun": posting(bun_lengths), "Gyre": posting(gyre_wide())},
    ),
    beside_peers(
        "timers",
        "A million timers at once",
        {"Bun": job(BUN_TIMERS, "/timers", 10**6), "Gyre": job(gyre_wide(), "/timers", 10**6)},
        "µs CPU/timer",
    ),
    beside_peers(
        "series",
        "100,000 rows from PostgreSQL",
        {
            "Bun": reading(bun_series, 100_000),
            "Gyre": reading(lambda url: gyre_wide(f"sql.main.url={url}"), 100_000),
        },
        "µs CPU/row",
    ),
    growing("alarms", "Sessions, each with a timer", "µs CPU/Session", (100_000, 1_000_000)),
    growing("topics", "Topics' keys, each with a subscriber", "µs CPU/key", (10_000, 100_000)),
    beside_peers(
        "start",
        "From the start to the first answer",
        {"nginx": starting(nginx), "Node.js": starting(node), "Gyre": starting(gyre())},
        "ms",
    ),
)
