"""The ``isokern`` command. Its C++ code is a module beside the core, and calls the library in that."""

import ctypes
import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    core = Path(_core.__file__).resolve()
    ctypes.CDLL(str(core), os.RTLD_GLOBAL)
    program = ctypes.CDLL(str(core.with_name("isokern-program.so")))
    # Python ignores it, and a command should end when its reader does.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = [b"isokern", *map(os.fsencode, sys.argv[1:])]
    sys.exit(program.main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))


if __name__ == "__main__":
    main()
