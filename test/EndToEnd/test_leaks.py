"""10,000 launches leave a process as they found it, however they end."""

import ctypes
import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LAUNCHES = 10_000

# The argument picks how the launch ends.
PROGRAM = b"""func.func @main(%how: index) -> memref<2x64xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %out = memref.alloc() : memref<2x64xf32>
  mgpu.launch grid(%c2) {
    %block = mgpu.block_id x
    %tile = arith.constant dense<1.0> : tensor<1x64xf32>
    %never = mgpu.mbarrier.alloc "never" arrivals 1
    scf.index_switch %how
    case 1 {
      mgpu.store %tile to %out[%c0, %c0] : tensor<1x64xf32> to memref<2x64xf32>
      scf.yield
    }
    case 2 {
      mgpu.mbarrier.wait %never
      scf.yield
    }
    case 3 {
      %huge = mgpu.load %out : memref<2x64xf32> -> tensor<262144x262144xf32>
      scf.yield
    }
    default {
    }
    mgpu.store %tile to %out[%block, %c0] : tensor<1x64xf32> to memref<2x64xf32>
  }
  return %out : memref<2x64xf32>
}
"""
VERDICTS = ["verified", "failed", "failed", "incomplete"]


class MallocCounts(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (("fields", ctypes.c_size_t * 10),)


def count_resources():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocCounts
    counts = mallinfo().fields
    mapped, allocated = counts[4], counts[7]
    return {
        "bytes": mapped + allocated,
        "Python blocks": sys.getallocatedblocks(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
        "mappings": len(Path("/proc/self/maps").read_text().splitlines()),
    }


def measure_growth():
    import numpy as np
    from mgpu_interpret._program import Use, compile_program, execute

    program = compile_program(PROGRAM)

    def launch(times):
        for n in range(times):
            how = n // 2 % 4 if n % 16 < 8 else 0
            settings = ["host-threads=2", "max-memory=64", f"record={str(n % 32 % 3 == 0).lower()}"]
            done = execute(program, [(np.array(how, np.int64), Use.IN)], settings)
            assert done.report.verdict == VERDICTS[how]
        return count_resources()

    # The first launches fill the allocator's caches, and Python's.
    before = launch(500)
    after = launch(LAUNCHES)
    return {name: after[name] - before[name] for name in before}


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="it needs glibc 2.33")
def test_launches_leak_nothing():
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    growth = json.loads(done.stdout)
    assert (growth["descriptors"], growth["threads"]) == (0, 0)
    # One smallest allocation in every eighth launch would take 40,000 bytes.
    assert growth["bytes"] < 30_000
    assert growth["Python blocks"] < 100
    # The allocator may open another arena, and keep another thread's stack.
    assert growth["mappings"] <= 8


if __name__ == "__main__":
    print(json.dumps(measure_growth()))
