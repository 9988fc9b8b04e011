"""The README's examples, run as written on real recordings and sound."""

import re
import shlex

import numpy as np
import pytest

import isokern as ik

RECORDINGS = ["sparklers.raw", "driving_head.raw"]


@pytest.fixture
def blocks(root, data, tmp_path, monkeypatch):
    """Gives the README's blocks in one language, in a folder with the files that they name."""
    for name, source in {
        "speech.wav": "dsp/speech.wav",
        "room.wav": "dsp/room_ir.wav",
        "capture_1090M_2000k.cu8": "dsp/adsb_1090M_2000k.cu8",
        "prices.csv": "copula/eustockmarkets.csv",
    }.items():
        (tmp_path / name).symlink_to(data / "data" / source)
    monkeypatch.chdir(tmp_path)
    return lambda language: re.findall(rf"```{language}\n(.*?)```", (root / "README.md").read_text(), re.S)


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_python_examples_keep_every_event_and_filter_along_time(blocks, data, tmp_path, recording):
    (tmp_path / "recording.raw").symlink_to(data / "data/events" / recording)
    names = {}
    exec("\n".join(blocks("python")), names)

    ev, grid = names["ev"], names["grid"]
    signed = np.zeros(grid.shape[1:])
    np.add.at(signed, (ev.y, ev.x), 2 * ev.p - 1)
    np.testing.assert_allclose(grid.sum(0, np.float64), signed, rtol=1e-6, atol=1e-4)
    assert ik.digest(grid) == ik.digest(ik.events.voxel_grid(ev, bins=5, device="serial"))

    expected = np.convolve(np.asarray(names["speech"].samples)[:, 0], names["taps"], "same")
    np.testing.assert_allclose(ik.dsp.read("muffled.wav").samples[:, 0], expected, atol=1e-7)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_the_commands_run(blocks, cli, present, data, tmp_path, name):
    (tmp_path / "recording.raw").symlink_to(data / "data/events" / RECORDINGS[0])
    np.save(tmp_path / "values.npy", np.full(3, 2**30, np.int32))
    [lines] = [block.splitlines() for block in blocks("sh") if block.startswith("isokern")]
    for line in lines:
        if name == "cuda" or "--device cuda" not in line:
            done = cli(*shlex.split(line)[1:], env={"ISOKERN_DEVICE": present(name)})
    assert done.stdout == "3221225472\n"
    (tmp_path / "scenarios.csv").unlink()
    assert len(list(tmp_path.glob("voxels_*.png"))) == 3
    lengths = [len(ik.dsp.read(file).samples) for file in ("speech.wav", "room.wav", "wet.flac")]
    assert lengths[2] == lengths[0] + lengths[1] - 1
