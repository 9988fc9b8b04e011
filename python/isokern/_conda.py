"""Loads a conda environment's copies of the libraries that the core shares with other packages.

A process gets one library of each name. The core would bring in the system's, and a package imported after it
that was built for the environment's, such as PyTorch or SciPy, would then miss symbols.
"""

import os
import sys
from pathlib import Path

SHARED_LIBRARIES = (
    "libstdc++.so.6",
    "libcrypto.so.3",
    "libhwy.so.1",
    "liblz4.so.1",
    "libpugixml.so.1",
    "libsndfile.so.1",
    "libzstd.so.1",
)


def _version(library: Path) -> list[int]:
    """That of the file behind the link, such as libstdc++.so.6.0.34."""
    return [int(part) for part in library.resolve().name.split(".") if part.isdigit()]


def _load_newer_libraries(environment: Path) -> None:
    import ctypes

    system = [Path("/usr/lib"), Path("/usr/lib64"), Path(f"/usr/lib/{os.uname().machine}-linux-gnu")]
    for name in SHARED_LIBRARIES:
        own = environment / "lib" / name
        version = _version(own)
        # An older one may lack what the core was built for.
        if not own.exists() or any(version < _version(folder / name)[: len(version)] for folder in system):
            continue
        try:
            ctypes.CDLL(name, os.RTLD_NOLOAD)
        except OSError:
            ctypes.CDLL(str(own))


if sys.platform == "linux" and Path(sys.base_prefix, "conda-meta").is_dir():
    _load_newer_libraries(Path(sys.base_prefix))
