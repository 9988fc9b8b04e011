import re


def test_the_program_includes_no_private_header(root):
    private = "|".join(folder.name for folder in (root / "src").iterdir() if folder.is_dir())
    pattern = re.compile(rf'#include "(?:\.\./|src/|isokern/detail/|(?:{private})/).*|\bdetail::\w+')
    sources = [path for folder in ("cli", "bench", "common") for path in (root / folder).rglob("*.?pp")]
    assert root / "cli/main.cpp" in sources
    assert [(path.name, use) for path in sources for use in pattern.findall(path.read_text())] == []
