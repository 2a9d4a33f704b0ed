"""The checks that are one run of another program."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from .tree import BUILD, is_cpp, is_shell, project_files


def complaints_of(command: Sequence[str | Path]) -> Iterator[str]:
    """What the program printed, if it failed."""
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        yield (result.stdout + result.stderr).strip() or f"{command[0]} failed"


def complaints(command: Sequence[str], files: Sequence[Path]) -> Iterator[str]:
    if files:
        yield from complaints_of([*command, *files])


def check_format(files: Sequence[Path], fix: bool) -> Iterator[str]:
    mode = ["-i"] if fix else ["--dry-run", "--Werror"]
    yield from complaints(["clang-format-22", *mode], list(filter(is_cpp, files)))


def check_awaits(files: Sequence[Path]) -> Iterator[str]:
    yield from complaints([f"{BUILD}/bin/gyre", "scan-awaits"], list(filter(is_cpp, files)))


def check_shell(files: Sequence[Path]) -> Iterator[str]:
    yield from complaints(["shellcheck", "--external-sources"], list(filter(is_shell, files)))


def check_python(files: Sequence[Path]) -> Iterator[str]:
    scripts = [path for path in files if path.suffix == ".py"]
    yield from complaints(["/usr/bin/python3", "-m", "flake8", "--max-line-length=100"], scripts)
    if scripts:
        # A change to one file's types can break any other.
        everything = [path for path in project_files() if path.suffix == ".py"]
        mypy = ["/usr/bin/python3", "-m", "mypy", "--strict", f"--cache-dir={BUILD}/lint/mypy"]
        yield from complaints(mypy, everything)


def check_javascript(files: Sequence[Path]) -> Iterator[str]:
    scripts = [path for path in files if path.suffix == ".js"]
    packages = BUILD.parent / "peers/javascript/node_modules"
    lint = [f"{packages}/.bin/eslint", "--config", "tools/lint/eslint.config.cjs"]
    # These are for Node.js, whose types tsc lacks.
    for_node = [path for path in files if path.suffix == ".mjs"]
    yield from complaints(["env", f"NODE_PATH={packages.resolve()}", *lint], scripts + for_node)
    types = ["--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2022"]
    yield from complaints([f"{packages}/.bin/tsc", *types, "--moduleDetection", "force"], scripts)
