"""The checks that need a compiler. They run in parallel, and skip what has passed unchanged."""

import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .programs import complaints
from .tree import BUILD

PASSED = BUILD / "lint/passed"
PLUGIN = BUILD / "lint/own_code_only.so"
PLUGIN_SOURCE = Path("tools/lint/own_code_only.cpp")
PLUGIN_COMPILER = ["clang++-19", "-std=c++17", "-fPIC", "-isystem", "/usr/lib/llvm-19/include"]
# Left to itself, the analyser spends many times as long as all other checks, on a few functions.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=4000"]


@dataclass(frozen=True)
class Job:
    file: Path
    checker: list[str]
    compiler: list[str]  # with the flags that decide what the file includes


def fingerprint(job: Job) -> str:
    # Unlike plain preprocessing, this keeps the comments and macros that the checks also read.
    expand = [*job.compiler, "-E", "-frewrite-includes", str(job.file)]
    digest = hashlib.sha256(subprocess.run(expand, capture_output=True).stdout)
    digest.update(repr(job).encode())
    for folder in job.file.parents:
        if (settings := folder / ".clang-tidy").exists():
            digest.update(settings.read_bytes())
    return digest.hexdigest()


def run_job(job: Job) -> list[str]:
    mark = PASSED / fingerprint(job)
    if mark.exists():
        return []
    faults = list(complaints(job.checker, [job.file]))
    if not faults:
        mark.touch()
    return faults


def run_jobs(jobs: Sequence[Job]) -> Iterator[str]:
    PASSED.mkdir(parents=True, exist_ok=True)
    width = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(width) as pool:
        for faults in pool.map(run_job, jobs):
            yield from faults


def compilers() -> dict[Path, list[str]]:
    """For each compiled source, its command without the input and the output."""
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        found[Path(os.path.relpath(Path(entry["file"]).resolve()))] = words[: words.index("-o")]
    return found


def check_tidy(files: Sequence[Path]) -> Iterator[str]:
    """Headers are checked through the sources that include them."""
    if not PLUGIN.exists() or PLUGIN.stat().st_mtime < PLUGIN_SOURCE.stat().st_mtime:
        PLUGIN.parent.mkdir(exist_ok=True)
        subprocess.run([*PLUGIN_COMPILER, "-shared", PLUGIN_SOURCE, "-o", PLUGIN], check=True)
    budget = [f"--extra-arg={word}" for word in ANALYSER_BUDGET]
    jobs = []
    for source, compiler in compilers().items():
        if source in files:
            checker = ["clang-tidy-19", "--quiet", f"--load={PLUGIN}", *budget, "-p", str(BUILD)]
            if source.is_relative_to("tests"):
                # The analyser takes minutes to walk the branches in GoogleTest's macros.
                checker.append("--checks=-clang-analyzer-*")
            jobs.append(Job(source, checker, compiler))
    yield from run_jobs(jobs)


def check_headers(files: Sequence[Path]) -> Iterator[str]:
    """Each public header compiles alone, with no more flags than a user would give."""
    compiler = ["clang++-19", "-std=c++23", "-Iinclude", "-xc++-header"]
    checker = [*compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Werror"]
    headers = [path for path in files if path.is_relative_to("include") and path.suffix == ".hpp"]
    yield from run_jobs([Job(header, checker, compiler) for header in headers])
