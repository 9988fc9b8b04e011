import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def missing():
    """Skips the test, or fails it if ISOKERN_REQUIRE names what it needs."""

    def report(need, reason):
        if need in os.environ.get("ISOKERN_REQUIRE", "").lower():
            pytest.fail(f"ISOKERN_REQUIRE names {need}: {reason}")
        pytest.skip(reason)

    return report


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return ROOT / os.environ.get("ISOKERN_BUILD", "build/release")


@pytest.fixture(scope="session")
def data(missing):
    folder = ROOT / os.environ.get("ISOKERN_TEST_DATA", "../shared")
    if not (folder / "reference").exists():
        missing("data", "set ISOKERN_TEST_DATA to the folder of reference data")
    return folder


@pytest.fixture(scope="session")
def cuda(build, missing):
    report = json.loads(subprocess.check_output([build / "bin/isokern", "devices", "--json"]))
    backend = next(backend for backend in report["backends"] if backend["name"] == "cuda")
    if not backend["available"]:
        missing("cuda", backend["reason"])
    return "cuda"


@pytest.fixture(params=["serial", "cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else request.param
