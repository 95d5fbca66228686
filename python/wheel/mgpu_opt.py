#!/usr/bin/env python3
"""Becomes the mgpu-opt in the package, whose place only Python knows.

An entry point would first import the package, and NumPy with it.
"""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("mgpu_interpret")
if package is None or package.origin is None:
    sys.exit(f"error: {sys.executable} cannot find the package mgpu_interpret")
program = os.path.join(os.path.dirname(package.origin), "_bin", "mgpu-opt")
# Python ignores these, and the program would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
try:
    os.execv(program, ["mgpu-opt", *sys.argv[1:]])
except OSError as error:
    sys.exit(f"error: cannot run {program}: {error.strerror}")
