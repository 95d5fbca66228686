"""Stands in for the CUDA plugin's MOSAIC_GPU_DUMP_PTX, which some of JAX's tests read.

LLVM's own backend compiles the module that mgpu is about to run. An assertion on that text says
nothing about mgpu, but a test that fails on it never gets to check its values.
"""

import os
import re
import subprocess
from unittest import mock

from llvm_tools import find_tool
from mgpu_interpret._translate import modules

PASSES = [
    "--gpu-launch-sink-index-computations",
    "--gpu-kernel-outlining",
    "--arith-expand",
    "--convert-vector-to-llvm",
]


def compile_to_ptx(text, major, minor):
    target = f"cubin-format=isa cubin-chip=sm_{major}{minor}a cubin-features=+ptx88"
    command = [find_tool("mlir-opt"), "--allow-unregistered-dialect", *PASSES]
    command.append(f"--gpu-lower-to-nvvm-pipeline={target}")
    # mgpu's own checks are no part of the kernel.
    text = re.sub(r"^ *mgpu\.unsupported .*\n", "", text, flags=re.M)
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"LLVM cannot compile the kernel to PTX:\n{done.stderr[:1000]}")
    escaped = re.search(r'assembly = "(.*?)"', done.stdout)[1]
    return re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped)


def install(undo):
    translate = modules.for_lowered_launch

    def translate_and_dump(kernel, frame, devices):
        module = translate(kernel, frame, devices)
        if os.environ.get("MOSAIC_GPU_DUMP_PTX"):
            os.write(1, compile_to_ptx(module.text, *kernel.compute_capability).encode())
        return module

    undo.enter_context(mock.patch.object(modules, "for_lowered_launch", translate_and_dump))
