"""The command that pip installs, which becomes the real mgpu-opt.

It lies outside the package, since importing that takes longer than a small kernel does.
"""

import os
import signal
import sys


def main() -> None:
    here = os.path.dirname(__file__)
    program = os.path.join(here, "mgpu_interpret", "_bin", "mgpu-opt")
    if os.path.exists(os.path.join(here, "Native.cpp")) and not os.path.exists(program):
        # This is a checkout, which ./dev has installed in place.
        program = os.path.join(os.path.dirname(here), "build", "bin", "mgpu-opt")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, ["mgpu-opt", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot run {program}: {error.strerror}")
