"""Loads a conda environment's copies of the libraries that the core shares with other packages.

A process gets one library of each name. The core would bring in the system's, and a package imported after it
that was built for the environment's, such as PyTorch or SciPy, would then miss symbols.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

CORE_LIBRARIES = ("libstdc++.so.6", "libhwy.so.1")
PLUGIN_LIBRARIES = ("libcrypto.so.3", "liblz4.so.1", "libpugixml.so.1", "libsndfile.so.1", "libzstd.so.1")


def _version(library: Path) -> list[int]:
    """That of the file behind the link, such as libstdc++.so.6.0.34."""
    return [int(part) for part in library.resolve().name.split(".") if part.isdigit()]


def _newer_libraries(names: tuple[str, ...]) -> Iterator[Path]:
    import ctypes

    system = [Path("/usr/lib"), Path("/usr/lib64"), Path(f"/usr/lib/{os.uname().machine}-linux-gnu")]
    for name in names:
        own = Path(sys.base_prefix, "lib", name)
        version = _version(own)
        # An older one may lack what the core was built for.
        if not own.exists() or any(version < _version(folder / name)[: len(version)] for folder in system):
            continue
        try:
            ctypes.CDLL(name, os.RTLD_NOLOAD)
        except OSError:
            yield own


def _prefer_own_libraries() -> None:
    import ctypes

    for library in _newer_libraries(CORE_LIBRARIES):
        ctypes.CDLL(str(library))
    from . import _core

    _core.prefer_libraries([str(library) for library in _newer_libraries(PLUGIN_LIBRARIES)])


if sys.platform == "linux" and Path(sys.base_prefix, "conda-meta").is_dir():
    _prefer_own_libraries()
