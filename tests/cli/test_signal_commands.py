import subprocess

import numpy as np
import pytest
from PIL import Image

import isokern as ik

dsp = ik.dsp


@pytest.fixture
def stereo(tmp_path):
    """More than one chunk of the commands."""
    samples = np.random.default_rng(1).standard_normal((600_001, 2), np.float32) / 8
    dsp.write(tmp_path / "in.wav", samples, 8000)
    return samples


def resampled(samples, up, down, axis=0):
    """With the filter that the docs give for the command."""
    factor = max(up, down)
    taps = dsp.firwin(126 * factor + 1, 0.95, window=("kaiser", 9.8), fs=2 * factor)
    return dsp.resample_poly(samples, up, down, axis=axis, window=taps.astype(np.float32))


def peak_kib(build, folder, command):
    script = (
        "import os, sys; a = sys.argv; print(os.wait4(os.spawnv(os.P_NOWAIT, a[1], a[1:]), 0)[2].ru_maxrss)"
    )
    program = [build / "bin/isokern", "dsp", *command.split()]
    return int(subprocess.check_output(["python3", "-c", script, *program], cwd=folder))


def test_speech_in_a_room_has_the_librarys_bits(cli, data, device, tmp_path):
    speech, room = data / "data/dsp/speech.wav", data / "data/dsp/room_ir.wav"
    done = cli("dsp", "convolve", speech, room, "-o", "wet.wav", "--device", device)
    assert "will clip when played" in done.stderr
    assert "44100 taps, by the fft method" in done.stderr
    wet = dsp.read(tmp_path / "wet.wav")
    assert wet.rate == 44100
    assert np.array_equal(
        wet.samples, dsp.convolve(dsp.read(speech).samples, dsp.read(room).samples, axis=0, device=device)
    )


@pytest.mark.parametrize("mode", ["full", "same", "valid", "circular"])
def test_streams_give_what_arrays_do(cli, stereo, tmp_path, mode):
    for operation, count in (("convolve", 6), ("correlate", 700)):
        np.save(tmp_path / "taps.npy", stereo[:count, 0])
        cli("dsp", operation, "in.wav", "taps.npy", "-o", "out.npy", "--mode", mode)
        assert np.array_equal(
            np.load(tmp_path / "out.npy"), getattr(dsp, operation)(stereo, stereo[:count, 0], mode, axis=0)
        )


def test_filters_keep_the_rate_the_channels_and_the_length(cli, stereo, tmp_path):
    for band, cutoff, pass_zero in [
        (["--lowpass", "1k"], 1000, True),
        (["--highpass", "1 kHz"], 1000, False),
        (["--bandpass", 300, "3.4k"], [300, 3400], False),
        (["--bandstop", 300, 3400], [300, 3400], True),
    ]:
        cli("dsp", "filter", *band, "in.wav", "--numtaps", 75, "-o", "out.wav")
        taps = dsp.firwin(75, cutoff, pass_zero=pass_zero, fs=8000).astype(np.float32)
        result = dsp.read(tmp_path / "out.wav")
        assert result.rate == 8000
        assert np.array_equal(result.samples, dsp.convolve(stereo, taps, "same", axis=0))
    (tmp_path / "delay.txt").write_text("0\n0\n1\n")
    cli("dsp", "filter", "in.wav", "--taps", "delay.txt", "--mode", "causal", "-o", "out.npy")
    assert np.array_equal(np.load(tmp_path / "out.npy"), np.pad(stereo, ((2, 0), (0, 0)))[:-2])


def test_butterworth_filters_are_scipys_with_the_librarys_bits(cli, stereo, tmp_path):
    scipy_signal = pytest.importorskip("scipy.signal")
    for band, edges in [
        ("lowpass", 1000),
        ("highpass", 0.1),
        ("bandpass", [300, 3400]),
        ("bandstop", [49, 51]),
    ]:
        done = cli("dsp", "filter", "in.wav", f"--{band}", *np.ravel(edges), "--iir", 3, "-o", "out.wav")
        assert "computed in float64" in done.stderr
        result = dsp.read(tmp_path / "out.wav").samples
        for library, tolerance in ((dsp, 0), (scipy_signal, 1e-7)):
            sections = library.butter(3, edges, band, output="sos", fs=8000)
            expected = library.sosfilt(sections, stereo.astype(float), axis=0).astype(np.float32)
            assert np.abs(result - expected).max() <= tolerance


