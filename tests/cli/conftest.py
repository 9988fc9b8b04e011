import os
import subprocess

import pytest


@pytest.fixture
def cli(build, tmp_path):
    """Runs the program in an empty folder, checks its exit code, and returns the finished process."""

    def run(*arguments, code=0, env=None, **options):
        done = subprocess.run(
            [build / "bin/isokern", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture
def refused(cli, tmp_path):
    """Checks that a command fails with one line that names the cause, and changes no file."""

    def run(*arguments, saying, code=2, **options):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        done = cli(*arguments, code=code, **options)
        assert saying in done.stderr
        assert done.stderr.count("\n") == 1
        assert done.stdout == ""
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    return run
