"""What a process loads, and what the library exports."""

import re
import subprocess
import sys

import pytest

OPTIONAL = "hdf5|sndfile|wgpu|pugixml|libzip|isokern-[a-z]+-"


def test_a_plugin_is_loaded_by_its_first_use(tmp_path):
    program = """
import isokern as ik
ik.scan([1.0, 2.0])
print(open("/proc/self/maps").read(), "\\f")
ik.dsp.write("sound.wav", [0.0, 0.5], 8000)
print(open("/proc/self/maps").read())
"""
    before, after = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split(
        "\f"
    )
    assert re.findall(OPTIONAL, before) == []
    assert set(re.findall(OPTIONAL, after)) == {"isokern-audio-", "sndfile"}


@pytest.mark.unsanitized
def test_the_library_exports_what_its_headers_declare_and_no_more(root, build):
    symbols = subprocess.check_output(["nm", "-DC", "--defined-only", build / "lib/libisokern.so"], text=True)
    declared = set(re.findall(r"\w+", "".join(path.read_text() for path in (root / "include").rglob("*.*"))))
    scopes = re.findall(r"^\w+ \w (?:.*? )??isokern::([\w:]+)", symbols, re.M)
    assert len(scopes) == len(symbols.splitlines()) > 300
    assert {name for scope in scopes for name in scope.split("::") if name} - declared == set()


def test_the_package_s_command_is_the_program(build):
    for arguments in (["--version"], ["reduce", "absent.npy"]):
        package, program = (
            subprocess.run([*command, *arguments], capture_output=True, check=False)
            for command in ([sys.executable, "-m", "isokern"], [build / "bin/isokern"])
        )
        assert (package.returncode, package.stdout, package.stderr) == (
            program.returncode,
            program.stdout,
            program.stderr,
        )
    assert package.returncode == 2
