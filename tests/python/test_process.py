import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import isokern as ik

VALUES = np.random.default_rng(4).standard_normal(1_000_000, np.float32)

# Python and JAX warn of any fork in a process with threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def run_python(code):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def scan_digest(device):
    return ik.digest(ik.scan(VALUES, device=device))


def test_forked_workers_compute_on_the_cpu():
    expected = scan_digest("cpu")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(scan_digest, ["cpu"] * 4).get(60) == [expected] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux moves workers")
def test_no_thread_is_left_bound_to_a_core():
    # More threads than cores, so that workers meet and are moved.
    run_python("""
import os, time, numpy as np, isokern as ik
def scheduling(task):
    return os.sched_getaffinity(task), os.sched_getscheduler(task), os.getpriority(os.PRIO_PROCESS, task)
before, others = scheduling(0), set(os.listdir("/proc/self/task"))
ik.set_threads(len(before[0]) + 2)
for _ in range(200):
    ik.sum(np.ones(1 << 19), device="cpu")
assert scheduling(0) == before
workers = set(os.listdir("/proc/self/task")) - others
assert workers
while any(scheduling(int(worker)) != before for worker in workers):
    time.sleep(0.01)
""")


def test_forked_workers_are_told_that_the_gpu_is_lost(cuda):
    scan_digest(cuda)
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(ik.DeviceUnavailable, match="forked"),
    ):
        pool.apply_async(scan_digest, [cuda]).get(60)


def test_threads_may_call_at_once(device):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(scan_digest, [device] * 32)) == {scan_digest("serial")}


def test_other_threads_run_during_a_call():
    ran = threading.Event()
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and ran.set())
    thread.start()
    interval = sys.getswitchinterval()
    # Now this thread gives up the GIL only of its own accord.
    sys.setswitchinterval(1000)
    try:
        go.set()
        deadline = time.monotonic() + 20
        while not ran.is_set() and time.monotonic() < deadline:
            ik.scan(VALUES, device="serial")
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("host", ["serial", "cpu"])
def test_ctrl_c_stops_a_long_call(host):
    # Untouched zeros take no memory, and the result's last element tells whether the call got there.
    code = f"""
import os, signal, threading, time, numpy as np, isokern as ik
ik.set_threads(2)
x = np.zeros((1 << 28, 2), np.int32)
out = np.zeros(x.shape, np.int32)
def interrupt():
    while not out[0, 0]:
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    ik.scan(x, initial=1, axis=0, out=out, device="{host}")
except KeyboardInterrupt:
    print(out[-1, 1], ik.sum([1, 2]))
"""
    assert run_python(code) == "0 3\n"


def test_import_opens_nothing_and_exit_is_clean():
    code = """
import atexit, os, sys, numpy
count_threads = lambda: len(os.listdir("/proc/self/task"))
before = count_threads()
atexit.register(lambda: print(count_threads() == before))
import isokern as ik
has_driver = "libcuda.so" in open("/proc/self/maps").read()
print(count_threads() == before, has_driver, {"torch", "cupy", "jax"} & set(sys.modules))
ik.set_threads(3)
kept = ik.scan(numpy.ones(1 << 20))
"""
    assert run_python(code) == "True False set()\nTrue\n"


def test_devices_are_chosen_and_never_swapped():
    assert ik.devices()[0]["threads"] == ik.threads()
    assert not ik.availability("opencl:99")
    with pytest.raises(RuntimeError, match="device opencl:99 is unavailable") as raised:
        ik.set_default_device("opencl:99")
    assert type(raised.value) is ik.DeviceUnavailable
    with pytest.raises(ik.DeviceUnavailable):
        ik.scan([1], device="cuda:99")
    with pytest.raises(ValueError, match="unknown device"):
        ik.is_available("tpu")
    with pytest.raises(MemoryError, match="cannot allocate"):
        ik.scan(np.broadcast_to(1.0, 1 << 45))


@pytest.mark.parametrize("size", [16, 50_000_000])
def test_a_daemon_thread_may_be_in_a_call_at_exit(size):
    code = f"""
import threading, time, numpy as np, isokern as ik
x = np.ones({size})
def work():
    while True:
        ik.scan(x, out=x, op="max")
        ik.default_device()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
print("done")
"""
    for _ in range(3):
        assert run_python(code) == "done\n"


@pytest.mark.unsanitized
def test_a_good_call_follows_a_failed_allocation():
    code = """
import resource, numpy as np, isokern as ik
ik.set_threads(2)
x = np.ones(1 << 25, np.float32)
works = [ik.scan, ik.dsp.fft, lambda x: ik.dsp.convolve(x, x[:9999]), ik.copula.pseudo_obs]
small = lambda: [ik.digest(work(x[:200_000])) for work in works]
before = small()
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + x.nbytes // 2, -1))
for work in works:
    try:
        work(x)
    except MemoryError:
        print(small() == before)
"""
    assert run_python(code) == "True\n" * 4


@pytest.mark.unsanitized
def test_memory_does_not_grow_over_many_calls(device):
    if any(each["software"] for each in ik.devices()[2:] if each["name"] == f"{device}:0"):
        pytest.skip("a software device would take minutes")
    code = f"""
import resource, numpy as np, isokern as ik
ik.set_default_device("{device}")
x = np.linspace(0.1, 0.9, 64, dtype=np.float32)
events = ik.events.Events([0, 400, 900], [3, 3, 4], [1, 1, 2], [1, 0, 1], 8, 8)
def refused():
    try:
        ik.scan(x, axis=3)
    except ValueError:
        pass
works = [
    lambda: ik.scan(x), lambda: ik.sum(x, exact=True), lambda: ik.events.voxel_grid(events),
    lambda: ik.dsp.fft(x), lambda: ik.dsp.convolve(x, x), lambda: ik.dsp.Filter(x).process(x),
    lambda: ik.copula.gaussian_pair(x, x, 0.5),
    refused,
]
def resident_bytes_after(calls):
    for call in range(calls):
        works[call % len(works)]()
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
warm = resident_bytes_after(5000)
print(resident_bytes_after(100_000) - warm)
"""
    assert int(run_python(code)) < 1 << 20
