"""Measures the chosen rows. Tables go to standard output, and progress to standard error."""

import argparse
import dataclasses
import os
import sys
from pathlib import Path

from .contest import Row, run_row
from .plots import write_plots
from .process import exit_on_signals
from .report import describe_run, row_table, target_table
from .rows import ROWS
from .settings import BUILD, Settings

NAMES = list(dict.fromkeys(row.name for row in ROWS))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(NAMES)} (all)")
    add("--rounds", type=int, default=5, help="samples of each contender (%(default)s)")
    add("--seconds", type=float, default=0.5, help="length of a sample (%(default)s)")
    add("--no-latency", action="store_true", help="leave out the runs at a fixed rate")
    add("--skip", action="append", default=[], metavar="NAME", help="leave out these contenders")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="pass a setting to Gyre")
    add("--plots", type=Path, default=BUILD / "plots", metavar="FOLDER", help="(%(default)s)")
    arguments = parser.parse_intermixed_args()
    for name in arguments.rows:
        if name not in NAMES:
            parser.error(f'unknown row "{name}"; choose from {", ".join(NAMES)}')
    if arguments.rounds < 1 or arguments.seconds <= 0:
        parser.error("--rounds and --seconds must be above zero")
    return arguments


def without(row: Row, skipped: list[str]) -> Row:
    prefixes = tuple(name.lower() for name in skipped)
    kept = {
        name: measure
        for name, measure in row.contenders.items()
        if not name.lower().startswith(prefixes)
    }
    return dataclasses.replace(row, contenders=kept)


def main() -> int:
    arguments = parse_arguments()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("bench: needs two cores, one for the server and one for the load")
    settings = Settings(
        rounds=arguments.rounds,
        seconds=arguments.seconds,
        latency=not arguments.no_latency,
        server_core=cores[0],
        load_core=cores[-1],
        gyre_overrides=tuple(arguments.set),
    )
    os.sched_setaffinity(0, {settings.load_core})
    exit_on_signals()

    print(describe_run(settings), end="\n\n", flush=True)
    results = []
    chosen = [row for name in arguments.rows or NAMES for row in ROWS if row.name == name]
    for row in (without(row, arguments.skip) for row in chosen):
        if row.contenders:
            results.append(run_row(row, settings))
            print(row_table(results[-1]), end="\n\n", flush=True)
    print(target_table(results))
    write_plots(results, arguments.plots)
    return 1 if any(result.failed for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
