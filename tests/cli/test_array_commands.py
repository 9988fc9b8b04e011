import math
import resource
import signal
import subprocess
import time

import numpy as np
import pytest


@pytest.mark.parametrize("layout", ["<i4", ">u8", "float"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_scan_matches_numpy_on_every_axis(cli, tmp_path, device, widest_float, layout, order):
    layout = np.dtype(widest_float).newbyteorder(">") if layout == "float" else layout
    values = np.random.default_rng(1).integers(0, 100, (3, 40, 5)).astype(layout, order=order)
    np.save(tmp_path / "in.npy", values)
    for axis, op, ufunc in [(0, "sum", np.add), (1, "MAX", np.maximum), (-1, "min", np.minimum)]:
        cli("scan", "in.npy", "-o", "out.npy", "--axis", axis, "--op", op, "--device", device)
        result = np.load(tmp_path / "out.npy")
        expected = ufunc.accumulate(values, axis=axis)
        assert result.dtype == expected.dtype.newbyteorder("=")
        np.testing.assert_array_equal(result, expected)


def test_sums_of_integers_widen_unless_a_dtype_is_given(cli, refused, tmp_path):
    np.save(tmp_path / "in.npy", np.full(3, 2**30, np.int32))
    np.save(tmp_path / "mask.npy", [True, False, True])
    assert cli("reduce", "in.npy").stdout == cli("reduce", "in.npy", "--exact").stdout == "3221225472\n"
    assert cli("reduce", "in.npy", "--dtype", "int32").stdout == "-1073741824\n"
    assert [cli("reduce", "mask.npy", "--op", op).stdout for op in ("sum", "min")] == ["2\n", "0\n"]
    refused("reduce", "in.npy", "--dtype", "int32", "--exact", saying="3221225472 does not fit int32")
    for options, last in [((), 3221225472), (("--dtype", "int32"), -1073741824)]:
        cli("scan", "in.npy", "-o", "out.npy", *options)
        assert np.load(tmp_path / "out.npy")[-1] == last


def test_a_streamed_vector_has_the_bits_of_a_whole_one(cli, tmp_path, device):
    values = np.random.default_rng(2).standard_normal(9_000_001, dtype=np.float32)
    np.save(tmp_path / "vector.npy", values)
    np.save(tmp_path / "row.npy", values[None])
    np.save(tmp_path / "heads.npy", np.arange(values.size) % 5_000_000 == 17)
    options = ["--exclusive", "--segments", "heads.npy"]
    cli("scan", "vector.npy", "-o", "streamed.npy", *options, "--device", device)
    cli("scan", "row.npy", "-o", "whole.npy", *options, "--device", "serial")
    assert np.load(tmp_path / "streamed.npy").tobytes() == np.load(tmp_path / "whole.npy").tobytes()
    assert (
        cli("reduce", "vector.npy", "--device", device).stdout == cli("reduce", "row.npy", "--axis", 1).stdout
    )


def test_scan_takes_nothing_too(cli, tmp_path):
    for values in [np.arange(4), np.arange(0)]:
        np.save(tmp_path / "a.npy", values)
        cli("scan", "a.npy", "-o", "b.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), values.cumsum())


def test_reduce_prints_digits_that_read_back(cli, tmp_path, device, widest_float):
    real = np.dtype(widest_float).type
    values = real(np.random.default_rng(3).standard_normal(1000) * 10.0 ** np.arange(-20, 20, 0.04))
    np.save(tmp_path / "a.npy", values)
    assert real(cli("reduce", "a.npy", "--exact", "--device", device).stdout) == real(math.fsum(values))
    assert int(cli("reduce", "a.npy", "--op", "argmin", "--device", device).stdout) == values.argmin()


def test_reduce_prints_a_line_for_each_row(cli, tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(np.arange(8, dtype=np.int32).reshape(2, 2, 2) % 7))
    assert cli("reduce", "a.npy", "--axis", 0).stdout == "4 6\n8 3\n"
    assert cli("reduce", "a.npy", "--op", "argmax").stdout == "6\n"
    cli("reduce", "a.npy", "--axis", 2, "--op", "max", "-o", "b.npy")
    assert np.load(tmp_path / "b.npy").tolist() == [[1, 3], [5, 6]]


def test_bad_input_is_refused(refused, tmp_path):
    np.save(tmp_path / "good.npy", np.ones((2, 3), np.float32))
    np.save(tmp_path / "complex.npy", np.ones(3, np.complex64))
    np.save(tmp_path / "empty.npy", np.ones(0))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "out.npy").write_bytes(b"an older result")
    refused("scan", "cut.npy", "-o", "out.npy", saying="is cut off")
    refused("scan", "absent.npy", "-o", "out.npy", saying="No such file")
    refused("scan", "good.npy", "-o", "out.npy", "--dtype", "int32", saying="dtype must be a float")
    refused(
        "scan", "complex.npy", "-o", "out.npy", "--op", "max", saying="the dtype complex64 is not supported"
    )
    refused("scan", "good.npy", "-o", "out.npy", "--axis", 2, saying="axis 2 does not exist")
    refused("scan", "good.npy", "-o", "out.npy", "--op", "mean", saying="unknown op")
    refused("scan", "good.npy", "-o", "out.csv", saying="must end in .npy")
    refused("scan", "good.npy", saying="--output is required")
    refused("reduce", "good.npy", "--axis", "", saying="--axis needs a whole number")
    refused("reduce", "good.npy", "--axis", "010", saying="axis 10 does not exist")
    refused("reduce", "empty.npy", "--op", "min", saying="no elements")


def test_a_failed_write_keeps_the_old_output(refused, tmp_path):
    np.save(tmp_path / "in.npy", np.ones(100_000))
    (tmp_path / "out.npy").write_bytes(b"an older result")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    refused("scan", "in.npy", "-o", "out.npy", saying="cannot write", preexec_fn=limit_file_size)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(build, tmp_path, stop):
    np.lib.format.open_memmap(tmp_path / "in.npy", "w+", np.float32, (1 << 29,))
    command = [build / "bin/isokern", "scan", "in.npy", "-o", "out.npy"]
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)
    ) as scan:
        while len(list(tmp_path.iterdir())) == 1 and scan.poll() is None:
            time.sleep(0.001)
        scan.send_signal(stop)
    assert scan.returncode == -stop
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


