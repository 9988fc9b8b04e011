import importlib.util
import inspect
import os
import shutil
import subprocess

import numpy as np
import pytest

import isokern as ik
from gpu_libraries import LIBRARIES


def pytest_itemcollected(item):
    """Marks the tests that `make test-torch` runs."""
    if "library" in getattr(item, "fixturenames", ()) and "torch" in item.name + inspect.getsource(
        item.function
    ):
        item.add_marker("torch")


@pytest.fixture
def library(missing):
    """Imports another library, or skips the test."""

    def load(name):
        try:
            return importlib.import_module(name)
        except ImportError:
            missing(name, f"{name} is not installed")

    return load


@pytest.fixture
def mpirun(missing):
    if not shutil.which("mpirun") or not importlib.util.find_spec("mpi4py"):
        missing("mpi", "Open MPI or mpi4py is not installed")

    def run(ranks, *command, code=0):
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "300"]
        # The ranks share one machine, and wait for each other without spinning.
        settings = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1"}
        done = subprocess.run(
            ["mpirun", *options, "-n", str(ranks), *command],
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stderr if code else done.stdout

    return run


@pytest.fixture(params=LIBRARIES)
def gpu(request, cuda, library):
    return LIBRARIES[request.param](library(request.param))


@pytest.fixture(scope="session")
def columns():
    """t, x, y and p for a 64x48 sensor, in NumPy's default dtypes."""
    rng = np.random.default_rng(5)
    count = 200_003
    times = np.sort(rng.integers(0, 50_000, count))
    return times, rng.integers(0, 64, count), rng.integers(0, 48, count), rng.integers(0, 2, count) * 2 - 1


@pytest.fixture(scope="session")
def cpu_grid(columns):
    return ik.events.voxel_grid(ik.events.Events(*columns, 64, 48), bins=5, device="cpu")


@pytest.fixture
def many_threads():
    """Takes the routes of a large processor, whatever this one is."""
    ik.set_threads(16)
    yield
    ik.set_threads(None)
