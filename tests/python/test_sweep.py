import json
import subprocess
import sys


def test_the_sweep_checks_and_times_every_family(root, data, library, tmp_path):
    library("torch")
    page, log = tmp_path / "page.md", tmp_path / "rows.jsonl"
    options = ["--rows", "6", "--most", "2e4", "--seconds", "0", "--pause", "0", "--device", "cpu"]
    subprocess.run(
        [sys.executable, root / "bench/python/sweep.py", *options, "--page", page, "--json", log], check=True
    )
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert len(rows) == 36
    assert all(row["name"] in page.read_text() and row["ratio"] > 0 for row in rows)
    assert page.read_text().count("| cpu | 6 |") == 6
