import gc
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import isokern as ik
from gpu_libraries import CuPy, Torch, raw_stream

VALUES = np.random.default_rng(3).standard_normal(3_000_001, dtype=np.float32)


def produce_late(gpu, ready):
    """Copies of the arrays that are zero until the current stream has done much other work."""
    late = [gpu.module.zeros_like(array) for array in ready]
    square = gpu.upload(np.zeros((6144, 6144), np.float32))
    for _ in range(12):
        square = square @ square
    for target, source in zip(late, ready, strict=True):
        target[...] = source
    return late


def test_a_scan_is_ordered_on_the_callers_stream_and_does_not_wait(gpu):
    ready = gpu.upload(VALUES)
    # The first call of a kernel loads it, which waits for the GPU.
    produce_late(gpu, [ik.scan(ready), ik.sum(ready)])
    with gpu.new_stream():
        (x,) = produce_late(gpu, [ready])
        started = time.perf_counter()
        sums, total = ik.scan(x), ik.sum(x)
        assert gpu.is_busy(), f"the calls waited {time.perf_counter() - started} s"
        assert type(sums) is type(total) is gpu.array_type
        assert ik.last_device() == "cuda:0"
        assert gpu.download(sums).tobytes() == ik.scan(VALUES, device="cpu").tobytes()
        assert gpu.download(total) == ik.sum(VALUES, device="cpu")


def test_a_voxel_grid_is_ordered_on_the_callers_stream(gpu, columns, cpu_grid):
    ready = [gpu.upload(column) for column in columns]
    with gpu.new_stream():
        late = produce_late(gpu, ready)
        events = ik.events.Events(*late, 64, 48)
        grid = ik.events.voxel_grid(events, 5)
        assert events.t is late[0]
        assert type(grid) is type(events.x) is gpu.array_type
        assert gpu.download(grid).tobytes() == cpu_grid.tobytes()
        assert ik.digest(ik.events.voxel_grid(events.to("cpu"), 5)) == ik.digest(cpu_grid)


def test_no_array_passes_through_the_host(cuda, library, columns, tmp_path):
    torch, cupy = library("torch"), library("cupy")
    arrays = [
        (module.asarray(VALUES, **place), [module.asarray(column, **place) for column in columns])
        for module, place in [(torch, {"device": "cuda"}), (cupy, {})]
    ]
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for values, on_gpu in arrays:
            ik.scan(values)
            ik.events.voxel_grid(ik.events.Events(*on_gpu, 64, 48), 5)
        torch.cuda.synchronize()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    trace = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum("scan_tiles" in event.get("name", "") for event in trace) == 2
    assert all(event["args"]["bytes"] <= 4096 for event in trace if event.get("cat") == "gpu_memcpy")


def test_gpu_arrays_may_be_strided_empty_or_out(gpu):
    table = VALUES[:6000].reshape(60, 100)
    x = gpu.upload(table)
    assert ik.digest(ik.scan(x.T[::2], axis=0)) == ik.digest(ik.scan(table.T[::2], axis=0))
    assert tuple(ik.scan(x[:0]).shape) == (0, 100)
    assert type(ik.argmax(x, 1, device="cpu")) is gpu.array_type
    assert ik.digest(ik.scan(x, segments=table > 1)) == ik.digest(ik.scan(table, segments=x > 1))
    assert ik.scan(x, out=x) is x
    assert gpu.download(x).tobytes() == ik.scan(table).tobytes()


def test_a_running_scan_outlives_its_streams(gpu):
    running = ik.RunningScan()
    parts = []
    for part in np.array_split(VALUES, 3):
        with gpu.new_stream():
            parts.append(gpu.download(running.process(gpu.upload(part))))
        gc.collect()
    del running
    assert np.concatenate(parts).tobytes() == ik.scan(VALUES).tobytes()


