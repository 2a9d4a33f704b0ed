"""Finds the project's own files. Paths are relative to its root, the working directory."""

import os
from pathlib import Path

BUILD = Path("build/release")
GENERATED_AT_ROOT = {"build", "state"}
GENERATED_ANYWHERE = {".git", ".cache", ".mypy_cache", "__pycache__", "node_modules"}


def project_files() -> list[Path]:
    """Walks the tree, since a new file is not in git yet and an exported tree has no git."""
    found: list[Path] = []
    for folder, children, names in os.walk("."):
        skipped = GENERATED_ANYWHERE | (GENERATED_AT_ROOT if folder == "." else set())
        children[:] = [child for child in children if child not in skipped]
        found += [Path(folder, name) for name in names]
    return sorted(path for path in found if path.is_file())


def is_cpp(path: Path) -> bool:
    return path.suffix in {".cpp", ".hpp"}


def is_shell(path: Path) -> bool:
    with path.open("rb") as file:
        first_line = file.readline(80).rstrip()
    return first_line.startswith(b"#!") and first_line.endswith((b"bash", b"/sh"))
