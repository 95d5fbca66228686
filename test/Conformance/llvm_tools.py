"""Finds the programs of the LLVM that mgpu was built with."""

import functools
import re
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


@functools.cache
def find_tool(name):
    folder = re.search(r"^LLVM_DIR:\w+=(.+)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
    prefix = Path(folder).resolve().parents[2]
    return next(path for part in ("bin", "libexec/llvm") for path in prefix.glob(f"{part}/{name}"))
