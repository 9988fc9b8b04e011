import re
import subprocess
import sys

import numpy as np
import pytest

import isokern as ik
from isokern._elementwise import FUNCTIONS


def test_the_page_has_every_function_in_a_table(root):
    tables = "".join(re.findall(r"^\|.*", (root / "docs/mathematics.md").read_text(), re.M))
    assert set(FUNCTIONS) - set(re.findall(r"`(\w+)[`(]", tables)) == set()


@pytest.mark.parametrize("other", ["serial", "cuda"])
def test_float32_functions_are_within_the_documented_bounds(root, present, other):
    present(other)
    command = [sys.executable, root / "scripts/check-mathematics.py", "--step=4099", f"--devices=cpu,{other}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    errors = dict(re.findall(r"^(\w+): ([\d.]+) ULP", done.stdout, re.M))
    assert len(errors) >= 40
    # Nothing is better than correct rounding, so a check that finds less has not compared.
    assert float(errors["sqrt"]) == 0.5 < float(errors["exp"])


def test_a_nan_is_in_no_order_even_without_its_sign(wide_device):
    @ik.fuse
    def orders(x):
        return abs(x) >= 0, abs(x) > -5, -abs(x) < 5, -abs(x) <= 5, ik.isfinite(ik.expit(x))

    for dtype in ("float32", "float64"):
        for holds in orders(np.array([np.nan, -3, 3], dtype), device=wide_device):
            assert holds.tolist() == [False, True, True]


def test_a_tangent_that_is_a_reciprocal_keeps_its_bound():
    x = np.float32(-28691.38)
    assert abs(float(ik.tan(x)) - np.tan(float(x))) < 2 * np.spacing(abs(ik.tan(x)))
