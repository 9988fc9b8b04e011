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


@pytest.mark.parametrize("abort", ["os.kill(os.getpid(), 6)", "threading.Thread(target=os.abort).start()"])
def test_another_abort_during_a_submission_ends_the_process(run_with_failing_vulkan, abort):
    done = run_with_failing_vulkan(f"""
import faulthandler, threading, time
faulthandler.enable()
def interfere():
    {abort}
    time.sleep(5)
callback = ctypes.CFUNCTYPE(None)(interfere)
vulkan.call_before(b"vkQueueSubmit", callback)
ik.sum([1, 2], device="vulkan")
""")
    assert done.returncode == -signal.SIGABRT
    assert "Fatal Python error: Aborted" in done.stderr


def test_the_process_keeps_its_handler_and_no_thread_is_left(run_with_failing_vulkan):
    done = run_with_failing_vulkan(f"""
import signal, threading
def abort_handler():
    action = (ctypes.c_void_p * 32)()
    ctypes.CDLL(None).sigaction(signal.SIGABRT, None, action)
    return action[0]
assert abort_handler() is None
signal.signal(signal.SIGABRT, print)
own = abort_handler()

submitters = set()
callback = ctypes.CFUNCTYPE(None)(lambda: submitters.add(threading.get_native_id()))
vulkan.call_before(b"vkQueueSubmit", callback)
vulkan.make_fail(b"vkQueueSubmit", {DEVICE_LOST})
with pytest.raises(ik.BackendError):
    ik.sum([1, 2], device="vulkan")
vulkan.call_before(b"vkQueueSubmit", None)
vulkan.make_fail(b"vkQueueSubmit", 0)
assert ik.sum([1, 2], device="vulkan") == 3
assert abort_handler() == own
assert [os.path.exists(f"/proc/self/task/{{thread}}") for thread in submitters] == [False]
""")
    assert done.returncode == 0, done.stderr


def test_no_line_of_standard_error_is_lost_while_drivers_start(jit_device):
    code = f"""
import os, threading, time, isokern as ik
starter = threading.Thread(target=lambda: (ik.devices(), ik.to_device([1], "{jit_device}")))
starter.start()
lines = 0
while starter.is_alive():
    os.write(2, b"mine\\n")
    lines += 1
    time.sleep(0.001)
print(lines)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, check=True
    )
    assert done.stderr.count("mine\n") == int(done.stdout)
