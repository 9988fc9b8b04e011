import signal
import subprocess
import sys

import pytest

DEVICE_LOST = -4
OUT_OF_DEVICE_MEMORY = -2

PROLOGUE = """
import ctypes, os, sys
vulkan = ctypes.CDLL(sys.argv[1])
import numpy as np, pytest, isokern as ik
old = ik.to_device([1, 2], "vulkan")
"""


@pytest.fixture
def run_with_failing_vulkan(build, present):
    def run(code):
        command = [sys.executable, "-c", PROLOGUE + code, build / "mocks/libvulkan.so.1"]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    present("webgpu")
    return run


@pytest.mark.parametrize("call", [b"vkQueueSubmit", b"vkGetSemaphoreCounterValue"])
def test_a_lost_device_is_reported_and_reopened(run_with_failing_vulkan, call):
    done = run_with_failing_vulkan(f"""
for _ in range(2):
    assert ik.sum([1, 2], device="vulkan") == 3
    vulkan.make_fail({call}, {DEVICE_LOST})
    with pytest.raises(ik.BackendError, match="(?s)WebGPU could not.*device is lost"):
        ik.sum([1, 2], device="vulkan")
    vulkan.make_fail({call}, 0)
assert ik.sum([3, 4], device="vulkan") == 7
with pytest.raises(ik.BackendError, match="contents were lost"):
    ik.sum(old)
""")
    assert done.returncode == 0, done.stderr


def test_a_full_device_is_reported_and_keeps_its_arrays(run_with_failing_vulkan):
    done = run_with_failing_vulkan(f"""
vulkan.make_fail(b"vkAllocateMemory", {OUT_OF_DEVICE_MEMORY})
with pytest.raises(ik.OutOfMemory, match="(?s)could not allocate 320 MiB.*memory"):
    ik.to_device(np.zeros(320 << 20, np.uint8), "vulkan")
vulkan.make_fail(b"vkAllocateMemory", 0)
assert np.asarray(ik.sum(old)) == 3
""")
    assert done.returncode == 0, done.stderr


def test_any_other_abort_ends_the_process(run_with_failing_vulkan):
    assert run_with_failing_vulkan("os.abort()").returncode == -signal.SIGABRT
    assert run_with_failing_vulkan("os.kill(os.getpid(), 6); ik.sum(old)").returncode == -signal.SIGABRT
