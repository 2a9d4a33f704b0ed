"""Runs every check, quickest first, and fails if any of them finds a fault."""

import argparse
import os
import sys
from pathlib import Path

from .compiled import check_headers, check_tidy
from .layering import check_layering
from .programs import check_awaits, check_format, check_javascript, check_python, check_shell
from .reference import check_reference
from .snippets import check_snippets
from .tree import project_files


def existing_file(text: str) -> Path:
    if not os.path.isfile(text):
        raise argparse.ArgumentTypeError(f"there is no file {text} under the project's root")
    return Path(os.path.relpath(os.path.realpath(text)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint")
    parser.add_argument("--fix", action="store_true", help="reformat C++ files in place")
    parser.add_argument("files", nargs="*", type=existing_file, help="check only these")
    arguments = parser.parse_intermixed_args()
    files = arguments.files or project_files()

    checks = {
        "format": check_format(files, arguments.fix),
        "layering": check_layering(files),
        "snippets": check_snippets(files),
        "reference": check_reference(files),
        "awaits": check_awaits(files),
        "shell": check_shell(files),
        "python": check_python(files),
        "javascript": check_javascript(files),
        "headers": check_headers(files),
        "clang-tidy": check_tidy(files),
    }
    failed = set()
    for name, faults in checks.items():
        for fault in faults:
            print(fault, flush=True)
            failed.add(name)
        print(f"lint: {name} {'FAILED' if name in failed else 'passed'}", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
