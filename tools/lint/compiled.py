"""The checks that need a compiler. They run in parallel, and skip what has passed unchanged."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .programs import complaints_of
from .tree import BUILD

PASSED = BUILD / "lint/passed"
# Warnings are left to the compiler.
FOR_GCC_ALONE = re.compile(r"-(flto|fno-range-for|W).*")
FOR_PRECOMPILING = ("--gcc", "-O", "-std", "-f", "-DFMT", "-DGTEST_HAS")
# Left to itself, the analyser spends many times as long as all other checks, on a few functions.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=4000"]


@dataclass(frozen=True)
class Job:
    file: Path
    checker: list[str]
    compiler: list[str]  # with the flags that decide what the file includes


def fingerprint(job: Job) -> str:
    command = [*job.compiler, "-MM", str(job.file)]
    listing = subprocess.run(command, capture_output=True, text=True).stdout
    digest = hashlib.sha256()
    for name in shlex.split(listing.partition(":")[2].replace("\\\n", "")):
        digest.update(Path(name).read_bytes())
    digest.update(repr(job).encode())
    for folder in job.file.parents:
        if (settings := folder / ".clang-tidy").exists():
            digest.update(settings.read_bytes())
    return digest.hexdigest()


def run_job(job: Job) -> list[str]:
    mark = PASSED / fingerprint(job)
    if mark.exists():
        return []
    faults = list(complaints_of(job.checker))
    if not faults:
        mark.touch()
    return faults


def run_jobs(jobs: Sequence[Job]) -> Iterator[str]:
    PASSED.mkdir(parents=True, exist_ok=True)
    width = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(width) as pool:
        for faults in pool.map(run_job, jobs):
            yield from faults


def sources_in(file: Path) -> list[Path]:
    """A unity build compiles a file that includes several."""
    is_unity = file.parent.name == "Unity"
    names = re.findall(r'#include "(.*)"', file.read_text()) if is_unity else [file]
    return [Path(os.path.relpath(Path(name).resolve())) for name in names]


def unified(sources: Sequence[Path]) -> Path:
    """Under this name, the analyser follows the files that it includes."""
    if len(sources) == 1:
        return sources[0]
    text = "".join(f'#include "{source.resolve()}"  // NOLINT\n' for source in sources)
    path = BUILD / f"lint/UnifiedSource{hashlib.sha256(text.encode()).hexdigest()[:16]}.cpp"
    path.write_text(text)
    return path


@functools.cache
def precompiled(header: str, flags: tuple[str, ...]) -> str:
    """clang's copy of one of the build's precompiled headers."""
    path = BUILD / "lint" / (hashlib.sha256(repr((header, flags)).encode()).hexdigest() + ".pch")
    options = ["-w", "-fpch-instantiate-templates", "-xc++-header", header, "-o", str(path)]
    subprocess.run(["clang++-22", *flags, *options], check=True)
    return str(path)


def tidy_job(sources: Sequence[Path], command: list[str], toolchain: str) -> Job:
    flags = [toolchain, *(word for word in command[1:] if not FOR_GCC_ALONE.fullmatch(word))]
    with_header = flags
    if "-include" in flags:
        at = flags.index("-include")
        header, flags = flags[at + 1], flags[:at] + flags[at + 2:]
        shared = (flag for flag in flags if flag.startswith(FOR_PRECOMPILING))
        with_header = [*flags, "-include-pch", precompiled(header, tuple(dict.fromkeys(shared)))]
    source = unified(sources)
    checker = ["clang-tidy-22", "--quiet", str(source)]
    if sources[0].is_relative_to("tests"):
        # The analyser takes minutes to walk the branches in GoogleTest's macros.
        checker.append("--checks=-clang-analyzer-*")
    return Job(source, [*checker, "--", *with_header, *ANALYSER_BUDGET], ["clang++-22", *flags])


def check_tidy(files: Sequence[Path]) -> Iterator[str]:
    """Headers are checked through the sources that include them."""
    PASSED.mkdir(parents=True, exist_ok=True)
    libgcc = subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True)
    toolchain = f"--gcc-install-dir={Path(libgcc).parent}"
    jobs = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        sources = tuple(each for each in sources_in(Path(entry["file"])) if each in files)
        if sources:
            jobs[sources] = tidy_job(sources, words[: words.index("-o")], toolchain)
    yield from run_jobs(list(jobs.values()))


def check_headers(files: Sequence[Path]) -> Iterator[str]:
    """Each public header compiles alone, with no more flags than a user would give."""
    compiler = ["g++", "-std=c++23", "-Iinclude", "-xc++-header"]
    checker = [*compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Werror"]
    checker.append("-Wno-pragma-once-outside-header")
    headers = [path for path in files if path.is_relative_to("include") and path.suffix == ".hpp"]
    yield from run_jobs([Job(header, [*checker, str(header)], compiler) for header in headers])
