import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Tests neither fill the user's cache of programs nor depend on what it holds.
os.environ["ISOKERN_CACHE_DIR"] = "off"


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
def ffmpeg(missing):
    return shutil.which("ffmpeg") or missing("ffmpeg", "the program ffmpeg is not installed")


@pytest.fixture(scope="session")
def present(build, missing):
    """Returns the name of a back end, if it has a device."""
    report = json.loads(subprocess.check_output([build / "bin/isokern", "devices", "--json"]))

    def check(name):
        for backend in report["backends"]:
            if backend["name"] == name and not backend["available"]:
                missing(name, backend["reason"])
        return name

    return check


@pytest.fixture(scope="session")
def cuda(present):
    return present("cuda")


@pytest.fixture(params=["opencl", "webgpu"])
def jit_device(request, present):
    return present(request.param)


@pytest.fixture(params=["serial", "cpu", "cuda", "opencl", "webgpu"])
def device(request, present):
    return present(request.param)


@pytest.fixture
def widest_float(device):
    return "float32" if device == "webgpu" else "float64"


@pytest.fixture(params=["serial", "cpu", "cuda", "opencl"])
def wide_device(request, present):
    """A device with float64."""
    return present(request.param)
