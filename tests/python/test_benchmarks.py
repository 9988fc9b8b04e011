import json
import shutil
import subprocess
import sys


def run(root, script, *arguments):
    subprocess.run([sys.executable, root / "bench/python" / script, *arguments], check=True)


def test_the_report_writes_the_means_and_the_rows(root, tmp_path):
    page, log = tmp_path / "performance.md", tmp_path / "log.jsonl"
    shutil.copy(root / "docs/performance.md", page)
    for _ in range(2):
        run(root, ".", "scan float64 2^4", "--log", log)
    run(root, "report.py", log, "--docs", tmp_path)
    assert "## Method" in page.read_text()
    assert page.read_text().count("| long scans and sums |") == 1
    assert "| copulas |" not in page.read_text()
    assert (tmp_path / "performance-rows.md").read_text().count("numpy.cumsum") == 1
    assert (tmp_path / "performance.png").read_bytes().startswith(b"\x89PNG")


def test_the_sweep_checks_and_times_every_family(root, data, library, tmp_path):
    library("torch")
    log = tmp_path / "log.jsonl"
    options = ["--rows", "6", "--most", "2e4", "--seconds", "0", "--device", "cpu"]
    run(root, "sweep.py", *options, "--log", log)
    *rows, _ = map(json.loads, log.read_text().splitlines())
    assert len(rows) == 36
    assert len({row["family"] for row in rows}) == 6
    assert all(row["peers"][0]["ratio"] > 0 for row in rows)