@pytest.mark.parametrize("output", ["out.npy", "out.sigmf-meta"])
def test_a_recursive_filter_is_rounded_to_the_signals_precision(cli, stereo, tmp_path, output):
    cli("dsp", "filter", "in.wav", "--lowpass", 1000, "--iir", 3, "-o", output)
    expected = dsp.sosfilt(dsp.butter(3, 1000, output="sos", fs=8000), stereo.astype(float), axis=0)
    assert np.array_equal(dsp.read(tmp_path / output).samples, expected.astype(np.float32))


def test_resampling_matches_the_library(cli, stereo, tmp_path):
    for rate, up, down in (("11.025k", 441, 320), (2000, 1, 4), (8000, 1, 1)):
        cli("dsp", "resample", "in.wav", "--rate", rate, "-o", "out.wav")
        result = dsp.read(tmp_path / "out.wav")
        assert result.rate == 8000 * up / down
        assert np.array_equal(result.samples, resampled(stereo, up, down))
    cli("dsp", "resample", "in.wav", "--rate", 2000, "--window", "kaiser:5", "-o", "out.wav")
    assert np.array_equal(dsp.read(tmp_path / "out.wav").samples, dsp.resample_poly(stereo, 1, 4))


@pytest.mark.parametrize(("rate", "new"), [(48000, 16000), (48000, 44100), (44100, 48000), (8000, 16000)])
def test_aliases_and_images_stay_90_db_down(cli, tmp_path, rate, new):
    edge = min(rate, new) // 2
    tones = np.r_[100, 0.9 * edge, edge + np.r_[-200:200:8, 400], np.linspace(edge, rate / 2 - 1, 12)].round()
    tones = tones[tones < rate / 2]
    time = np.arange(rate * 5 // 4)[:, None] / rate
    dsp.write(tmp_path / "in.wav", np.cos(2 * np.pi * tones * time).astype(np.float32), rate)
    cli("dsp", "resample", "in.wav", "--rate", new, "-o", "out.npy")
    # Over one second, each whole frequency has a bin to itself.
    levels = (
        np.abs(np.fft.rfft(np.load(tmp_path / "out.npy")[new // 8 :][:new].astype(float), axis=0)) * 2 / new
    )
    assert levels[tones[:2].astype(int), [0, 1]] == pytest.approx(1, abs=1e-4)
    (kept,) = np.nonzero(tones < edge)
    levels[tones[kept].astype(int), kept] = 0
    assert 20 * np.log10(levels.max()) < -90


def test_commands_keep_the_depth_unless_it_would_clip(cli, tmp_path):
    samples = np.full((99, 1), 0.25)
    for depth, output, options, expected in [
        ("pcm8", "wav", "", "pcm8"),
        ("pcm16", "wav", "--float64", "pcm16"),
        ("pcm16", "flac", "", "pcm16"),
        ("pcm24", "wav", "", "pcm24"),
        ("pcm32", "flac", "", "pcm24"),
        ("pcm16", "wav", "--encoding pcm24", "pcm24"),
        ("pcm16", "wav", "--gain 20", "float32"),
    ]:
        dsp.write(tmp_path / "in.wav", samples, 8000, encoding=depth)
        command = "dsp", "resample", "in.wav", "--rate", 4000, *options.split()
        assert ("in floats" in cli(*command, "-o", f"a.{output}").stderr) == (expected == "float32")
        cli(*command[:5] if "--encoding" in options else command, "--encoding", expected, "-o", f"b.{output}")
        assert (tmp_path / f"a.{output}").read_bytes() == (tmp_path / f"b.{output}").read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_iq_in_a_wav_file_stays_iq(cli, tmp_path):
    iq = np.exp(0.3j * np.arange(500)).astype(np.complex64)[:, None] / 2
    dsp.write(tmp_path / "in.wav", iq, 8000, iq=True)
    dsp.write(tmp_path / "burst.wav", iq[:9], 8000, iq=True)
    cli("dsp", "correlate", "in.wav", "burst.wav", "--iq", "-o", "out.wav")
    assert np.array_equal(dsp.read(tmp_path / "out.wav", iq=True).samples, dsp.correlate(iq, iq[:9], axis=0))


def test_a_cut_file_is_told_of_once(cli, stereo, tmp_path):
    (tmp_path / "cut.wav").write_bytes((tmp_path / "in.wav").read_bytes()[:-11])
    with (tmp_path / "cut.wav").open("rb") as file:
        done = cli("dsp", "resample", "-", "--rate", 8000, "--normalize", "-o", "out.npy", stdin=file)
    assert done.stderr.count("warning") == done.stderr.count("the piped input is cut off") == 1
    assert len(np.load(tmp_path / "out.npy")) == len(stereo) - 2


def test_a_capture_keeps_its_tuning(cli, data, tmp_path):
    capture = data / "data/dsp/adsb_1090M_2000k.cu8"
    cli("dsp", "resample", capture, "--rate", "2.4M", "-o", "out.sigmf-meta")
    result = dsp.read(tmp_path / "out.sigmf-data")
    assert (result.rate, result.frequency) == (2.4e6, 1090e6)
    assert np.array_equal(result.samples, resampled(dsp.read(capture).samples, 6, 5))


def test_every_capture_keeps_its_tuning(cli, tmp_path):
    captures = tuple(dsp.Capture(*each) for each in [(0, 1e8), (10, 2e8), (501, 3e8), (502, 4e8), (999, 5e8)])
    dsp.write(tmp_path / "in.sigmf-meta", dsp.Signal(np.ones(1000, np.complex64), 8000, captures=captures))
    np.save(tmp_path / "taps.npy", np.ones(21))
    for command, expected in [
        ("filter in.sigmf-meta --lowpass 1k", captures),
        ("resample in.sigmf-meta --rate 16k", tuple((2 * start, hz) for start, hz in captures)),
        ("resample in.sigmf-meta --rate 2k", ((0, 1e8), (3, 2e8), (126, 4e8))),
        ("convolve in.sigmf-meta taps.npy --mode valid", ((0, 2e8), (481, 3e8), (482, 4e8), (979, 5e8))),
    ]:
        cli("dsp", *command.split(), "-o", "out.sigmf-meta")
        assert dsp.read(tmp_path / "out.sigmf-meta").captures == expected
    assert "only SigMF" in cli("dsp", "resample", "in.sigmf-meta", "--rate", "2k", "-o", "out.cf32").stderr


def test_a_nan_and_integers_are_treated_as_in_the_library(cli, stereo, tmp_path):
    stereo[524_200, 1] = np.nan
    np.save(tmp_path / "gap.npy", stereo)
    cli(
        "dsp", "filter", "gap.npy", "--input-rate", "8k", "--lowpass", "1k", "--numtaps", 201, "-o", "out.npy"
    )
    assert np.argwhere(np.isnan(np.load(tmp_path / "out.npy"))).tolist() == [
        [frame, 1] for frame in range(524_100, 524_301)
    ]
    digits = np.random.default_rng(2).integers(0, 10, 500)
    np.save(tmp_path / "digits.npy", digits)
    np.savetxt(tmp_path / "digits.txt", np.tile(digits, 2), "%d")
    for taps, repeats in (("digits.npy", 1), ("digits.txt", 2)):
        cli("dsp", "convolve", "digits.npy", taps, "-o", "out.npy")
        assert np.array_equal(np.load(tmp_path / "out.npy"), np.convolve(digits, np.tile(digits, repeats)))


def test_a_matrix_keeps_its_layout(cli, stereo, tmp_path):
    np.save(tmp_path / "rows.npy", np.ascontiguousarray(stereo.T))
    cli("dsp", "resample", "rows.npy", "--input-rate", 3, "--rate", 2, "-o", "out.npy")
    assert np.array_equal(np.load(tmp_path / "out.npy"), resampled(stereo.T, 2, 3, axis=1))


def test_a_wav_file_from_a_pipe_may_pass_its_placeholder_size(cli, tmp_path):
    dsp.write(tmp_path / "in.wav", np.zeros((9, 1)), 8000, encoding="float64")
    content = bytearray((tmp_path / "in.wav").read_bytes())
    start = content.index(b"data") + 8
    content[start - 4 : start] = b"\xff" * 4
    with (tmp_path / "in.wav").open("wb") as file:
        file.write(content)
        file.truncate(start + (1 << 32) + 16)
    refusal = cli("dsp", "convolve", "in.wav", "in.wav", "-o", "out.npy", code=2).stderr
    assert "not 536870914" in refusal


def test_a_pipe_is_read_to_its_end(cli, refused, stereo, tmp_path):
    refused("dsp", "fft", "-", "-o", "out.npy", input="text", saying="the piped input is not WAV")
    content = bytearray((tmp_path / "in.wav").read_bytes())
    for at in (4, content.index(b"data") + 4):
        content[at : at + 4] = b"\xff" * 4
    (tmp_path / "piped").write_bytes(content)
    with subprocess.Popen(["cat", tmp_path / "piped"], stdout=subprocess.PIPE) as source:
        cli("dsp", "resample", "-", "--rate", 4000, "-o", "out.wav", stdin=source.stdout)
    assert np.array_equal(dsp.read(tmp_path / "out.wav").samples, resampled(stereo, 1, 2))


def test_rates_are_mixed_only_when_asked(cli, refused, stereo, tmp_path):
    dsp.write(tmp_path / "ir.wav", np.hanning(201) / 100, 16000)
    refused("dsp", "convolve", "in.wav", "ir.wav", "-o", "out.wav", saying="sample rates 8000 and 16000")
    assert "201 taps" in cli("dsp", "convolve", "in.wav", "ir.wav", "-o", "out.wav", "--ignore-rates").stderr
    np.save(tmp_path / "ones.npy", np.ones(1000))
    cli(
        "dsp",
        "convolve",
        "ones.npy",
        "ir.wav",
        "--input-rate",
        "8k",
        "--resample",
        "--mode",
        "valid",
        "-o",
        "out.npy",
    )
    assert np.load(tmp_path / "out.npy") == pytest.approx(np.ones(900), abs=1e-3)


def test_clipping_is_announced_and_can_be_avoided(cli, stereo, tmp_path):
    command = "dsp", "resample", "in.wav", "--rate", 8000, "-o", "out.flac", "--encoding", "pcm16"
    clipped = np.count_nonzero(np.abs(stereo) * 10 > 1)
    assert f"so {clipped // 100}" in cli(*command, "--gain", 20).stderr
    assert "warning" not in cli(*command, "--normalize").stderr
    assert np.abs(dsp.read(tmp_path / "out.flac").samples).max() == 127 / 128


def test_spectra_match_the_library(cli, refused, stereo, tmp_path):
    cli("dsp", "fft", "in.wav", "-n", 1001, "--real", "-o", "bins.npy")
    assert np.array_equal(np.load(tmp_path / "bins.npy"), dsp.rfft(stereo, 1001, axis=0))
    refused("dsp", "fft", "bins.npy", "-o", "back.npy", saying="pass --axis")
    cli("dsp", "fft", "bins.npy", "--inverse", "--norm", "ortho", "--axis", 1, "-o", "back.npy")
    assert np.array_equal(
        np.load(tmp_path / "back.npy"), dsp.ifft(dsp.rfft(stereo, 1001, axis=0), axis=1, norm="ortho")
    )
    cli("dsp", "spectrogram", "in.wav", "--nperseg", 99, "--window", "kaiser:6", "-o", "frames.npy")
    assert np.array_equal(
        np.load(tmp_path / "frames.npy"), dsp.stft(stereo.T, window=("kaiser", 6), nperseg=99)[2]
    )


def test_a_spectrogram_shows_a_tone_where_and_when_it_is(cli, tmp_path):
    tone = np.exp(-0.5j * np.pi * np.arange(100_000)) / 2
    tone[:50_000] = 0
    dsp.write(tmp_path / "tone_100M_1000k.cf32", tone)
    cli("dsp", "spectrogram", "tone_100M_1000k.cf32", "-o", "tone.png")
    picture = np.asarray(Image.open(tmp_path / "tone.png")).sum(axis=2)
    plot = picture[64 : 64 + 513, 120 : 120 + 1024]
    assert plot[:, 800].argmax() == pytest.approx(513 * 3 / 4, abs=2)
    assert not plot[:, :480].any()
    assert picture[:, :100].max() == picture[590:].max() == 3 * 235


@pytest.mark.unsanitized
def test_a_long_file_takes_little_memory(build, tmp_path):
    with (tmp_path / "long_1000k.cs8").open("wb") as file:
        file.truncate(80 << 20)
    assert peak_kib(build, tmp_path, "resample long_1000k.cs8 --rate 50k -o out.cs8") < 128 << 10
    assert (tmp_path / "out.cs8").stat().st_size == 4 << 20


@pytest.mark.unsanitized
@pytest.mark.parametrize(("frames", "mode"), [(3_000_001, "same"), (1000, "same"), (70_000, "full")])
def test_a_narrow_filter_takes_little_memory(build, tmp_path, frames, mode):
    samples = np.random.default_rng(1).random((frames, 2), np.float32)
    dsp.write(tmp_path / "in.wav", samples, 48000)
    assert peak_kib(build, tmp_path, f"filter in.wav --highpass 1 --mode {mode} -o out.npy") < 256 << 10
    taps = dsp.firwin(633_601, 1, pass_zero=False, fs=48000).astype(np.float32)
    stream = dsp.Filter(taps, latency=65536, axis=0)
    expected = np.concatenate([stream.process(samples), stream.flush()])
    expected = expected if mode == "full" else expected[316_800:][:frames]
    assert np.array_equal(np.load(tmp_path / "out.npy"), expected)


def test_bad_input_is_refused(refused, tmp_path):
    dsp.write(tmp_path / "in.wav", np.zeros((100, 2)), 8000)
    dsp.write(tmp_path / "three.wav", np.zeros((9, 3)), 8000)
    dsp.write(tmp_path / "empty.wav", np.zeros(0), 8000)
    np.save(tmp_path / "plain.npy", np.ones(50))
    for arguments, saying in [
        ("filter in.wav", "give one of --taps"),
        ("filter in.wav --lowpass 5k", "between 0 and 4000"),
        ("filter in.wav --lowpass 5m", "is not a frequency"),
        ("filter in.wav --highpass 1k --numtaps 10", "odd number"),
        ("filter in.wav --lowpass 1k --iir 0", "--iir"),
        ("filter in.wav --lowpass 5k --iir 2", "4000"),
        ("filter in.wav --taps in.wav --iir 2", "--iir has no taps"),
        ("filter in.wav --lowpass 1k --iir 2 --mode same", "only mode of --iir"),
        ("filter plain.npy --lowpass 1", "pass --input-rate"),
        ("filter plain.npy --taps plain.npy", "pass --input-rate"),
        ("convolve in.wav three.wav", "have 2 and 3 channels"),
        ("convolve in.wav empty.wav", "has no samples"),
        ("convolve empty.wav in.wav", "has no samples"),
        ("convolve in.wav absent.wav", "No such file"),
        ("resample in.wav --rate 8000.000001", "choose a rounder rate"),
        ("spectrogram in.wav", "must end in .png or .npy"),
    ]:
        refused("dsp", *arguments.split(), "-o", "out.wav", saying=saying)
