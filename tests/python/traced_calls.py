"""Calls that PyTorch and JAX can transform, each with the shapes of its operands."""

import numpy as np

import isokern as ik
from isokern import dsp

STARTS = np.array([1, 0, 0, 1, 1, 0, 0])
CELLS = np.array([2, 0, 2, 3, 2])
SECTIONS = dsp.cheby1(3, 1, 0.3, output="sos")
MOVABLE = np.array([1, 1, 1, 0, 0.1, 0.1])
WINDOW = np.hanning(8)[1:-1]


@ik.fuse
def option_price(spot, rate):
    def step(k, state):
        value, total = state
        noise = ik.random.normal_at(3, k, loc=rate[0], scale=0.1 * ik.exp(rate[1]), dtype=spot.dtype)
        return value * ik.exp(noise), total + value

    return ik.fori_loop(0, 4, step, (spot, 0.0))[1]


@ik.fuse
def newton_root(x):
    def refine(state):
        return ik.fori_loop(0, 2, lambda _, root: (root + x * x / root) / 2, state[0]), state[1] + 1

    return ik.while_loop(lambda state: state[1] < 3, refine, (1 + x * x, 0))[0]


@ik.fuse
def interpolate(table, place):
    left = ik.clip(ik.floor(place + 2), 0, 3).astype("int64")
    return table[left] + place * ik.exp(table[1:] - table[:-1])[-1 - left]


@ik.fuse
def views(x):
    return x[1:, ::2].T * x[-1, 0] + x[:0:-1, 4:0:-1].reshape(2, -1)[:, 1:4].T, x[None, ::-1, 3:1], x


@ik.fuse
def layer_norm(x, gain, eps=1e-3):
    centred = x - ik.mean(x, -1, keepdims=True)
    return {"y": centred * ik.rsqrt(ik.var(x, -1, keepdims=True) + eps) * gain, "top": ik.argmax(x) + x.size}


def complex_of(pairs):
    return pairs[..., 0] + 1j * pairs[..., 1]


LINEAR = {
    "scan": (lambda x: ik.scan(x, axis=0), (4, 3)),
    "exclusive scan of segments": (lambda x: ik.scan(x, exclusive=True, segments=STARTS, initial=2), (2, 7)),
    "complex scan": (lambda x: ik.scan(complex_of(x)), (5, 2)),
    "sum": (lambda x: ik.sum(x, (0, 2)), (2, 3, 4)),
    "exact sum": (lambda x: ik.sum(x, exact=True), (2, 3)),
    "mean": (lambda x: ik.mean(x, 1, keepdims=True), (2, 3)),
    "take": (lambda x: ik.take(x, CELLS, 1), (2, 4)),
    "scatter_add": (lambda x: ik.scatter_add(CELLS, x, 5), (5, 2)),
    "scatter_add of a number": (lambda x: ik.scatter_add(CELLS, x, 5), ()),
    "segment_sum": (lambda x: ik.segment_sum(x, [1, 3, 3, 6]), (7, 2)),
    "matmul": (ik.matmul, (2, 1, 3, 4), (2, 4, 2)),
    "matmul of a layer": (ik.matmul, (2, 3, 4), (4, 2)),
    "matmul of a row": (ik.matmul, (3,), (2, 3, 2)),
    "matmul of vectors": (ik.matmul, (3,), (3,)),
    "complex matmul": (lambda a, b: ik.matmul(complex_of(a), b), (2, 3, 2), (3,)),
    "dot": (ik.dot, (2, 3), (2, 3, 2)),
    "complex dot": (lambda a, b: ik.dot(complex_of(a), complex_of(b)), (3, 2), (3, 2)),
    "conv2d": (lambda x, w: ik.conv2d(x, w, (2, 3), (1, 2), (1, 2), 2), (2, 2, 6, 5), (4, 1, 3, 2)),
    "conv2d of one image": (lambda x, w: ik.conv2d(x, w, padding="same"), (2, 4, 3), (1, 2, 2, 3)),
    "conv2d with gaps": (lambda x, w: ik.conv2d(x, w, (2, 4), 2, (2, 2)), (1, 1, 4, 7), (2, 1, 1, 3)),
    "fft": (lambda x: dsp.fft(x, 7, 0, "ortho"), (5, 2)),
    "ifft": (lambda x: dsp.ifft(complex_of(x), 4), (6, 2)),
    "rfft": (dsp.rfft, (2, 6)),
    "odd rfft": (lambda x: dsp.rfft(x, 5, norm="forward"), (7,)),
    "irfft": (lambda x: dsp.irfft(complex_of(x)), (4, 2)),
    "odd irfft": (lambda x: dsp.irfft(complex_of(x), 9, 0), (3, 2, 2)),
    "fftn": (lambda x: dsp.fftn(x, (4, 2), norm="ortho"), (2, 3, 3)),
    "rfft2": (lambda x: dsp.rfft2(x, (2, 5), (1, 0)), (4, 3)),
    "irfftn": (lambda x: dsp.irfftn(complex_of(x)), (2, 3, 2)),
    "fftshift": (dsp.fftshift, (3, 5)),
    "stft": (lambda x: dsp.stft(x, nperseg=5, noverlap=3, nfft=8, axis=0)[2], (9, 2)),
    "complex stft": (lambda x: dsp.stft(complex_of(x), window=WINDOW)[2], (8, 2)),
    "istft": (lambda x: dsp.istft(complex_of(x), nperseg=6, noverlap=4, length=5)[1], (4, 4, 2)),
    "complex istft": (lambda x: dsp.istft(complex_of(x), window=WINDOW, input_onesided=False)[1], (6, 3, 2)),
    "detrended stft": (
        lambda x: dsp.stft(x, 3, ("tukey", 0.5), 6, 4, None, "linear", False, "odd", scaling="psd")[2],
        (9,),
    ),
    "complex spectrogram": (lambda x: dsp.spectrogram(x, nperseg=4, mode="complex")[2], (2, 9)),
    "istft of moved axes": (
        lambda x: dsp.istft(complex_of(x), 3, WINDOW, None, 4, None, True, False, 1, 0, "psd")[1],
        (4, 3, 2, 2),
    ),
    "hilbert": (lambda x: dsp.hilbert(x, 6, 0), (5, 2)),
    "convolve": (lambda x, h: dsp.convolve(x, h, axis=0), (6, 2), (3,)),
    "convolve with long taps": (lambda x, h: dsp.convolve(x, h, "valid", "fft", -1), (2, 1, 3), (2, 6)),
    "circular convolve": (lambda x, h: dsp.convolve(x, h, "circular"), (5,), (4,)),
    "correlate": (lambda x, h: dsp.correlate(x, complex_of(h), "same"), (5,), (4, 2)),
    "correlate images": (lambda x, h: dsp.correlate(x, complex_of(h), "same"), (3, 4), (2, 3, 2)),
    "fftconvolve": (lambda x, h: dsp.fftconvolve(x, h, "same", (0, 2)), (3, 1, 3), (2, 3, 2)),
    "padded upfirdn": (lambda h, x: dsp.upfirdn(h, x, 2, 3, mode="antireflect"), (9,), (2, 3)),
    "resample_poly about the mean": (lambda x: dsp.resample_poly(x, 3, 2, padtype="mean"), (4, 2)),
    "sosfilt": (lambda x: dsp.sosfilt(SECTIONS, x, 0), (6, 2)),
    "sosfilt with a state": (lambda x, zi: dsp.sosfilt(SECTIONS, complex_of(x), zi=zi), (2, 3, 2), (2, 2, 2)),
    "sosfiltfilt": (lambda x: dsp.sosfiltfilt(SECTIONS, x, padlen=3), (2, 5)),
    "filtfilt": (lambda x: dsp.filtfilt([1, 2j], [2, 1, 0.5], x, 0, "even", 2), (4,)),
    "decimate": (
        lambda x: (
            dsp.decimate(x, 3, 1) + dsp.decimate(x, 3, 2, zero_phase=False) + dsp.decimate(x, 3, 4, "fir")
        ),
        (8,),
    ),
    "upfirdn": (lambda h, x: dsp.upfirdn(h, x, 3, 2), (5,), (2, 6)),
    "resample_poly": (lambda x: dsp.resample_poly(x, 4, 6), (8, 2)),
    "resample_poly with taps": (lambda x, h: dsp.resample_poly(x, 3, 2, window=h), (5,), (6,)),
}

