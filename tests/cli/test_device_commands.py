import json
import re
import subprocess
import sys

import numpy as np
import pytest

NO_DRIVERS = {
    "CUDA_VISIBLE_DEVICES": "",
    "OCL_ICD_VENDORS": "/none",
    "VK_ICD_FILENAMES": "/none",
    "VK_DRIVER_FILES": "/none",
}


def test_devices_tells_what_is_built_in(cli):
    report = json.loads(cli("devices", "--json", "--threads", 3).stdout)
    assert [device["threads"] for device in report["devices"][:2]] == [3, 1]
    listing = cli("devices", env={"ISOKERN_DEVICE": "cuda:99"}).stdout
    assert "default device: none" in listing
    assert "back end cuda:" in listing


def test_a_device_is_never_swapped_for_another(cli, refused, tmp_path):
    np.save(tmp_path / "a.npy", np.ones(3))
    scan = ["scan", "a.npy", "-o", "b.npy"]
    no_gpu = NO_DRIVERS
    refused(*scan, "--device", "cuda", saying="device cuda is unavailable", code=3, env=no_gpu)
    refused(
        *scan,
        saying="ISOKERN_DEVICE: device gpu is unavailable",
        code=3,
        env={**no_gpu, "ISOKERN_DEVICE": "gpu"},
    )
    for name in ["opencl", "webgpu", "vulkan"]:
        refused(*scan, "--device", name, saying=f"device {name} is unavailable", code=3, env=no_gpu)
    refused(*scan, "--device", "tpu", saying="unknown device")
    refused(*scan, "--threads", 0, saying="thread count")
    refused(*scan, saying="ISOKERN_THREADS", env={"ISOKERN_THREADS": "x"})
    assert "computed on serial" in cli(*scan, "--device", " Serial", env={"ISOKERN_DEVICE": "tpu"}).stderr
    assert "computed on cpu" in cli(*scan, "--device", "auto").stderr


def test_float64_on_webgpu_is_refused(refused, present, tmp_path):
    np.save(tmp_path / "a.npy", np.ones(3))
    refused("scan", "a.npy", "-o", "b.npy", "--device", present("webgpu"), saying="has no float64", code=3)


def test_a_broken_driver_is_silent_and_harms_no_other(cli, jit_device, tmp_path):
    library = tmp_path / "libbroken.so"
    library.write_text("not a library")
    (tmp_path / "broken.icd").write_text(str(library))
    manifest = tmp_path / "broken.json"
    manifest.write_text(
        json.dumps(
            {"file_format_version": "1.0.0", "ICD": {"library_path": str(library), "api_version": "1.3.0"}}
        )
    )
    broken = {
        "webgpu": {"OCL_ICD_VENDORS": str(tmp_path)},
        "opencl": {"VK_ICD_FILENAMES": str(manifest), "VK_DRIVER_FILES": str(manifest)},
    }[jit_device]
    listed = cli("devices", "--json", env=broken)
    assert listed.stderr == ""
    assert [b["name"] for b in json.loads(listed.stdout)["backends"][2:] if b["available"]] == [jit_device]
    np.save(tmp_path / "a.npy", np.arange(4))
    summed = cli("reduce", "a.npy", "--device", jit_device, env=broken)
    assert summed.stdout == "6\n"
    assert summed.stderr.count("\n") <= 1


def test_a_command_is_needed(cli, refused):
    refused(saying="name a command")
    refused("events", saying="name a command")
    assert "selftest" in cli("--help").stdout


@pytest.fixture
def pinned_digests(root):
    listed = (root / "src/ops/selftest/digests.inc").read_text().count('{"')
    return listed + sum(
        path.read_text().count("detail::Registration ") for path in root.glob("src/ops/*/*.cpp")
    )


def test_selftest_passes(cli, pinned_digests):
    # Lifetime.PassesTheSelftest runs it on every device.
    report = json.loads(cli("selftest", "--json", "--device", "cpu").stdout)
    assert report["passed"]
    assert len(report["devices"]) == 1
    assert len(report["devices"][0]["checks"]) == pinned_digests
    assert report["devices"][0]["skipped"] == []


def test_selftest_lists_what_it_skipped(cli, present, pinned_digests):
    summary, *skips = cli("selftest", "--device", present("webgpu")).stdout.splitlines()
    passed, checks, skipped = map(
        int, re.search(r"(\d+) of (\d+) results .*; (\d+) skipped", summary).groups()
    )
    assert checks == passed + skipped == pinned_digests
    assert len(skips) == 2
    assert re.search(r"skipped 2 \(WebGPU may round .*\): simulated times, simulated columns", skips[0])
    assert re.search(
        rf"skipped {skipped - 2} \(.* has no float64.*\): scan sum float64, .*vine fit float64", skips[1]
    )


def test_bench_times_the_peers(cli, refused, device):
    (row,) = json.loads(cli("bench", "scan float32 2^12", "--json", "--device", device).stdout)["rows"]
    assert row["ms"] > 0
    assert row["distinct_results"] == 1
    assert all(peer["ratio"] > 0 for peer in row["peers"])
    assert row["peers"] or device in ("opencl", "webgpu")
    refused("bench", "nothing", saying="no benchmark")


@pytest.mark.unsanitized
def test_the_demo_runs(build, tmp_path):
    demo = subprocess.check_output([build / "bin/examples/demo"], cwd=tmp_path, text=True)
    assert "Every device gave the same bits." in demo
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["serial", "cpu", "cuda"])
def test_the_loop_example_runs(build, present, name):
    assert (
        subprocess.check_output([build / "bin/examples/loops", present(name)], text=True)
        == "3.141592653589794\n"
    )


def test_the_kernel_examples_run(root, build, jit_device):
    for command in [[build / "bin/examples/kernel"], [sys.executable, root / "examples/kernel.py"]]:
        assert f"{jit_device}:0: the sum is 999000\n" in subprocess.check_output(command, text=True)
