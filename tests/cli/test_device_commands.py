import json
import subprocess

import numpy as np


def test_devices_tells_what_is_built_in(cli):
    report = json.loads(cli("devices", "--json", "--threads", 3).stdout)
    assert [device["threads"] for device in report["devices"][:2]] == [3, 1]
    listing = cli("devices", env={"ISOKERN_DEVICE": "cuda:99"}).stdout
    assert "default device: none" in listing
    assert "back end cuda:" in listing


def test_a_device_is_never_swapped_for_another(cli, refused, tmp_path):
    np.save(tmp_path / "a.npy", np.ones(3))
    scan = ["scan", "a.npy", "-o", "b.npy"]
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    refused(*scan, "--device", "cuda", saying="device cuda is unavailable", code=3, env=no_gpu)
    refused(
        *scan,
        saying="ISOKERN_DEVICE: device gpu is unavailable",
        code=3,
        env={**no_gpu, "ISOKERN_DEVICE": "gpu"},
    )
    refused(*scan, "--device", "opencl", saying="not built in", code=3)
    refused(*scan, "--device", "tpu", saying="unknown device")
    refused(*scan, "--threads", 0, saying="thread count")
    refused(*scan, saying="ISOKERN_THREADS", env={"ISOKERN_THREADS": "x"})
    assert "computed on serial" in cli(*scan, "--device", " Serial", env={"ISOKERN_DEVICE": "tpu"}).stderr
    assert "computed on cpu" in cli(*scan, "--device", "auto").stderr


def test_a_command_is_needed(cli, refused):
    refused(saying="name a command")
    refused("events", saying="name a command")
    assert "selftest" in cli("--help").stdout


def test_selftest_passes(cli, device):
    report = json.loads(cli("selftest", "--json", "--device", device).stdout)
    assert report["passed"]
    assert len(report["devices"]) == 1
    assert len(report["devices"][0]["checks"]) == 77


def test_bench_times_the_peers(cli, refused, device):
    (row,) = json.loads(cli("bench", "scan float32 2^12", "--json", "--device", device).stdout)["rows"]
    assert row["ms"] > 0
    assert row["distinct_results"] == 1
    assert row["peers"][0]["ratio"] > 0
    refused("bench", "nothing", saying="no benchmark")


def test_the_examples_run(build, tmp_path, device):
    demo = subprocess.check_output([build / "bin/examples/demo"], cwd=tmp_path, text=True)
    assert "Every device gave the same bits." in demo
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert subprocess.check_output([build / "bin/examples/loops", device], text=True) == "3.141592653589794\n"
