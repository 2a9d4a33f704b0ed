"""Clients of tests/tools/signed_tally.cpp, which record all that they see."""

import http.client
import itertools
import json
import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from harness.settings import BUILD
from harness.stores import Database

from .history import Operation, Outcome
from .servers import Node

MODULE = BUILD / "tests/signed_tally.so"
KEYS = [f"key-{number:02}" for number in range(36)]
SECONDS_TO_ANSWER = 1
SECONDS_FOR_LAST_READ = 5
LONGEST_PAUSE = 0.3
PAUSE_AFTER_FAILURE = 0.1
NOT_RUN = {(503, "unavailable"), (503, "overloaded")}
ORIGIN = time.monotonic()
SERIALS = itertools.count(1)


def now() -> float:
    return time.monotonic() - ORIGIN


class Client:
    def __init__(self, node: Node, timeout: float = SECONDS_TO_ANSWER) -> None:
        self._node = node.server.name
        self._connection = http.client.HTTPConnection(node.address, timeout=timeout)

    def close(self) -> None:
        self._connection.close()

    def ask(self, key: str, is_add: bool) -> Operation:
        serial = next(SERIALS)
        record = partial(Operation, key, self._node, serial, is_add, now())
        outcome = Outcome.REFUSED
        try:
            if self._connection.sock is None:
                self._connection.connect()
            outcome = Outcome.UNKNOWN
            self._connection.request("POST" if is_add else "GET", f"/tally/{key}/{serial}")
            reply = self._connection.getresponse()
            body = json.load(reply)
        except (OSError, http.client.HTTPException, ValueError) as error:
            self.close()
            return record(now(), outcome, error=type(error).__name__)
        if reply.status == 200:
            return record(now(), Outcome.DONE, body["hits"])
        if (reply.status, body.get("code")) in NOT_RUN:
            outcome = Outcome.REFUSED
        return record(now(), outcome, error=f"{reply.status} {body.get('code')}")


@contextmanager
def load(nodes: Sequence[Node], seed: int, most_seconds: float) -> Iterator[list[Operation]]:
    """A client for each key and node, so that a key that hangs holds up no other."""
    history: list[Operation] = []
    stopping = threading.Event()
    deadline = now() + most_seconds

    def work(node: Node, key: str) -> None:
        chance = random.Random(f"{seed} {node.server.name} {key}")
        is_add, pause = True, chance.uniform(0, LONGEST_PAUSE)
        with closing(Client(node)) as client:
            while not stopping.wait(pause) and now() < deadline:
                operation = client.ask(key, is_add)
                history.append(operation)
                # It repeats what failed: a read that works does not show that writes do.
                pause = PAUSE_AFTER_FAILURE
                if operation.outcome is Outcome.DONE:
                    is_add, pause = chance.random() < 0.6, chance.uniform(0, LONGEST_PAUSE)

    threads = [threading.Thread(target=work, args=(node, key)) for node in nodes for key in KEYS]
    try:
        for thread in threads:
            thread.start()
        yield history
    finally:
        stopping.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def last_reads(nodes: Sequence[Node]) -> list[Operation]:
    reads = []
    for node in nodes:
        with closing(Client(node, SECONDS_FOR_LAST_READ)) as client:
            reads += [client.ask(key, is_add=False) for key in KEYS]
    return reads


def stored_adds(database: Database) -> dict[str, list[int]]:
    """The serial numbers of each key's adds, straight from PostgreSQL."""
    logs: dict[str, list[int]] = {key: [] for key in KEYS}
    sql = "SELECT convert_from(key, 'UTF8'), entry FROM gyre_log ORDER BY number"
    for row in database.ask(sql).splitlines():
        key, serial = row.split("|")
        logs[key].append(int(serial))
    return logs
