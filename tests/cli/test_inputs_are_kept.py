import os

import h5py
import numpy as np
import pytest

import isokern as ik


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    rng = np.random.default_rng(1)
    np.save(tmp_path / "in.npy", rng.uniform(-0.5, 0.5, 2000))
    np.save(tmp_path / "other.npy", np.ones(2000, np.int32))
    np.save(tmp_path / "frames.npy", rng.integers(0, 255, (3, 8, 8), np.uint8))
    np.save(tmp_path / "times.npy", [0, 1000, 2000])
    events = ik.events.Events(np.arange(90), *rng.integers(0, [64, 48, 2], (90, 3)).T, 64, 48)
    for kind in ("h5", "npy", "csv", "raw"):
        ik.events.write(tmp_path / f"events.{kind}", events)
    ik.dsp.write(tmp_path / "in.wav", rng.uniform(-0.5, 0.5, 2000), 8000)
    ik.dsp.write(tmp_path / "iq.sigmf-meta", np.full(2000, 0.5j, np.complex64), 8000)
    np.savetxt(tmp_path / "table.csv", rng.random((99, 2)), delimiter=",")
    ik.copula.Vine(2, [(0, 1, [], ik.copula.Pair("clayton", [2.0]))]).save(tmp_path / "model.json")


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("scan in.npy", "in.npy"),
        ("scan in.npy --segments other.npy", "other.npy"),
        ("reduce in.npy", "in.npy"),
        ("matmul in.npy other.npy", "other.npy"),
        *((f"events convert events.{kind}", f"events.{kind}") for kind in ("h5", "npy", "csv", "raw")),
        ("events render events.h5 --as count", "events.h5"),
        ("events render events.npy --as voxel --every 20us", "events.npy"),
        ("events simulate frames.npy --fps 30", "frames.npy"),
        ("events simulate frames.npy --times times.npy", "times.npy"),
        ("dsp convolve in.npy other.npy", "in.npy"),
        ("dsp correlate in.npy other.npy", "other.npy"),
        ("dsp filter in.wav --lowpass 1k", "in.wav"),
        ("dsp filter in.npy --taps other.npy", "other.npy"),
        ("dsp resample iq.sigmf-data --rate 4k", "iq.sigmf-meta"),
        ("dsp fft in.npy", "in.npy"),
        ("dsp spectrogram in.npy", "in.npy"),
        ("copula logpdf model.json table.csv", "table.csv"),
        ("copula sample model.json -n 9 --margins table.csv", "table.csv"),
    ],
)
def test_no_command_writes_over_an_input(refused, tmp_path, command, victim, link):
    output = victim
    if link:
        output = f"linked-{victim}"
        link(tmp_path / victim, tmp_path / output)
    refused(*command.split(), "-o", output, saying="would replace the input")


def test_a_file_on_standard_input_is_kept(refused, tmp_path):
    with (tmp_path / "in.wav").open("rb") as file:
        refused("dsp", "resample", "-", "--rate", "4k", "-o", "in.wav", stdin=file, saying="would replace")


@pytest.mark.parametrize("victim", ["events.h5", "between.h5", "p.npy"])
def test_files_that_hdf5_leads_to_are_inputs(cli, refused, tmp_path, victim):
    with h5py.File(tmp_path / "between.h5", "w") as file:
        file["t"] = h5py.ExternalLink("events.h5", "/events/t")
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file.update(t=h5py.ExternalLink("between.h5", "/t"), x=np.ones(90), y=np.ones(90))
        file.create_dataset("p", data=np.ones(90), external=str(tmp_path / "p.npy"))
    cli("events", "render", "links.h5", "--as", "count", "-o", "counts.h5")
    refused("events", "render", "links.h5", "--as", "count", "-o", victim, saying="would replace the input")
