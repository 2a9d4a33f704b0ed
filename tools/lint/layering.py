"""A folder of the library includes only itself and the folders that come before it."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .tree import is_cpp

LAYERS = (
    "core reflect observe net app http grpc redis sql nats node cluster admin testing cli"
).split()
LIBRARY_ROOTS = (Path("src"), Path("include/gyre"))
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def folder_of(path: Path) -> str | None:
    for root in LIBRARY_ROOTS:
        if root in path.parent.parents:
            return path.relative_to(root).parts[0]
    return None


def includes_of(path: Path) -> Iterator[tuple[int, Path]]:
    """The project's files that this one includes, each with the number of its line."""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            beside = [path.parent] if match[1] == '"' else []
            for root in [*beside, Path("include"), Path("src")]:
                if (root / match[2]).is_file():
                    yield number, Path(os.path.normpath(root / match[2]))
                    break


def folders_behind(header: Path, seen: frozenset[Path] = frozenset()) -> set[str]:
    """An umbrella header is in no folder, and stands for all that it includes."""
    if folder := folder_of(header):
        return {folder}
    unseen = [included for _, included in includes_of(header) if included not in seen]
    return {folder for path in unseen for folder in folders_behind(path, seen | {header})}


def check_layering(files: Sequence[Path]) -> Iterator[str]:
    for path in filter(is_cpp, files):
        folder = folder_of(path)
        if folder is None:
            continue
        if folder not in LAYERS:
            yield f'{path}: "{folder}" is not a layer; add it to tools/lint/layering.py'
            continue
        allowed = set(LAYERS[: LAYERS.index(folder) + 1])
        for number, included in includes_of(path):
            for later in sorted(folders_behind(included) - allowed):
                yield f"{path}:{number}: {folder} may not use {later}, which is built on it"
