"""Finds the code blocks of the README and the manual, and supplies the files that they name."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^```(\w*)(.*)\n((?s:.*?))^```$", re.M)

#: The names that snippets use, and the files under the test data's `data` that they stand for.
FILES = {
    "recording.raw": "events/sparklers.raw",
    "speech.wav": "dsp/speech.wav",
    "room.wav": "dsp/room_ir.wav",
    "capture_1090M_2000k.cu8": "dsp/adsb_1090M_2000k.cu8",
    "prices.csv": "copula/eustockmarkets.csv",
}


class Snippet(NamedTuple):
    page: str
    line: int
    language: str
    code: str
    #: What it prints, if the next block has the title "Output".
    output: str | None = None

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    @property
    def files(self) -> list[str]:
        return [name for name in FILES if name in self.code]

    def supply_files(self, folder: Path, data: Path) -> None:
        for name in self.files:
            # A copy, since a snippet that wrote through a link would change the data.
            (folder / name).write_bytes((data / "data" / FILES[name]).read_bytes())


def find_snippets() -> list[Snippet]:
    snippets: list[Snippet] = []
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        markdown = page.read_text()
        for found in FENCE.finditer(markdown):
            language, options, code = found.groups()
            if 'title="Output"' in options:
                snippets[-1] = snippets[-1]._replace(output=code)
            else:
                line = markdown.count("\n", 0, found.start()) + 1
                snippets.append(Snippet(str(page.relative_to(ROOT)), line, language, code))
    return snippets
