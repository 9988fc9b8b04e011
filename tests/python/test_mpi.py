import sys
from pathlib import Path

import pytest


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
