"""`./dev faults`: breaks a cluster under load in seven ways, and checks what its clients saw."""

import argparse
import json
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from harness.process import exit_on_signals
from harness.servers import make_certificate, set_options
from harness.settings import BUILD, BenchError

from .clients import KEYS, MODULE, last_reads, load, now, stored_adds
from .history import Operation, Outcome, check, seconds_to_recover
from .network import Network, partition
from .servers import SECONDS_TO_SETTLE, Cluster, Node

LOGS = BUILD.parent / "faults"
LEASE = 3
SECONDS_TO_RECOVER = LEASE + 2
# Long enough to see that a recovery has lasted, and by how much a late one was late.
SECONDS_OF_FAULT = SECONDS_TO_RECOVER + 3
SECONDS_OF_CALM = 2
MOST_FAULTS_SHOWN = 20


class Trial:
    """Each fault is a context that begins when the clock for its recovery starts."""

    def __init__(self, stack: ExitStack, overrides: Sequence[str]) -> None:
        network = Network(stack)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gyre-faults-")))
        self.cluster = Cluster(stack, scratch, LOGS)
        self.etcd_host = network.add_host()
        self.cluster.start_etcd(self.etcd_host, [(2379, 2380), (2381, 2382), (2383, 2384)])
        self.cluster.start_postgresql(network.hub.address, 5432)
        file = scratch / "gyre.toml"
        file.write_text(f"modules = [{json.dumps(str(MODULE), ensure_ascii=False)}]")
        authority, authority_key = make_certificate(scratch, "authority")
        issued = ["-CA", str(authority), "-CAkey", str(authority_key)]
        issued += ["-addext", "subjectAltName=DNS:gyre", "-addext", "basicConstraints=CA:FALSE"]
        for name in ("node-1", "node-2", "node-3"):
            host = network.add_host()
            certificate, key = make_certificate(scratch, name, *issued)
            settings = [
                "workers=2",
                f"cluster.listen={host.address}:7000",
                f"cluster.lease={LEASE}s",
                f"cluster.tls.cert={certificate}",
                f"cluster.tls.key={key}",
                f"cluster.tls.ca={authority}",
                *overrides,
            ]
            self.cluster.start_node(name, host, 8080, file, set_options(settings))
        self.cluster.await_settling()

    def others(self, victim: Node | None) -> list[Node]:
        return [node for node in self.cluster.nodes if node is not victim]

    @contextmanager
    def kill(self, victim: Node) -> Iterator[None]:
        victim.server.kill()
        yield
        victim.server.start()

    @contextmanager
    def freeze(self, victim: Node) -> Iterator[None]:
        victim.server.signal_all(signal.SIGSTOP)
        yield
        victim.server.signal_all(signal.SIGCONT)

    def cut_from_nodes(self, victim: Node) -> AbstractContextManager[None]:
        return partition(victim.host, [node.host for node in self.others(victim)])

    def cut_from_etcd(self, victim: Node) -> AbstractContextManager[None]:
        return partition(victim.host, [self.etcd_host])

    def cut_from_both(self, victim: Node) -> AbstractContextManager[None]:
        hosts = [node.host for node in self.others(victim)]
        return partition(victim.host, [self.etcd_host, *hosts])

    @contextmanager
    def kill_etcd_leader(self) -> Iterator[None]:
        leader = self.cluster.etcd_leader().server
        leader.kill()
        yield
        self.cluster.etcd_leader()
        leader.start()

    @contextmanager
    def restart_postgresql(self) -> Iterator[None]:
        self.cluster.crash_postgresql(SECONDS_OF_CALM)
        yield

    def name_of(self, victim: Node | None) -> str:
        if victim is None:
            return ""
        nodes = victim.cluster_status().get("nodes", [])
        leads = any(each["is_leader"] for each in nodes if each["name"] == victim.server.name)
        return victim.server.name + (", the leader" if leads else "")


OF_A_NODE: dict[str, Callable[[Trial, Node], AbstractContextManager[None]]] = {
    "kill": Trial.kill,
    "freeze": Trial.freeze,
    "cut-from-nodes": Trial.cut_from_nodes,
    "cut-from-etcd": Trial.cut_from_etcd,
    "cut-from-both": Trial.cut_from_both,
}
OF_A_STORE: dict[str, Callable[[Trial], AbstractContextManager[None]]] = {
    "kill-etcd-leader": Trial.kill_etcd_leader,
    "restart-postgresql": Trial.restart_postgresql,
}
FAULTS = [*OF_A_NODE, *OF_A_STORE]
ROW = "{:>6}  {:<20}{:<20}{:>14}{:>8}{:>20}"