def test_states_outlive_streams_that_are_destroyed(gpu):
    def states():
        taps = VALUES[:3000]
        return ik.RunningScan(), ik.dsp.Filter(taps), ik.dsp.Filter(taps, latency=64), ik.dsp.Filter(taps[:9])

    on_gpu, total, camera = states(), ik.RunningReduce(), ik.events.Simulator()
    on_host, reference = states(), ik.events.Simulator()
    parts = np.array_split(VALUES, 4)
    ready = [gpu.upload(part) for part in parts]
    results = []
    # The test itself frees nothing on these streams: its library would hand that out again on the next one.
    square, product = (gpu.upload(np.zeros((6144, 6144), np.float32)) for _ in range(2))
    targets = [gpu.module.zeros_like(part) for part in ready]
    gpu.synchronize()
    for part, late in zip(ready, targets, strict=True):
        with raw_stream() as handle, gpu.on_stream(handle):
            for _ in range(1000):
                gpu.module.add(square, square, out=product)
            late[...] = part
            results.append((late, [state.process(late) for state in on_gpu]))
            total.add(late)
    assert total.result() == ik.sum(VALUES)
    gpu.synchronize()
    for part, (_, outputs) in zip(parts, results, strict=True):
        assert [*map(ik.digest, outputs)] == [ik.digest(state.process(part)) for state in on_host]
    assert ik.digest(on_gpu[1].flush()) == ik.digest(on_host[1].flush())
    for time_us, frame in enumerate(np.random.default_rng(0).random((3, 48, 64), np.float32)):
        with raw_stream() as handle, gpu.on_stream(handle):
            times = ik.digest(camera.process(gpu.upload(frame), 1000 * time_us).t)
        assert times == ik.digest(reference.process(frame, 1000 * time_us).t)
    with raw_stream() as handle, gpu.on_stream(handle):
        unused_since = states()
        outputs = [state.process(ready[0]) for state in unused_since]
    del on_gpu, total, camera, unused_since
    ik.shutdown()


def test_small_scratch_waits_for_its_stream_though_the_handle_comes_back(gpu):
    signals = VALUES[:80_000].reshape(8, -1)
    ready = [(gpu.upload(signal), gpu.upload(signal[:300])) for signal in signals]
    outputs = [ik.dsp.convolve(*operands) for operands in ready]
    square, product = (gpu.upload(np.zeros((6144, 6144), np.float32)) for _ in range(2))
    gpu.synchronize()
    for operands, out in zip(ready, outputs, strict=True):
        with raw_stream() as handle, gpu.on_stream(handle):
            for _ in range(100):
                gpu.module.add(square, square, out=product)
                ik.dsp.convolve(*operands, out=out)
    gpu.synchronize()
    for signal, out in zip(signals, outputs, strict=True):
        assert ik.digest(out) == ik.digest(ik.dsp.convolve(signal, signal[:300]))


@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="it needs the GPU to itself")
def test_arrays_that_outlive_a_shutdown_return_to_the_free_memory(gpu):
    small, large = ik.to_device(VALUES[:1000], "cuda"), ik.to_device(np.zeros(1 << 28, np.uint8), "cuda")
    ik.shutdown()
    before = gpu.free_bytes()
    del small, large
    gpu.synchronize()
    assert gpu.free_bytes() >= before + (1 << 28)


def test_large_scratch_is_the_callers(gpu):
    x = gpu.upload(np.zeros(1 << 24, np.complex64))
    ik.dsp.fft(x, out=x)
    gpu.release_cache()
    held, in_use = gpu.bytes_held(), gpu.bytes_in_use()
    ik.dsp.fft(x, out=x)
    assert gpu.bytes_held() >= held + x.nbytes
    assert gpu.bytes_in_use() == in_use


@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="it fills the GPU, so run it without xdist")
def test_work_fits_while_the_callers_cache_holds_the_free_memory(gpu):
    calls = (
        lambda x: ik.dsp.fft(x),
        lambda x: ik.dsp.rfft(x, 1 << 24),
        lambda x: ik.dsp.Filter(VALUES[:500_000]).process(x),
        lambda x: ik.scan(x[::2]),
    )
    x = gpu.upload(VALUES)
    # Loading a kernel takes the driver's own memory.
    expected = [ik.digest(call(x)) for call in calls]
    ik.shutdown()
    gpu.release_cache()
    gpu.empty_bytes(gpu.free_bytes() - (24 << 20))
    try:
        assert gpu.free_bytes() < 32 << 20
        assert [ik.digest(call(x)) for call in calls] == expected
    finally:
        ik.shutdown()
        gpu.release_cache()


