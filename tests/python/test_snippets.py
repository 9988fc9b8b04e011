"""Runs every code block of the README and the manual, each alone in a folder with the files that it names."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isokern as ik
from snippets import find_snippets

SNIPPETS = find_snippets()
CPP = [each for each in SNIPPETS if each.language == "cpp"]
PYTHON = [
    pytest.param(each, marks=[pytest.mark.torch] if "torch" in each.code else [])
    for each in SNIPPETS
    if each.language == "python"
]
# The other shell blocks build or install.
COMMANDS = [
    each for each in SNIPPETS if each.language == "sh" and re.search(r"^(\w+=\S+ )*isokern ", each.code, re.M)
]
OPTIONAL_LIBRARIES = {"jax", "matplotlib", "scipy", "torch"}


def in_readme(language, containing):
    [found] = [
        each
        for each in SNIPPETS
        if (each.page, each.language) == ("README.md", language) and containing in each.code
    ]
    return found


def devices_needed(snippet):
    """Those that it names without asking whether they are there."""
    if "is_available" in snippet.code:
        return []
    return re.findall(r'(?:"|--device )(cuda|opencl|webgpu)\b', snippet.code)


@pytest.fixture
def prepare(request, tmp_path, monkeypatch, present):
    """Enters a folder with a snippet's files, or skips the test for what the snippet needs."""

    def enter(snippet):
        for name in devices_needed(snippet):
            present(name)
        if re.search(r"\.(mp4|gif)\b", snippet.code):
            request.getfixturevalue("ffmpeg")
        folder = tmp_path / str(snippet).replace("/", "-").replace(":", "-")
        folder.mkdir()
        if snippet.files:
            snippet.supply_files(folder, request.getfixturevalue("data"))
        monkeypatch.chdir(folder)
        monkeypatch.setenv("MPLBACKEND", "agg")
        return folder

    return enter


def run_python(snippet):
    names = {"__name__": "__main__"}
    # Blank lines in front make an error name the page's line.
    exec(compile("\n" * snippet.line + snippet.code, snippet.page, "exec"), names)
    return names


def run_commands(snippet, build, device):
    path = os.pathsep.join([str(build / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "ISOKERN_DEVICE": device}
    done = subprocess.run(["bash", "-ec", snippet.code], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_block_escapes_the_tests(root):
    for page in {each.page for each in SNIPPETS}:
        assert not re.search(r"^( +```|~~~)", (root / page).read_text(), re.M), page
    assert {each.language for each in SNIPPETS} == {"cmake", "cpp", "python", "sh", "text"}
    # scripts/check-packages builds the README's.
    assert {each.code for each in SNIPPETS if each.language == "cmake"} == {in_readme("cmake", "").code}
    assert not [each for each in SNIPPETS if each.output and each.language == "sh" and each not in COMMANDS]


@pytest.mark.unsanitized
@pytest.mark.parametrize("snippet", PYTHON, ids=str)
def test_python(snippet, prepare, missing, capsys, request):
    prepare(snippet)
    for name in OPTIONAL_LIBRARIES & set(re.findall(r"^(?:import|from) (\w+)", snippet.code, re.M)):
        if importlib.util.find_spec(name) is None:
            missing(name, f"{name} is not installed")
    needs_cuda_in_pytorch = "import torch" in snippet.code and "cuda" in devices_needed(snippet)
    if needs_cuda_in_pytorch and not importlib.import_module("torch").cuda.is_available():
        missing("cuda", "this PyTorch has no CUDA")
    if "mpi4py" in snippet.code:
        printed = request.getfixturevalue("mpirun")(2, sys.executable, "-c", snippet.code)
    else:
        run_python(snippet)
        printed = capsys.readouterr().out
    assert snippet.output in (None, printed)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["cpu", "cuda"])
@pytest.mark.parametrize("snippet", COMMANDS, ids=str)
def test_commands(snippet, name, prepare, present, build):
    prepare(snippet)
    printed = run_commands(snippet, build, present(name))
    assert snippet.output in (None, printed)
    if snippet.page == "README.md":
        assert printed.endswith("\n3221225472\n")
        assert len(list(Path().glob("voxels_*.png"))) == 3
        lengths = [len(ik.dsp.read(file).samples) for file in ("speech.wav", "room.wav", "wet.flac")]
        assert lengths[2] == lengths[0] + lengths[1] - 1


@pytest.mark.unsanitized
def test_cpp(prepare, root, build, tmp_path):
    """The blocks are one program, since the headers take most of the compiler's time."""
    include = re.compile(r"^#include .*", re.M)
    parts = sorted({line for snippet in CPP for line in include.findall(snippet.code)})
    for number, snippet in enumerate(CPP):
        code = include.sub("", snippet.code).replace("int main()", "void run()")
        parts.append(f'namespace snippet{number} {{\n#line {snippet.line + 1} "{snippet.page}"\n{code}}}')
    table = ", ".join(f"snippet{number}::run" for number in range(len(CPP)))
    parts.append(f"int main(int, char** argv) {{ std::array{{{table}}}[std::stoi(argv[1])](); }}")
    (tmp_path / "main.cpp").write_text("\n".join(parts))
    flags = ["-std=c++20", "-O0", "-ffp-contract=off", f"-I{root}/include"]
    libraries = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lisokern"]
    subprocess.run(["c++", *flags, "main.cpp", *libraries], cwd=tmp_path, check=True)
    # Those that may skip the test go last.
    for number, snippet in sorted(
        enumerate(CPP), key=lambda each: bool(devices_needed(each[1]) or each[1].files)
    ):
        prepare(snippet)
        printed = subprocess.check_output([tmp_path / "a.out", str(number)], text=True)
        assert snippet.output in (None, printed), snippet


@pytest.mark.parametrize("recording", ["sparklers.raw", "driving_head.raw"])
def test_the_readme_keeps_every_event(prepare, data, recording):
    snippet = in_readme("python", "recording.raw")
    shutil.copyfile(data / "data/events" / recording, prepare(snippet) / "recording.raw")
    names = run_python(snippet)
    ev, grid = names["ev"], names["grid"]
    signed = np.zeros(grid.shape[1:])
    np.add.at(signed, (ev.y, ev.x), 2 * ev.p - 1)
    np.testing.assert_allclose(grid.sum(0, np.float64), signed, rtol=1e-6, atol=1e-4)
    assert ik.digest(grid) == ik.digest(ik.events.voxel_grid(ev, bins=5, device="serial"))


def test_the_readme_filters_along_time(prepare):
    snippet = in_readme("python", "speech.wav")
    prepare(snippet)
    names = run_python(snippet)
    expected = np.convolve(np.asarray(names["speech"].samples)[:, 0], names["taps"], "same")
    in_16_bits = np.round(expected * 2**15) / 2**15
    np.testing.assert_allclose(ik.dsp.read("muffled.wav").samples[:, 0], in_16_bits, atol=1e-7)
