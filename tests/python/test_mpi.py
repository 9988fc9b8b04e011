import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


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


def check_on(mpirun, ranks, *devices):
    script = Path(__file__).with_name("on_ranks.py")
    assert mpirun(ranks, sys.executable, "-m", "mpi4py", script, *devices) == f"{ranks} ranks agree\n"


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_any_split_gives_the_bits_of_one_call(mpirun, ranks):
    check_on(mpirun, ranks, "cpu", "serial")


@pytest.mark.parametrize("gpu", ["cuda", "opencl"])
def test_each_rank_picks_its_own_device(mpirun, present, gpu):
    check_on(mpirun, 3, "cpu", present(gpu), "serial")


@pytest.mark.unsanitized
def test_the_cpp_example_prints_the_same_for_any_number_of_ranks(mpirun, build, missing):
    program = build / "bin/examples/ranks"
    if not program.exists():
        missing("mpi", "the build did not find MPI")
    (printed,) = {mpirun(ranks, program) for ranks in (1, 2, 3, 5)}
    assert printed.split()[::2] == ["scan", "convolve", "vine", "voxel"]
    one_is_missing = program, "cpu", ":", "-n", "1", program, "cuda:99"
    assert mpirun(2, *one_is_missing, code=1).count("rank 2: device cuda:99 is unavailable") == 3