def test_the_per_thread_stream_of_cupy_meets_a_tensor(cuda, library):
    torch, cupy = library("torch"), library("cupy")
    taps = torch.from_numpy(VALUES[:100]).cuda()
    on_gpu, on_host = ik.RunningScan(), ik.RunningScan()

    def work(part):
        with cupy.cuda.Stream.ptds:
            x = cupy.asarray(part)
            results = ik.dsp.convolve(x, taps), ik.dsp.convolve(taps, x), on_gpu.process(x)
            return [ik.digest(result) for result in results]

    for part in np.array_split(VALUES, 2):
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(work, part).result() == [
                ik.digest(ik.dsp.convolve(part, VALUES[:100])),
                ik.digest(ik.dsp.convolve(VALUES[:100], part)),
                ik.digest(on_host.process(part)),
            ]


def test_a_second_librarys_stream_is_waited_for(cuda, library):
    torch, cupy = Torch(library("torch")), CuPy(library("cupy"))
    for first, second in ((torch, cupy), (cupy, torch)):
        x, taps = first.upload(VALUES), second.upload(VALUES[:100])
        with first.new_stream(), second.new_stream():
            result = ik.dsp.convolve(x, *produce_late(second, [taps]))
        assert ik.digest(result) == ik.digest(ik.dsp.convolve(VALUES, VALUES[:100]))


def test_work_on_a_second_gpu_leaves_the_first_alone(cuda, library):
    if library("torch").cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    library("cupy")
    code = """
import ctypes, numpy as np, isokern as ik
values = np.arange(1 << 20, dtype="float32")
expected = ik.digest(ik.dsp.convolve(values, values[:99], device="cuda:1"))
flags, is_active = ctypes.c_uint(), ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(is_active))
assert not is_active.value
import cupy, torch
with cupy.cuda.Device(1):
    array = cupy.asarray(values)
tensor = torch.from_numpy(values).to("cuda:1")
for x, h in ((array, tensor), (tensor, array)):
    assert ik.digest(ik.dsp.convolve(x, h[:99])) == expected
"""
    subprocess.run([sys.executable, "-c", code], timeout=120, check=True)


def test_unaligned_gpu_arrays(cuda, library):
    torch, cupy = library("torch"), library("cupy")
    values = VALUES[:600].view(np.complex64)
    for offset, stride in ((4, 8), (1, 16), (0, 12)):
        memory = np.zeros(5000, np.uint8)
        np.ndarray(300, values.dtype, memory, offset, (stride,))[...] = values
        x = cupy.ndarray(300, values.dtype, cupy.asarray(memory).data + offset, (stride,))
        for given in (x, torch.from_dlpack(x)) if stride % 8 == 0 else (x,):
            assert ik.digest(ik.dsp.fft(given)) == ik.digest(ik.dsp.fft(values))
            with pytest.raises(ik.InvalidArgument, match="aligned"):
                ik.dsp.fft(values, out=given)


class Foreign:
    """An array of a library that only speaks DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Unversioned(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def test_dlpack_arrays_may_be_read_only_unaligned_or_old(device):
    values = VALUES[:600].reshape(20, 30)
    read_only = np.frombuffer(values.tobytes(), np.float32).reshape(20, 30)
    unaligned = np.frombuffer(b"." + values.tobytes(), np.float32, offset=1).reshape(20, 30)
    for x in (Foreign(read_only), Foreign(unaligned), Unversioned(values)):
        assert ik.digest(ik.scan(x, device=device)) == ik.digest(ik.scan(values, device=device))
        assert ik.digest(ik.to_device(x, device)) == ik.digest(values)
    assert ik.digest(Foreign(unaligned.T[::-2])) == ik.digest(values.T[::-2])


def test_unaligned_tensors(library):
    torch = library("torch")
    x = torch.frombuffer(bytearray(b"." + VALUES[:600].tobytes()), dtype=torch.float32, offset=1)
    assert ik.digest(ik.scan(x[::2])) == ik.digest(ik.scan(VALUES[:600:2]))
    with pytest.raises(ik.InvalidArgument, match="aligned"):
        ik.scan(VALUES[:600], out=x)


def test_a_gpu_array_is_copied_through_dlpack_on_request(device):
    x = ik.to_device(VALUES[:600], device)
    assert np.array_equal(np.from_dlpack(x, device="cpu"), VALUES[:600])
    if isinstance(x, ik.GpuArray):
        with pytest.raises(BufferError, match="only as a copy"):
            np.from_dlpack(x, device="cpu", copy=False)
        with pytest.raises(BufferError, match="device type 8"):
            x.__dlpack__(dl_device=(8, 0))


def test_a_copy_through_dlpack_has_memory_of_its_own(gpu):
    x = ik.to_device(VALUES[:600], "cuda")
    copied = gpu.module.from_dlpack(x, copy=True)
    gpu.module.from_dlpack(x, copy=False)[...] = 0
    assert np.array_equal(gpu.download(copied), VALUES[:600])
    assert not np.asarray(x).any()


def test_a_result_stays_on_its_cpu_device_of_jax(library):
    library("jax")
    code = """