def suffer(trial: Trial, fault: str, chance: random.Random, history: list[Operation]) -> bool:
    """Prints the fault's row, and returns whether the cluster recovered in time."""
    victim = chance.choice(trial.cluster.nodes) if fault in OF_A_NODE else None
    name = trial.name_of(victim)
    first, began = len(history), now()
    with OF_A_NODE[fault](trial, victim) if victim else OF_A_STORE[fault](trial):
        start = began if victim else now()
        time.sleep(SECONDS_OF_FAULT)
        end = now()
    trial.cluster.await_settling()
    time.sleep(SECONDS_OF_CALM)

    healthy = {node.server.name for node in trial.others(victim)}
    seen = [operation for operation in history[first:] if operation.node in healthy]
    failed = [operation for operation in seen if operation.outcome is not Outcome.DONE]
    later = sum(operation.end > end for operation in failed)
    seconds = seconds_to_recover(seen, start, end)
    served = f"{seconds:.2f} s" if math.isfinite(seconds) else "never"
    is_in_time = seconds <= SECONDS_TO_RECOVER
    row = ROW.format(f"{began:.1f}", fault, name, served, len(failed) - later, later)
    print(row + ("" if is_in_time else "  TOO LATE"), flush=True)
    return is_in_time


def save(history: Sequence[Operation]) -> None:
    lines = [json.dumps(asdict(operation)) + "\n" for operation in history]
    (LOGS / "history.jsonl").write_text("".join(lines))


def summarise(history: Sequence[Operation], logs: dict[str, list[int]]) -> None:
    print(f"\n{len(history):,} operations on {len(KEYS)} keys:")
    kinds = Counter((each.outcome.value, each.error, each.is_add) for each in history)
    for outcome, error in sorted({kind[:2] for kind in kinds}):
        adds, reads = kinds[outcome, error, True], kinds[outcome, error, False]
        print(f"{adds:>9,} adds {reads:>9,} reads  {outcome:<9}{error}".rstrip())
    ran = {serial for log in logs.values() for serial in log}
    unknown = [each for each in history if each.is_add and each.outcome is Outcome.UNKNOWN]
    print(f"{sum(each.serial in ran for each in unknown):,} of the unknown adds ran.")


def run_trial(stack: ExitStack, arguments: argparse.Namespace) -> bool:
    trial = Trial(stack, arguments.set)
    chance = random.Random(arguments.seed)
    faults = arguments.only or FAULTS
    wall_time = time.strftime("%H:%M:%S", time.gmtime(time.time() - now()))
    print(f"Seed {arguments.seed}. Times are in seconds from {wall_time} UTC.")
    print(f"The lease is {LEASE} s, so keys have to be served again in {SECONDS_TO_RECOVER} s.\n")
    print(ROW.format("At", "Fault", "Of", "Served again", "Failed", "Failed on healing"))

    longest_round = len(faults) * (SECONDS_OF_FAULT + 2 * SECONDS_TO_SETTLE)
    in_time: list[bool] = []
    with load(trial.cluster.nodes, arguments.seed, arguments.seconds + longest_round) as history:
        stack.callback(save, history)
        time.sleep(SECONDS_OF_CALM)
        deadline = now() + arguments.seconds
        while not in_time or now() < deadline:
            for fault in chance.sample(faults, len(faults)):
                in_time.append(suffer(trial, fault, chance, history))
    reads = last_reads(trial.cluster.nodes)
    trial.cluster.check_running()
    logs = stored_adds(trial.cluster.database)
    (LOGS / "adds.json").write_text(json.dumps(logs))
    wrong = list(check(history, reads, logs))
    history += reads

    summarise(history, logs)
    print("", *wrong[:MOST_FAULTS_SHOWN], sep="\n")
    print(f"The history has {len(wrong)} faults." if wrong else "The history is linearizable.")
    print(f"{sum(in_time)} of {len(in_time)} recoveries were in time.")
    print(f"The logs and the history are in {os.path.relpath(LOGS)}/.", flush=True)
    return all(in_time) and not wrong


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__.partition(": ")[2])
    add = parser.add_argument
    add("--seconds", type=int, default=0, metavar="N", help="begin new rounds for this long")
    add("--seed", type=int, default=random.randrange(10**6), metavar="N", help="repeat its faults")
    add("--only", action="append", choices=FAULTS, metavar="FAULT", help=", ".join(FAULTS))
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of every node")
    arguments = parser.parse_args()
    exit_on_signals()
    try:
        with ExitStack() as stack:
            sys.exit(0 if run_trial(stack, arguments) else 1)
    except BenchError as error:
        sys.exit(f"dev: {error}")


if __name__ == "__main__":
    main()
