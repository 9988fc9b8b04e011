import doctest
import pickle
import re
import subprocess
import sys

import numpy as np

import isokern as ik


def test_the_docstrings_examples_hold():
    modules = [
        ik,
        *(each for name, each in sys.modules.items() if name.startswith("isokern.")),
    ]
    documented = {
        id(value): value
        for module in modules
        for value in vars(module).values()
        if str(getattr(value, "__module__", "")).startswith("isokern") and hasattr(value, "__name__")
    }
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder()
    for value in documented.values():
        for example in finder.find(value, module=False, globs={"ik": ik, "np": np}):
            runner.run(example)
    for module in modules:
        for example in doctest.DocTestFinder(recurse=False).find(module, globs={"ik": ik, "np": np}):
            runner.run(example)
    assert runner.failures == 0
    assert runner.tries > 25


def test_pickles_name_no_private_module():
    pair = ik.copula.Pair("clayton", [2.0])
    vine = ik.copula.Vine(2, [(0, 1, [], pair)])
    events = ik.events.Events([0], [0], [0], [1], 1, 1)
    stored = pickle.dumps([pair, vine, vine.edges(), events, ik.InvalidArgument("why")], protocol=2)
    assert set(re.findall(rb"isokern[\w.]*", stored)) == {b"isokern", b"isokern.copula", b"isokern.events"}
    assert pickle.loads(stored)[0] == pair
    assert pickle.loads(pickle.dumps(ik.scan)) is ik.scan


def test_the_stub_is_that_of_the_extension(root, tmp_path):
    stub = tmp_path / "_core.pyi"
    # The extension alone, before the package has wrapped its methods.
    options = "-q", "-i", ik.__path__[0], "-m", "_core", "-o", stub
    subprocess.run([sys.executable, "-m", "nanobind.stubgen", *options], check=True)
    assert stub.read_text() == (root / "python/isokern/_core.pyi").read_text(), "run `make format`"