OTHERS = {
    "running maximum": (lambda x: ik.scan(x, "max", True, initial=0, axis=0), (5, 2)),
    "running minimum of segments": (lambda x: ik.scan(x, "min", segments=STARTS), (2, 7)),
    "lfilter": (lambda b, a, x, zi: dsp.lfilter(b, a / 4 + 1, x, zi=zi), (4,), (2,), (2, 5), (1, 3)),
    "learned sections": (lambda w, x: dsp.sosfilt(ik.fma(w, MOVABLE, SECTIONS), x), (2, 6), (5,)),
    "linear_scan": (lambda a, b, h: ik.linear_scan(a, b, h, 0), (11, 1), (11, 2), (2,)),
    "running product": (lambda x: ik.scan(x, "prod"), (2, 4)),
    "prod": (lambda x: ik.prod(x, 0), (3, 2)),
    "max": (lambda x: ik.max(x, 1, keepdims=True), (3, 4)),
    "var": (lambda x: ik.var(x, 0, ddof=1), (4, 2)),
    "complex std": (lambda x: ik.std(complex_of(x), 1), (2, 4, 2)),
    "norms": (lambda x: ik.norm(x) + ik.norm(x, 3, 0)[0] + ik.norm(x, np.inf) + ik.norm(x, 1, 1), (3, 4)),
    "logsumexp": (lambda x: ik.logsumexp(x, 0), (3, 2)),
    "softmax": (ik.softmax, (3, 2)),
    "log_softmax": (lambda x: ik.log_softmax(x, -1), (3, 4)),
    "atan2": (ik.atan2, (3, 1), (2, 1, 4)),
    "views": (views, (3, 5)),
    "layer norm": (layer_norm, (2, 4), (4,)),
    "table": (interpolate, (5,), (2, 3)),
    "loop": (option_price, (3,), (2,)),
    "nested loops": (newton_root, (3,)),
}

CALLS = LINEAR | OTHERS


def operands_of(name, batch=(), dtype="float64"):
    rng = np.random.default_rng(len(name))
    return [rng.standard_normal((*batch, *shape)).astype(dtype) for shape in CALLS[name][1:]]


def results_of(name):
    """The call, with its results as a tuple."""

    def call(*operands):
        results = CALLS[name][0](*operands)
        results = tuple(results.values()) if isinstance(results, dict) else results
        return results if isinstance(results, tuple) else (results,)

    return call


def weights_for(result):
    """A cotangent that differs from element to element."""
    return np.cos(np.arange(1.0, np.prod(result.shape, dtype=int) + 1)).reshape(result.shape)
