"""docs/reference.md has a row for each public header, and for nothing else.

A row starts with a link to its header. The umbrella that it names has to include that header.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .layering import includes_of

PAGE = Path("docs/reference.md")
HEADERS = Path("include/gyre")
ROW = re.compile(r"\| \[`(?P<name>[^`]+)`\]\((?P<link>[^)]+)\) \|")
UMBRELLA = re.compile(r"\| `(\w+\.hpp)` \|")


def headers_behind(umbrella: Path) -> set[Path]:
    found = {umbrella}
    unread = [umbrella]
    while unread:
        fresh = {included for _, included in includes_of(unread.pop())} - found
        found |= fresh
        unread += fresh
    return found


def check_row(line: str, header: Path, link: str) -> Iterator[str]:
    if not header.is_file():
        yield f"there is no header {header}"
    elif link != f"../{header}":
        yield f"link this row to ../{header}"
    elif named := UMBRELLA.search(line):
        umbrella = HEADERS / named[1]
        if not umbrella.is_file() or header not in headers_behind(umbrella):
            yield f"{umbrella} does not include {header}"


def check_reference(files: Sequence[Path]) -> Iterator[str]:
    if not any(path == PAGE or path.is_relative_to(HEADERS) for path in files):
        return
    listed = set()
    for number, line in enumerate(PAGE.read_text().splitlines(), 1):
        if row := ROW.match(line):
            header = HEADERS / row["name"]
            listed.add(header)
            for fault in check_row(line, header, row["link"]):
                yield f"{PAGE}:{number}: {fault}"
    for header in sorted(set(HEADERS.rglob("*.hpp")) - listed):
        yield f"{header}: give this header a row in {PAGE}"
