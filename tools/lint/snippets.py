"""Every C++ block in the docs is an excerpt of a real file.

The line before a block names the file: `<!-- from PATH -->`. The block's lines follow one another
in that file, at any one indentation, except that `// ...` stands for any number of lines.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

BLOCK = re.compile(r"^[ \t]*```(?:cpp|c\+\+)\b[^\n]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
ORIGIN = re.compile(r"<!-- from (\S+) -->\s*\Z")
GAP = re.compile(r"^[ \t]*// \.\.\.[ \t]*\n", re.MULTILINE)


def normalised(lines: Sequence[str]) -> str:
    return textwrap.dedent("\n".join(line.rstrip() for line in lines))


def first_missing_part(block: str, source: Sequence[str]) -> str | None:
    position = 0
    for part in GAP.split(block):
        lines = part.strip("\n").splitlines()
        wanted = normalised(lines)
        for start in range(position, len(source) - len(lines) + 1):
            end = start + len(lines)
            if normalised(source[start:end]) == wanted:
                position = end
                break
        else:
            return wanted
    return None


def check_page(page: Path) -> Iterator[str]:
    text = page.read_text()
    for block in BLOCK.finditer(text):
        before = text[: block.start()]
        line = before.count("\n") + 1
        origin = ORIGIN.search(before)
        if origin is None:
            yield f"{page}:{line}: put <!-- from PATH --> on the line before this block"
        elif not (source := Path(origin[1])).is_file():
            yield f"{page}:{line}: there is no file {source}"
        elif missing := first_missing_part(block[1], source.read_text().splitlines()):
            yield f"{page}:{line}: these lines are not in {source}, or not in order:\n{missing}"


def check_snippets(files: Sequence[Path]) -> Iterator[str]:
    for path in files:
        if path == Path("README.md") or (path.is_relative_to("docs") and path.suffix == ".md"):
            yield from check_page(path)