import jax, numpy as np, pytest, isokern as ik
x = jax.device_put(np.full(4, 0.5, "float32"), jax.devices()[1])
for result in (ik.scan(x), ik.argmax(x), *ik.copula.gaussian_pair(x, x, 0.5)):
    assert result.devices() == x.devices()
assert ik.argmax(x).dtype == "int64" and ik.scan(x).tolist() == [0.5, 1, 1.5, 2]
halves = jax.sharding.NamedSharding(jax.sharding.Mesh(jax.devices(), "i"), jax.sharding.PartitionSpec("i"))
with pytest.raises(ik.Unsupported, match="several devices"):
    ik.scan(jax.device_put(x, halves))
"""
    settings = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, "-c", code], env=os.environ | settings, timeout=120, check=True)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["torch", "scipy.fft", "ssl"])
def test_a_library_may_be_imported_after_isokern(library, name):
    """In a conda environment, they need newer libraries than the system's."""
    library("torch")
    library(name)
    code = f"import isokern, {name}; assert isokern.sum([1, 2]) == 3"
    subprocess.run([sys.executable, "-c", code], timeout=120, check=True)


def test_a_gpu_array_goes_to_other_libraries(gpu, columns, cpu_grid):
    events = ik.events.Events(*columns, 64, 48).to("cuda")
    with gpu.new_stream():
        grid = gpu.module.from_dlpack(ik.events.voxel_grid(events, 5))
        assert gpu.download(grid).tobytes() == cpu_grid.tobytes()


def test_torch_on_the_cpu(library, device):
    torch = library("torch")
    x = torch.from_numpy(VALUES)
    sums = ik.scan(x, device=device)
    assert (type(sums), sums.device.type) == (torch.Tensor, "cpu")
    assert sums.numpy().tobytes() == ik.scan(VALUES).tobytes()
    assert ik.sum(torch.ones(3)._neg_view(), device=x.device).item() == -3
    assert (
        ik.events.count(ik.events.Events(*torch.zeros(4, 2, dtype=int), 1, 1), dtype=torch.float32).item()
        == 2
    )
    with pytest.raises(ik.InvalidArgument, match="detach"):
        ik.sort(torch.ones(3, requires_grad=True))
    with pytest.raises(ik.InvalidArgument, match="float8 is not supported"):
        ik.scan(x.to(torch.float8_e5m2))
    with pytest.raises(ik.Unsupported, match="on meta"):
        ik.scan(torch.ones(3, device="meta"))
    assert ik.sum(torch.full([3], 1j).conj()).item() == -3j
    with pytest.raises(ik.InvalidArgument, match="broadcast"):
        ik.scan(torch.ones(3), out=torch.ones(1).expand(3))


