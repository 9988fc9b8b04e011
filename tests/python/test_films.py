"""What the simulator takes besides a stack, and videos that are read and written."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageSequence

import isokern as ik

FRAMES = np.random.default_rng(1).integers(0, 256, (6, 10, 12, 3), np.uint8)


def assert_same(found, wanted):
    assert len(wanted) > 0
    np.testing.assert_array_equal(found.to_array(), wanted.to_array())
    assert (found.width, found.height) == (wanted.width, wanted.height)


@pytest.fixture
def encode(ffmpeg, tmp_path):
    def run(frames, pixels, *options, name="a.nut"):
        size = f"{frames.shape[2]}x{frames.shape[1]}"
        source = ["-f", "rawvideo", "-pix_fmt", pixels, "-s", size, "-r", "25", "-i", "-"]
        command = [ffmpeg, "-v", "error", "-y", *source, "-c:v", "ffv1", *options, tmp_path / name]
        subprocess.run(command, input=frames.tobytes(), check=True)
        return tmp_path / name

    return run


def test_any_iterable_gives_the_events_of_its_stack(tmp_path):
    times = [0, 33_333, 66_667, 100_000, 133_333, 166_667]
    wanted = ik.events.simulate(FRAMES, times, seed=3)

    def reused():
        frame = np.empty_like(FRAMES[0])
        for frame[...] in FRAMES:
            yield frame

    np.save(tmp_path / "a.npy", FRAMES)
    for frames in [FRAMES, list(FRAMES), reused(), map(Image.fromarray, FRAMES), tmp_path / "a.npy"]:
        assert_same(ik.events.simulate(frames, fps=30, seed=3), wanted)
    assert_same(ik.events.simulate(iter(FRAMES), (t / 1000 for t in times), time_unit="ms", seed=3), wanted)
    for frames, options, saying in [
        (iter(FRAMES), {"times": times[1:]}, "more frames than the 5 times"),
        (iter(FRAMES[1:]), {"times": times}, "5 frames and 6 times"),
        (tmp_path / "a.npy", {"times": times[1:]}, "5 times for 6 frames"),
        (iter([]), {"fps": 1}, "no frames"),
        ([FRAMES[0], FRAMES[0, 1:]], {"fps": 1}, "frame 1 is 12x9"),
        (FRAMES, {}, "give times or fps"),
        (FRAMES, {"fps": 1, "times": times}, "stands in for"),
        (FRAMES, {"fps": 0}, "fps must be from"),
        (FRAMES, {"fps": 1, "gamma": 0}, "gamma must be from"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=saying):
            ik.events.simulate(frames, **options)


def test_gamma_and_ideal_stand_for_their_formulas():
    grey = FRAMES[..., 0]
    quiet = {"sigma": 0, "refractory_us": 0, "cutoff_hz": 0, "leak_hz": 0, "shot_hz": 0, "steps": 1}
    for gamma in (1, 2):
        wanted = ik.events.simulate((grey / 255) ** gamma, fps=30, **quiet)
        assert_same(ik.events.simulate(grey, fps=30, gamma=gamma, ideal=True), wanted)
        assert_same(ik.events.simulate(grey / 255, fps=30, gamma=gamma, ideal=True), wanted)
    wanted = ik.events.simulate(grey, fps=30, **quiet | {"sigma": 0.03})
    assert_same(ik.events.simulate(grey, fps=30, ideal=True, sigma=0.03), wanted)


def test_a_lossless_video_gives_the_events_of_its_frames(encode, tmp_path, monkeypatch):
    dim = FRAMES[..., 0].astype("<u2") * 50
    assert_same(ik.events.simulate(encode(dim, "gray16le")), ik.events.simulate(dim, fps=25, white=65535))
    grey = FRAMES[..., 0]
    assert_same(ik.events.simulate(encode(grey, "gray"), fps=900), ik.events.simulate(grey, fps=900))
    first, *later = map(Image.fromarray, FRAMES)
    first.save(tmp_path / "a.gif", append_images=later, save_all=True, duration=[20, 9000, 20, 50, 20, 9000])
    times = np.cumsum([0, 20, 9000, 20, 50, 20]) * 1000
    assert_same(ik.events.simulate(tmp_path / "a.gif"), ik.events.simulate(FRAMES, times))
    path = encode(FRAMES, "rgb24", "-vf", "setpts=N*N+50")
    wanted = ik.events.simulate(FRAMES, np.arange(6) ** 2 * 40_000)
    monkeypatch.chdir(tmp_path)
    for name in ["-i", "concat:a|b", "pipe:0", "a %d 'b' \\ é\n.nut"]:
        shutil.copy(path, name)
        assert_same(ik.events.simulate(name), wanted)


def test_bad_videos_are_refused_or_warned_of(encode, tmp_path, monkeypatch):
    path = encode(np.tile(FRAMES, (4, 1, 1, 1)), "rgb24", name="a.mkv")
    with pytest.raises(ik.InvalidArgument, match="2 times for 3 frames or more"):
        ik.events.simulate(path, [0, 1])
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.warns(UserWarning, match="cut off or damaged"):
        assert len(ik.events.simulate(path)) > 0
    (tmp_path / "a.mp4").write_bytes(bytes(range(256)))
    (tmp_path / "a.txt").write_text("1 2 3 1\n" * 900)
    Image.fromarray(FRAMES[0]).save(tmp_path / "a.png")
    for name, saying in [
        ("a.mp4", "cannot be read as a video"),
        ("a.txt", "no video"),
        ("a.png", "one picture"),
    ]:
        with pytest.raises(ik.FormatError, match=saying):
            ik.events.simulate(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        ik.events.simulate(tmp_path / "absent.mp4")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ik.Unsupported, match="needs the program ffmpeg"):
        ik.events.simulate(path)


@pytest.mark.usefixtures("ffmpeg")
def test_a_videos_pictures_share_a_scale(tmp_path):
    batch = np.array([1, 4, 4, 2]).reshape(4, 1, 1, 1) * np.ones((1, 1, 3, 4), int)
    ik.events.write_video(tmp_path / "a.gif", batch, fps=10)
    with Image.open(tmp_path / "a.gif") as video:
        shown = [
            (each.convert("RGB").getpixel((99, 99)), each.info["duration"])
            for each in ImageSequence.Iterator(video)
        ]
    for item, (colour, duration) in zip(batch, shown, strict=True):
        ik.events.write_png(tmp_path / "a.png", item, limit=4)
        assert (colour, duration) == (Image.open(tmp_path / "a.png").getpixel((99, 99)), 100)
    assert len({colour for colour, _ in shown}) == 3
    for name, items, fps, saying in [
        ("b.gif", batch, 60, "fps must be from"),
        ("b.avi", batch, 30, "must end in"),
        ("b.mp4", batch[0], 30, "the shape must be"),
    ]:
        with pytest.raises(ik.InvalidArgument, match=saying):
            ik.events.write_video(tmp_path / name, items, fps)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.gif", "a.png"]
