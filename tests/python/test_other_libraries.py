import contextlib
import gc
import json
import time

import numpy as np
import pytest

import isokern as ik

VALUES = np.random.default_rng(3).standard_normal(3_000_001, dtype=np.float32)


class Torch:
    def __init__(self, torch):
        self.module = torch
        self.array_type = torch.Tensor

    def upload(self, array):
        return self.module.from_numpy(array).cuda()

    def download(self, tensor):
        return tensor.cpu().numpy()

    @contextlib.contextmanager
    def new_stream(self):
        self.module.cuda.synchronize()
        with self.module.cuda.stream(self.module.cuda.Stream()):
            yield

    def is_busy(self):
        return not self.module.cuda.current_stream().query()


class CuPy:
    def __init__(self, cupy):
        self.module = cupy
        self.array_type = cupy.ndarray
        self.upload = cupy.asarray
        self.download = cupy.asnumpy

    def new_stream(self):
        self.module.cuda.Device().synchronize()
        return self.module.cuda.Stream(non_blocking=True)

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done


@pytest.fixture(params=["torch", "cupy"])
def gpu(request, cuda, library):
    return {"torch": Torch, "cupy": CuPy}[request.param](library(request.param))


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
    # Only a sample of the times and the result of the checks are read back.
    assert max(event["args"]["bytes"] for event in trace if event.get("cat") == "gpu_memcpy") <= 4096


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
        ik.scan(torch.ones(3, requires_grad=True))
    with pytest.raises(ik.InvalidArgument, match="bfloat16"):
        ik.scan(x.bfloat16())
    with pytest.raises(ik.InvalidArgument, match="broadcast"):
        ik.scan(torch.ones(3), out=torch.ones(1).expand(3))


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
    with pytest.raises(ik.InvalidArgument, match="outside jit"):
        jax.jit(ik.scan)(x)
