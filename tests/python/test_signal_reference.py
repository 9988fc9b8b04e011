import json

import numpy as np
import pytest

import isokern as ik
from signals import on_device_and_serial


class Reference:
    def __init__(self, data):
        self.folder, self.recordings = data / "reference/dsp", data / "data/dsp"
        self.values = np.load(self.folder / "values.npy")
        self.index = json.loads((self.folder / "index.json").read_text())

    def cases(self, *operations):
        found = [case for case in self.index if case["op"] in operations]
        assert found
        return found

    def array(self, where):
        count = int(np.prod(where["shape"])) * (2 if where["complex"] else 1)
        flat = self.values[where["offset"] : where["offset"] + count]
        return (flat.view(complex) if where["complex"] else flat).reshape(where["shape"])

    def arguments(self, case, bits):
        params = dict(case["params"])
        inputs = {name: self.array(where) for name, where in case["inputs"].items()}
        for name in "xh":
            if f"{name}_data" in params:
                inputs[name] = ik.dsp.read(self.recordings / params.pop(f"{name}_data")).samples[:, 0]
        return {
            name: array.astype(f"complex{2 * bits}" if array.dtype.kind == "c" else f"float{bits}")
            for name, array in inputs.items()
        }, params

    def check(self, case, result, bits):
        assert np.finfo(result.dtype).bits == bits, case["id"]
        expected, result = self.array(case["expected"]), result[:: case.get("step", 1)]
        assert result.shape == expected.shape, case["id"]
        error = np.linalg.norm((result - expected).ravel(), 2 if case["metric"] == "l2" else np.inf)
        assert error <= case["tol"] * np.finfo(result.dtype).eps / 2, case["id"]


@pytest.fixture(scope="session")
def reference(data):
    return Reference(data)


def ways_to_compute(operation, inputs, params):
    x, h, dsp = inputs["x"], inputs.get("h"), ik.dsp
    if operation in ("convolve", "correlate"):
        methods = ["auto", "fft"] + ["direct"] * (h.size < 10_000)
        return [lambda on, m=m: getattr(dsp, operation)(x, h, method=m, device=on, **params) for m in methods]
    if operation == "stream":
        chunks = np.split(x, np.cumsum(params["chunks"])[:-1])

        def stream(on, **options):
            running = dsp.Filter(h, device=on, **options)
            return np.concatenate([*map(running.process, chunks), running.flush()])

        return [
            stream,
            lambda on: stream(on, method="fft"),
            lambda on: stream(on, method="fft", latency=params["block"]),
        ]
    if operation in ("stft", "istft"):
        return [lambda on: getattr(dsp, operation)(x, device=on, **params)[-1]]
    if h is not None:
        params["h" if operation == "upfirdn" else "window"] = h
    return [lambda on: getattr(dsp, operation)(x=x, device=on, **params)]


@pytest.mark.parametrize(
    "operations",
    ["fft ifft rfft irfft", "convolve correlate stream", "upfirdn resample_poly stft istft"],
)
def test_results_match_the_reference(reference, device, operations):
    for case in reference.cases(*operations.split()):
        for bits in case["bits"]:
            if bits == 64 and device == "webgpu":
                continue
            for compute in ways_to_compute(case["op"], *reference.arguments(case, bits)):
                reference.check(case, on_device_and_serial(device, compute), bits)


def test_designs_match_the_reference(reference):
    for case in reference.cases("firwin"):
        reference.check(case, ik.dsp.firwin(**case["params"]), 64)


def test_files_match_the_reference(reference):
    for case in reference.cases("read"):
        params = case["params"]
        path = (
            reference.folder / params["file"] if "file" in params else reference.recordings / params["data"]
        )
        signal = ik.dsp.read(path, float64=True)
        reference.check(case, signal.samples, 64)
        assert signal.rate == params["rate"], case["id"]
        assert len(signal.samples) == params.get("frames", 11), case["id"]
        assert np.array_equal(ik.dsp.read(path).samples, signal.samples), case["id"]


def test_a_capture_is_filtered_and_resampled(reference, device):
    capture = ik.dsp.read(reference.recordings / "adsb_1090M_2000k.cu8")
    assert (capture.rate, capture.frequency) == (2e6, 1090e6)
    x, taps = capture.samples[:, 0], ik.dsp.firwin(101, 600e3, fs=capture.rate).astype(np.float32)
    filtered = on_device_and_serial(device, lambda on: ik.dsp.convolve(x, taps, "same", device=on))
    assert np.abs(filtered - np.convolve(x.astype(complex), taps, "same")).max() < 1e-6
    resampled = on_device_and_serial(device, lambda on: ik.dsp.resample_poly(filtered, 6, 5, device=on))
    stuffed = np.zeros(6 * len(x), complex)
    stuffed[::6] = filtered
    expected = np.convolve(stuffed[:60_000], 6 * ik.dsp.firwin(121, 1 / 6, ("kaiser", 5.0)), "same")[
        :59_000:5
    ]
    assert np.abs(resampled[: len(expected)] - expected).max() < 1e-6
