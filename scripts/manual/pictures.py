"""Makes docs/pictures again, by running the manual's snippets that write a picture which their page shows.

It needs the built package, the test data, Matplotlib and PyTorch. Arguments, if any, name the pictures.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from snippets import ROOT, find_snippets

DATA = ROOT / os.environ.get("ISOKERN_TEST_DATA", "../shared")
# These keep a picture to tens of kilobytes.
WIDTH, COLOURS = 900, 64


def shrink(source: Path, target: Path) -> None:
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
    picture.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(target, optimize=True)


def main() -> None:
    for snippet in find_snippets():
        shown = re.findall(r"pictures/([\w-]+\.png)", (ROOT / snippet.page).read_text())
        names = [name for name in shown if f'"{name}"' in snippet.code and name in (sys.argv[1:] or shown)]
        if snippet.language == "python" and names:
            with tempfile.TemporaryDirectory() as folder:
                snippet.supply_files(Path(folder), DATA)
                subprocess.run([sys.executable, "-c", snippet.code], cwd=folder, check=True)
                for name in names:
                    shrink(Path(folder) / name, ROOT / "docs/pictures" / name)
                    print(f"{snippet} made {name}")


if __name__ == "__main__":
    main()
