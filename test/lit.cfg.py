# ruff: noqa: F821
# lit runs this file with `config` already defined.
import os
import sys
from pathlib import Path

import lit.formats

tests = Path(__file__).parent
build = Path(config.mgpu_build_dir)
llvm_tools = Path(config.llvm_tools_dir)

config.name = "mgpu"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")

# conda-forge keeps FileCheck and `not` in libexec.
tool_dirs = [config.mgpu_tools_dir, llvm_tools, llvm_tools.parent / "libexec" / "llvm"]
config.environment["PATH"] = os.pathsep.join([*map(str, tool_dirs), os.environ["PATH"]])
config.environment["MGPU_CACHE_DIR"] = str(build / "cache")

# Runs the file's first part, which must fail, and checks what its author is told.
config.substitutions.append(
    ("%explain", "sed '/^.. -----/,$d' %s | not mgpu-opt --interpret --sms=1 2>&1 | FileCheck %s")
)

# Runs each case of the file, which must give exactly the findings it expects.
config.substitutions.append(("%check", f'"{sys.executable}" "{tests / "cases.py"}" %s %t.cases'))
