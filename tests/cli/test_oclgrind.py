import os
import subprocess
from pathlib import Path

DRIVER = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")


def test_the_kernels_have_no_races_or_stray_accesses(build, missing, present, tmp_path):
    present("opencl")
    if not DRIVER.exists():
        missing("oclgrind", "Oclgrind is not installed")
    (tmp_path / "oclgrind.icd").write_text(str(DRIVER))
    log = tmp_path / "findings.txt"
    settings = {
        "OCL_ICD_VENDORS": tmp_path,
        "OCLGRIND_DATA_RACES": "1",
        # Optimised or inlined code has intrinsics that Oclgrind lacks.
        "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable -Dalways_inline=noinline",
        "OCLGRIND_LOG": log,
        "ISOKERN_REQUIRE": "opencl",
    }
    done = subprocess.run(
        [build / "bin/isokern_tests", "--gtest_filter=*TinyDevice*/opencl"],
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert "OK ] On/TinyDevice" in done.stdout
    assert log.read_text() == ""