# Results below and above the size from which those on the host are made by isokern.
@pytest.mark.parametrize("rows", [3, 700])
@pytest.mark.parametrize("name", ["bfloat16", "float16", "complex64"])
@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_torch_keeps_halves_and_complex_numbers(library, present, place, name, rows):
    torch = library("torch")
    dtype = getattr(torch, name)
    x = torch.from_numpy(VALUES[: 64 * rows]).reshape(rows, 64).to(present(place), dtype).T
    wide = x.real.float() if x.is_complex() else x.float()
    for work in (ik.scan, ik.sum, lambda x, **options: ik.sum(x, (0,), keepdims=True, **options)):
        result = work(x)
        assert (result.dtype, result.device, result.is_contiguous()) == (dtype, x.device, True)
        assert torch.equal(result, work(wide).to(dtype))
        assert torch.equal(work(x, out=torch.empty_like(result)), result)
        if not x.is_complex():
            assert torch.equal(work(wide, dtype=dtype), result)


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_jax_keeps_bfloat16(library, present, place):
    jax = library("jax")
    x = jax.device_put(VALUES[:600], jax.devices(present(place))[0]).astype("bfloat16")
    for result in (ik.scan(x), ik.scan(x.astype("float32"), dtype=jax.numpy.bfloat16)):
        assert (result.dtype, result.devices()) == (x.dtype, x.devices())
        assert (result == ik.scan(x.astype("float32")).astype("bfloat16")).all()


def test_cupy_keeps_bfloat16(cuda, library):
    cupy, bfloat16 = library("cupy"), library("ml_dtypes").bfloat16
    if int(cupy.__version__.split(".")[0]) < 14:
        pytest.skip("this CuPy has no bfloat16")
    values = VALUES[:600].astype(bfloat16)
    result = ik.scan(cupy.asarray(values))
    assert (type(result), result.dtype) == (cupy.ndarray, bfloat16)
    assert ik.digest(result) == ik.digest(ik.scan(values))


def test_numpy_and_gpu_arrays_keep_bfloat16(library, device):
    bfloat16 = library("ml_dtypes").bfloat16
    values = VALUES[:6000].astype(bfloat16)
    expected = ik.scan(values.astype(np.float32)).astype(bfloat16)
    result = ik.scan(ik.to_device(values, device))
    assert result.dtype == bfloat16
    assert np.asarray(result).tobytes() == expected.tobytes()
    assert ik.scan(values[:9][::-1], dtype="bfloat16").dtype == bfloat16
    total = ik.sum(values)
    assert (type(total), total) == (bfloat16, expected[-1])
    with pytest.raises(ik.InvalidArgument, match="float8_e5m2 is not supported"):
        ik.scan(values.astype(library("ml_dtypes").float8_e5m2))


def test_a_large_tensor_keeps_its_memory_until_its_last_view_goes(library):
    torch = library("torch")
    values = VALUES[:300_000].reshape(100, 3000)
    row = ik.scan(torch.from_numpy(values), device="cpu")[7]
    for _ in range(3):
        ik.scan(torch.ones(values.shape), device="cpu")
    assert row.numpy().tobytes() == ik.scan(values[7]).tobytes()


def test_writing_to_a_tensor_counts_as_a_change(library):
    torch = library("torch")
    weight, x = torch.ones(3, requires_grad=True), torch.ones(3)
    product = (weight * x).sum()
    ik.scan(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with pytest.raises(ik.InvalidArgument, match="negated"):
        ik.scan(x, out=torch.ones(3)._neg_view())
    with torch.inference_mode():
        assert ik.scan(x, out=torch.empty(3)).tolist() == [1, 3, 6]


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_jax(request, library, platform, columns, cpu_grid):
    jax = library("jax")
    place = jax.devices(request.getfixturevalue("cuda") if platform == "cuda" else platform)[0]
    x = jax.device_put(VALUES, place) + 0
    sums = ik.scan(x)
    assert isinstance(sums, jax.Array)
    assert sums.devices() == {place}
    assert np.asarray(sums).tobytes() == ik.scan(VALUES).tobytes()
    assert np.asarray(ik.argmax(x)).tobytes() == VALUES.argmax().tobytes()
    events = ik.events.Events(*jax.device_put(columns, place), 64, 48)
    assert np.asarray(ik.events.voxel_grid(events, 5)).tobytes() == cpu_grid.tobytes()
    assert np.asarray(ik.events.voxel_grid(events.to("cpu"), 5)).tobytes() == cpu_grid.tobytes()
    assert [int(total) for total in [ik.sum(events.p.astype("int32") * 0 + k) for k in (1, 2)]] == [
        len(events),
        2 * len(events),
    ]
    with pytest.raises(ik.InvalidArgument, match="mutable"):
        ik.scan(x, out=x)
    with pytest.raises(ik.InvalidArgument, match="cannot be traced"):
        jax.jit(ik.sort)(x)
