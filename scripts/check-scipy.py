"""Runs the installed tests of scipy.fft and scipy.signal with isokern's functions in their namesakes' places.

A test counts if it calls one of them. It has passed, or been refused with a clear error, or it meets a
difference that docs/signals.md lists; anything else is wrong. Errors must be of SciPy's types, but their
wording is not compared. The status is 1 if a test is wrong or under 90% pass. It needs pytest, and SciPy from
PyPI, which comes with its tests.
"""

import argparse
import collections
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest
import scipy.fft
import scipy.signal
from scipy._lib._array_api import xp_capabilities_table

import isokern as ik

OUTCOMES = ("passed", "refused", "differs", "wrong")
#: A pattern for "the test's name: its failure", by the difference that explains it.
DIFFERENCES = {
    "integers give exact float64": (
        r"^Test\w*(Convolve|Correlate).*(float64.{1,20}(Desired: |numpy\.)u?int"
        r"|(rank3_valid|method)\[\S*int8)"
    ),
    "another dtype": r"^(TestDecimate::test_float16_upcast.*float32|TestButter::test_bandpass.*dtypes do)",
    "other rounding": (
        r"(test_from_window|TestSingleIFFT::test_djbfft|test_roundtrip_scaling)"
        r".*Max absolute difference among violations: (0\.0001|[\d.]+e-1\d)"
    ),
    "a result where SciPy raises": (
        r"(test_mismatched_dims|test_bad_pass_zero|test_general_cosine|LinearFilter\w*::test_invalid_params"
        r"|test_lfilter_notimplemented_input).*DID NOT RAISE"
    ),
    "no warning": r"(test_fft_nan|TestSTFT::test_input_validation|test_roundtrip_not_nola).*DID NOT WARN",
}


class Check:
    """A plugin of pytest."""

    def __init__(self, names: list[str]) -> None:
        self.called: set[str] = set()
        self.refusal: BaseException | None = None
        self.counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        self.total: collections.Counter[str] = collections.Counter()
        self.reasons: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
        self.ours = {name: self._watched(name) for name in names}
        self.mention = re.compile(rf"\b({'|'.join(names)})\b")

    def _watched(self, name: str) -> Callable[..., Any]:
        function = getattr(ik.dsp, name)

        @functools.wraps(function)
        def watched(*arguments: Any, **keywords: Any) -> Any:
            self.called.add(name)
            try:
                return function(*arguments, **keywords)
            except (ik.InvalidArgument, ik.Unsupported, TypeError) as error:
                self.refusal = error
                raise

        return watched

    def install(self) -> None:
        """SciPy's own modules have imported what they need by now, so they stay a reference."""
        for name, ours in self.ours.items():
            home = scipy.fft if hasattr(scipy.fft, name) else scipy.signal
            if (capabilities := xp_capabilities_table.get(getattr(home, name))) is not None:
                xp_capabilities_table[ours] = capabilities
            setattr(home, name, ours)
        raises = pytest.raises
        pytest.raises = lambda *arguments, match=None, **keywords: raises(*arguments, **keywords)

    @functools.cache  # noqa: B019
    def _mentions_ours(self, owner: Any) -> bool:
        owners = owner.__mro__[:-1] if isinstance(owner, type) else [owner]
        return any(self.mention.search(inspect.getsource(each)) for each in owners)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._mentions_ours(item.cls or item.function)]
        # These tests take their functions from a private module.
        for module in {item.module for item in items if "_pocketfft" in item.module.__name__}:
            vars(module).update({name: ours for name, ours in self.ours.items() if name in vars(module)})

    def pytest_runtest_setup(self) -> None:
        self.called.clear()

    def _judged(self, test: str, error: BaseException) -> tuple[str, str]:
        message = " ".join(str(error).split())
        if error is self.refusal:
            return "refused", re.sub(r"-?\b\d[\d.]*", "N", message)[:120]
        for difference, pattern in DIFFERENCES.items():
            if re.search(pattern, f"{test}: {message}"):
                return "differs", difference
        return "wrong", f"{type(error).__name__}: {message[:160]}"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        outcome = "passed"
        try:
            yield
        except (pytest.skip.Exception, pytest.xfail.Exception):
            return
        except (Exception, pytest.fail.Exception) as error:
            # SciPy expects to fail some of its own tests.
            if not self.called or any(mark.args[:1] != (False,) for mark in item.iter_markers("xfail")):
                return
            test = item.nodeid.partition("::")[2]
            outcome, reason = self._judged(test, error)
            self.reasons[outcome, reason].append(test)
        self.total[outcome] += bool(self.called)
        for name in self.called:
            self.counts[name][outcome] += 1

    def report(self) -> None:
        for (outcome, reason), tests in sorted(self.reasons.items()):
            names = sorted({test.partition("[")[0] for test in tests})
            print(f"{outcome} {len(tests)}: {reason}\n    {', '.join(names[:5])}{', ...' * (len(names) > 5)}")
        print(f"\n{'SciPy ' + scipy.__version__:20}", *(f"{outcome:>8}" for outcome in OUTCOMES))
        for name, counts in [*sorted(self.counts.items()), ("all tests", self.total)]:
            print(f"{name:20}", *(f"{counts[outcome]:8}" for outcome in OUTCOMES), f"{share(counts):7.1%}")


def share(counts: collections.Counter[str]) -> float:
    return counts["passed"] / max(counts.total(), 1)


def main() -> int:
    namesakes = [
        name
        for name in ik.dsp.__all__
        if inspect.isfunction(getattr(ik.dsp, name)) and name in (*scipy.fft.__all__, *scipy.signal.__all__)
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FUNCTION", help="replace these alone")
    parser.add_argument("--slow", action="store_true", help="include the tests that SciPy marks as slow")
    parser.add_argument("-k", default="", help="pytest's filter of test names")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(namesakes):
        parser.error(f"SciPy and isokern do not both have {', '.join(sorted(unknown))}")
    check, root = Check(arguments.names or namesakes), Path(scipy.__file__).parent
    files = [
        str(path)
        for package in ("fft", "signal")
        for path in sorted((root / package).rglob("test_*.py"))
        # The first sends scipy.fft's calls to mocks, and the second forks.
        if path.name not in ("test_backend.py", "test_multithreading.py")
        and check.mention.search(path.read_text())
    ]
    if not files:
        parser.error("this SciPy has no tests; install it from PyPI")
    check.install()
    options = ["-p", "no:cacheprovider", "-qq", "--no-summary", "-c", os.devnull, "--rootdir", str(root)]
    chosen = ["-k", arguments.k, "-m", "" if arguments.slow else "not slow"]
    status = pytest.main([*options, *chosen, *files], [check])
    check.report()
    return int(status != 0 or check.total["wrong"] > 0 or share(check.total) < 0.9)


if __name__ == "__main__":
    sys.exit(main())
