"""Runs the dot products that Khattak and Mikaitis recorded on GPUs through each MMA of mgpu.

It takes the folder `model_validation` of their repository, or a folder of files such as
`h100_fp16.npz`, with the f32 arrays `a`, `b`, `c` and `d`.
"""

import functools
import sys
from pathlib import Path

import numpy as np
from mma_kernels import INSTRUCTIONS, Product
from operands import DTYPES
from worker import serve

ARCHS = {"a100": "sm_80", "ada": "sm_89", "l40s": "sm_89", "h100": "sm_90a", "b200": "sm_100a"}


def name_type(name):
    return name.lower().replace("fp", "f")


def read_text(path, base):
    words = [[int(word, base) for word in line.split()] for line in path.read_text().splitlines()]
    return np.array(words, np.uint32).view(np.float32)


def read_recordings(folder):
    """Yields the GPU, the types of the factors and of the sums, and a, b, c and d."""
    for path in sorted(folder.glob("*_*.npz")):
        gpu, operand = path.stem.split("_")
        with np.load(path) as arrays:
            yield gpu, name_type(operand), "f32", [arrays[key] for key in "abcd"]
    for gpu in ARCHS:
        for path in sorted(folder.glob(f"{gpu}/*/d_*.txt", case_sensitive=False)):
            a, b, c = (next(path.parent.glob(f"{key}_*.txt")) for key in "abc")
            arrays = [
                read_text(a, 16),
                read_text(b, 16),
                *(read_text(p, 2)[:, 0] for p in (c, path)),
            ]
            yield gpu, name_type(path.parent.name), name_type(path.stem[-4:]), arrays


def find_recorded_family(gpu, operand, result):
    """On 8-bit floats the instructions differ, so a recording holds only for its own."""
    if operand not in ("e4m3", "e5m2"):
        return None
    return "wgmma" if (gpu, result) == ("h100", "f32") else "mma"


def compare(instruction, arch, operand, result, arrays):
    """The dot products are the diagonals of a batch of matrix products."""
    a, b, c, d = arrays
    factor, total = DTYPES[operand], DTYPES[result]
    batch, place = np.divmod(np.arange(len(d)), min(instruction.m, instruction.n))
    matrices = []
    for rows, values in ((instruction.m, a), (instruction.n, b)):
        matrices.append(np.zeros((batch[-1] + 1, rows, 32 // np.dtype(factor).itemsize), factor))
        matrices[-1][batch, place, : values.shape[1]] = values
    sums = np.zeros((batch[-1] + 1, instruction.m, instruction.n), total)
    sums[batch, place, place] = c
    product = Product(*matrices, sums, operand, result)
    actual, _ = instruction.run(product, arch=arch, numerics="exact")
    bits = actual[batch, place, place].astype(np.float32).view(np.uint32)
    same = int(np.count_nonzero(bits == d.view(np.uint32)))
    problem = "" if same == len(d) else f"only {same} of {len(d)} results have the GPU's bits"
    return {"case": instruction.name, "problem": problem, "skipped": False, "findings": []}


def check(gpu, operand, result, arrays):
    family = find_recorded_family(gpu, operand, result)
    if family == "wgmma":
        # These were made without the accumulator.
        arrays[2] = np.zeros_like(arrays[2])
    for instruction in INSTRUCTIONS:
        if instruction.takes(ARCHS[gpu], operand) and family in (None, instruction.family):
            yield compare(instruction, ARCHS[gpu], operand, result, arrays)


if __name__ == "__main__":
    methods = {
        f"{gpu} {operand} into {result}, {len(arrays[3])} dot products": functools.partial(
            check, gpu, operand, result, arrays
        )
        for gpu, operand, result, arrays in read_recordings(Path(sys.argv[1]))
    }
    if not methods:
        sys.exit(f"error: {sys.argv[1]} has no recordings of a GPU that mgpu simulates")
    serve(methods)
