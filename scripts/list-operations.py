"""Writes the two files that only list others: the umbrella header, and the package of registered operations.

Usage: list-operations.py [--check]. With --check it writes nothing, and fails if one is out of date.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UMBRELLA = ROOT / "include/isokern/isokern.hpp"
OPERATIONS = ROOT / "python/isokern/_operations/__init__.py"


def umbrella() -> str:
    headers = (path.relative_to(ROOT / "include") for path in UMBRELLA.parent.rglob("*.hpp"))
    names = [
        str(path) for path in headers if "detail" not in path.parts and path.stem not in ("isokern", "mpi")
    ]
    lines = "".join(f'#include "{name}"\n' for name in sorted(names))
    about = "The whole public interface, but for isokern/mpi.hpp. `make format` writes this list."
    return f"#pragma once\n\n// {about}\n{lines}"


def operations() -> str:
    names = sorted(path.stem for path in OPERATIONS.parent.glob("[!_]*.py"))
    imports = "".join(f"from .{name} import {name}\n" for name in names)
    listed = "".join(f'    "{name}",\n' for name in names)
    about = "The registered operations, each in a module of its name. `make format` writes this list."
    return f'"""{about}"""\n\n{imports}\n__all__ = [\n{listed}]\n'


def main() -> None:
    for path, text in ((UMBRELLA, umbrella()), (OPERATIONS, operations())):
        if path.exists() and path.read_text() == text:
            continue
        if "--check" in sys.argv:
            raise SystemExit(f"{path.relative_to(ROOT)} is out of date; run `make format`")
        path.write_text(text)


if __name__ == "__main__":
    main()