@pytest.mark.parametrize(
    ("values", "printed"),
    [(np.float16([2048, 1, 1]), "2050\n"), (np.complex64([1 + 2j, 0.5 - 3j]), "1.5-1j\n")],
)
def test_halves_and_complex_numbers_are_summed(cli, tmp_path, values, printed):
    np.save(tmp_path / "x.npy", values.astype(values.dtype.newbyteorder(">")))
    assert cli("reduce", tmp_path / "x.npy").stdout == printed
    cli("scan", tmp_path / "x.npy", "-o", tmp_path / "sums.npy")
    sums = np.load(tmp_path / "sums.npy")
    assert (sums.dtype, sums[-1]) == (values.dtype, complex(printed))


def test_products_of_files(cli, refused, tmp_path):
    images = np.arange(50, dtype=np.int8).reshape(2, 5, 5)
    np.save(tmp_path / "images.npy", images)
    np.save(tmp_path / "filters.npy", np.ones((2, 1, 2, 2), np.int8))
    cli("matmul", "images.npy", "images.npy", "--dtype", "int32", "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), images.astype(int) @ images)
    options = "--stride", 4, "--padding", 1, "--dilation", 2, "--groups", 2
    cli("conv2d", "images.npy", "filters.npy", *options, "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), images[:, 1::2, 1::2])
    refused("matmul", "images.npy", "filters.npy", "-o", "out.npy", saying="do not multiply")
