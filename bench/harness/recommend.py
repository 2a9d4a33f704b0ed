"""The rows for examples/recommend. Redis runs on the generator's core."""

import json
import os
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from .load import Load
from .measures import RATE, Measure, Sample
from .process import pinned
from .rpc import PROGRAMS
from .servers import Server, gyre
from .serving import serving
from .settings import BUILD, ROOT, BenchError, Settings
from .stores import redis, run

EXAMPLE = BUILD / "examples/recommend"
TOOL = EXAMPLE / "recommend-tool"
MOVIELENS = Path(os.environ.get("GYRE_DATA_FOLDER", ROOT / "../shared/data"), "movielens")

Engine = Callable[[Path, str], Server]  # from a model and the URL of Redis


def in_gyre(model: Path, url: str) -> Server:
    # The peer has no budgets, and a reply that one has cut short would count as a miss.
    budgets = ("budget", "budgets.recent", "budgets.factors", "budgets.features")
    return gyre(
        f"snapshot.model.file={model}",
        "settings.features.store=redis",
        f"redis.features.url={url}",
        'cache."recommend::LoadFeatures".ttl=1s',
        *(f"chain.recommend.{key}=1s" for key in budgets),
        file=EXAMPLE / "gyre.toml",
    )


def in_grpcpp(threads: int) -> Engine:
    def server(model: Path, url: str) -> Server:
        port = url.rpartition(":")[2]
        return lambda site: [PROGRAMS / "recommender", site.address, model, port, str(threads)]

    return server


def from_movielens(_: Path) -> list[str | Path]:
    ratings, movies = MOVIELENS / "ratings.csv", MOVIELENS / "movies.csv"
    return ["train", "--ratings", ratings, "--catalogue", movies]


def from_a_million(folder: Path) -> list[str | Path]:
    run([TOOL, "generate", "--items", "1000000", "--out", folder])
    items, users = folder / "items.npy", folder / "users.npy"
    return ["import", "--item-factors", items, "--user-factors", users]


def copy_features(database: Path, url: str) -> None:
    with closing(sqlite3.connect(database)) as source:
        commands = "".join(
            f"*3\r\n$3\r\nSET\r\n${len(key)}\r\n{key}\r\n${len(value)}\r\n{value}\r\n"
            for item, title, quality in source.execute("SELECT id, title, quality FROM items")
            for key, value in [(f"item:{item}", json.dumps({"title": title, "quality": quality}))]
        )
    command = ["redis-cli", "-u", url, "--pipe"]
    subprocess.run(command, input=commands.encode(), check=True, capture_output=True)


@dataclass(frozen=True)
class Catalogue:
    name: str
    users: int
    recipe: Callable[[Path], list[str | Path]]

    def on(self, engine: Engine) -> Measure:
        """Microseconds between requests, at the highest rate that keeps p99 within 20 ms."""

        def measure(settings: Settings) -> Sample:
            folder = BUILD / "bench" / self.name
            model, features = folder / "model.snapshot", folder / "features.db"
            if not model.exists():
                folder.mkdir(exist_ok=True)
                cores = f"{settings.server_core},{settings.load_core}"
                outputs = ("--model", str(model), "--features", f"sqlite:{features}")
                run(["taskset", "--cpu-list", cores, TOOL, *self.recipe(folder), *outputs])
            with redis(settings.load_core) as url:
                copy_features(features, url)
                with serving(engine(model, url), settings, speaks_http1=False) as running:
                    # Each try lasts at least as long as the Cache keeps a value.
                    arguments = (running.address, str(self.users), str(2 * settings.seconds))
                    with pinned([PROGRAMS / "asker", *arguments], settings.load_core) as asker:
                        rate = Load(asker).await_pause()["rate"]
            if rate == 0:
                raise BenchError("no rate keeps p99 within 20 ms")
            return Sample(1e6 / rate, {RATE: rate})

        return measure


FILMS = Catalogue("movielens", 610, from_movielens)
MILLION = Catalogue("million", 9_999, from_a_million)
