"""Rewrites a build's compile commands for clang-tidy, which knows neither nvcc's flags nor all of GCC's.

Usage: tidy-commands.py BUILD OUTPUT_FOLDER. Prints the files that it lists.
"""

import json
import shlex
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def clang_arguments(command: str, file: str) -> list[str]:
    words = shlex.split(command.replace("-isystem=", "-isystem").replace("-isystem ", "-isystem"))
    arguments = [
        "clang++",
        "-std=c++20",
        "-w",
        *(word for word in words if word.startswith(("-I", "-D", "-isystem"))),
    ]
    if nvcc := next((Path(word) for word in words if word.endswith("/nvcc")), None):
        toolkit = nvcc.resolve().parent.parent
        return [
            *arguments,
            "-xcuda",
            "--cuda-host-only",
            f"--cuda-path={toolkit}",
            f"-isystem{toolkit}/include/cccl",
            file,
        ]
    # One SIMD target shows all of the code.
    return [*arguments, "-DHWY_COMPILE_ONLY_STATIC", file]


def is_ours(file: Path) -> bool:
    """A unity file includes several of ours."""
    return file.parent.name == "Unity" or not file.is_relative_to(ROOT / "build")


def main() -> None:
    build, output = Path(sys.argv[1]), Path(sys.argv[2])
    entries = [
        {
            "directory": entry["directory"],
            "file": entry["file"],
            "arguments": clang_arguments(entry["command"], entry["file"]),
        }
        for entry in json.loads((build / "compile_commands.json").read_text())
        if is_ours(Path(entry["file"]))
    ]
    output.mkdir(exist_ok=True)
    (output / "compile_commands.json").write_text(json.dumps(entries))
    print("\n".join(entry["file"] for entry in entries))


if __name__ == "__main__":
    main()
