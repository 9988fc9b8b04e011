import doctest
import importlib
import pkgutil
import subprocess
import sys

import numpy as np

import isokern as ik


def test_the_docstrings_examples_hold():
    attempted = 0
    for name in ["isokern", *(module.name for module in pkgutil.walk_packages(ik.__path__, "isokern."))]:
        result = doctest.testmod(importlib.import_module(name), extraglobs={"ik": ik, "np": np})
        assert result.failed == 0, name
        attempted += result.attempted
    assert attempted > 25


def test_the_stub_is_that_of_the_extension(root, tmp_path):
    stub = tmp_path / "_core.pyi"
    subprocess.run(
        [sys.executable, "-m", "nanobind.stubgen", "-q", "-m", "isokern._core", "-o", stub], check=True
    )
    assert stub.read_text() == (root / "python/isokern/_core.pyi").read_text(), "run `make format`"


def test_the_benchmarks_write_the_performance_page(root, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Speed\n\n")
    for _ in range(2):
        subprocess.run(
            [sys.executable, root / "bench/python", "scan float64 2^4", "--page", page], check=True
        )
    assert page.read_text().startswith("# Speed\n")
    assert page.read_text().count("numpy.cumsum") == 1
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")
