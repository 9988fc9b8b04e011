"""A call in a CUDA graph replays rightly after any other work, or is refused."""

import gc
import subprocess
import sys
import time

import numpy as np
import pytest

import isokern as ik
from isokern import copula, dsp

SIZE = 1 << 17


def probabilities(seed, size=SIZE):
    return np.random.default_rng(seed).uniform(0.01, 0.99, size).astype(np.float32)


def taps(count):
    return probabilities(count, count)


def vine():
    return copula.Vine(2, [(0, 1, [], copula.Pair("student", [0.5, 4]))])


# Each makes its own constants, which are gone by the time of the replay.
CAPTURED = {
    "scan": lambda x: ik.scan(x, initial=3),
    "strided scan": lambda x: ik.scan(x.reshape(256, -1).T, axis=0),
    "segments on the host": lambda x: ik.scan(x, segments=probabilities(9) > 0.9),
    "sum": lambda x: ik.sum(x),
    "exact sum": lambda x: ik.sum(x, exact=True),
    "argmax": lambda x: ik.argmax(x),
    "fused": lambda x: ik.fuse(lambda x, k: ik.exp(x[1:]) * k + taps(SIZE - 1))(x, 2.5),
    "fused sum": lambda x: ik.fuse(lambda x: ik.sum(x * x))(x),
    "clipped take": lambda x: ik.take(x, ik.astype(x * 1e6, "int32"), mode="clip"),
    "scatter_add": lambda x: ik.scatter_add(ik.astype(x * 100, "int32"), ik.exp(x * 80 - 40), 100),
    "segment_sum": lambda x: ik.segment_sum(x, ik.astype(ik.scan(x[:9]) * 1e4, "int64")),
    "matmul": lambda x: ik.matmul(x.reshape(64, -1), x.reshape(-1, 64)),
    "conv2d": lambda x: ik.conv2d(x.reshape(2, 64, 32, 32), taps(9216).reshape(16, 64, 3, 3), padding=1),
    "fft": lambda x: dsp.fft(x),
    "fft of a prime length": lambda x: dsp.fft(x[:100_003]),
    "long rfft": lambda x: dsp.rfft(x, 1 << 22),
    "direct convolution": lambda x: dsp.convolve(x, taps(9)),
    "convolution": lambda x: dsp.convolve(x, taps(700)),
    "megabytes of taps": lambda x: dsp.correlate(x, taps(400_000)),
    "resample_poly": lambda x: dsp.resample_poly(x, 3, 2),
    "stft": lambda x: dsp.stft(x)[2],
    "istft": lambda x: dsp.istft(dsp.stft(x)[2])[1],
    "pair": lambda x: copula.Pair("joe", [2]).log_pdf(x[1:], x[:-1]),
    "gaussian_pair": lambda x: copula.gaussian_pair(x[1:], x[:-1], 0.4)[0],
    "vine": lambda x: vine().log_pdf(x.reshape(-1, 2)),
}


def other_work(gpu):
    """Evicts every plan, and writes over freed memory on the host and the GPU."""
    junk = gpu.upload(probabilities(5) * 1000)
    for length in range(1000, 1070):
        dsp.convolve(dsp.fft(junk[:length]), taps(length) * 1000)
    ik.shutdown()
    gc.collect()
    return [(ik.to_device(np.full(1 << k, 1e9), "cuda"), np.full(1 << k, 1e9)) for k in range(22)]


def test_replays_are_right_after_other_work(gpu):
    x = gpu.upload(probabilities(0))
    ik.shutdown()
    graphs = {name: gpu.capture(lambda work=work: work(x)) for name, work in CAPTURED.items()}
    for seed in (1, 2):
        in_use = other_work(gpu)
        x[...] = gpu.upload(probabilities(seed))
        for name, (result, replay) in graphs.items():
            replay()
            assert ik.digest(result) == ik.digest(CAPTURED[name](probabilities(seed))), name
        assert all((np.asarray(on_gpu) == on_host).all() for on_gpu, on_host in in_use)


def test_a_replay_leaves_no_trace_of_an_earlier_nan(gpu):
    values = probabilities(0)
    x = gpu.upload(values)
    result, replay = gpu.capture(lambda: dsp.convolve(x, taps(700)))
    for spoilt in ([5000], [90_000], []):
        given = values.copy()
        given[spoilt] = np.nan
        x[...] = gpu.upload(given)
        replay()
        assert np.array_equal(gpu.download(result), dsp.convolve(given, taps(700)), equal_nan=True)


def test_a_graph_reuses_its_scratch_and_gives_it_back(gpu):
    x = gpu.upload(probabilities(0, 1 << 22))
    out = dsp.rfft(x)
    before = gpu.bytes_in_use()
    _, replay = gpu.capture(lambda: [dsp.rfft(x, out=out) for _ in range(20)])
    assert 0 < gpu.bytes_in_use() - before <= 8 * x.nbytes
    replay()
    assert ik.digest(out) == ik.digest(dsp.rfft(gpu.download(x)))
    del replay
    # The driver lets go on a thread of its own.
    for _ in range(500):
        time.sleep(0.01)
        ik.shutdown()
        if gpu.bytes_in_use() <= before + 4096:
            return
    pytest.fail("the graph's scratch memory is still held")


def test_states_and_waits_are_refused_and_leave_the_capture_whole(gpu, columns):
    values = probabilities(0)
    x, own = gpu.upload(values), ik.to_device(values, "cuda")
    events = ik.events.Events(*map(gpu.upload, columns), 64, 48)
    running, total, fir = ik.RunningScan(), ik.RunningReduce(), dsp.Filter(taps(700))
    doomed = [dsp.Filter(taps(3000)), ik.scan(own)]
    doomed[0].process(x)
    first = fir.process(x)

    def work():
        doomed.clear()
        for refused in (
            lambda: running.process(x),
            lambda: total.add(x),
            lambda: fir.process(x),
            fir.flush,
            lambda: dsp.Filter(taps(9)).process(x),
            lambda: ik.digest(x),
            lambda: ik.scan(x, device="cpu"),
            lambda: ik.scan(own),
            lambda: dsp.convolve(x, own),
            lambda: ik.events.voxel_grid(events, 5),
            lambda: ik.events.simulate(x.reshape(2, 256, 256), [0, 1000]),
        ):
            with pytest.raises(ik.Unsupported, match="CUDA graph"):
                refused()
        return ik.scan(x)

    result, replay = gpu.capture(work)
    replay()
    assert ik.digest(result) == ik.digest(running.process(x)) == ik.digest(ik.scan(values))
    on_host = dsp.Filter(taps(700))
    for part in (first, fir.process(x)):
        assert ik.digest(part) == ik.digest(on_host.process(values))


def test_the_first_call_of_a_process_may_be_captured(cuda, library):
    library("torch")
    code = """
import torch, isokern as ik
x = torch.zeros(1 << 20, device="cuda")
graph = torch.cuda.CUDAGraph()
work = lambda x: ik.dsp.stft(ik.scan(x), nperseg=65536)[2]
with torch.cuda.graph(graph):
    result = work(x)
x.normal_()
graph.replay()
assert ik.digest(result) == ik.digest(work(x.cpu()))
"""
    subprocess.run([sys.executable, "-c", code], timeout=120, check=True)
