"""Runs the PTX files in ZLUDA's ptx/src/test/spirv_run for which its mod.rs gives values.

Each runs unedited, launched as ZLUDA's own harness launches it on an NVIDIA GPU. It passes if
its output has those values.
"""

import functools
import math
import re
import sys
import time
from pathlib import Path

import mgpu_interpret as mgpu
import numpy as np
from worker import serve

TYPES = {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for kind, widths in (("u", (8, 16, 32, 64)), ("i", (8, 16, 32, 64)), ("f", (16, 32, 64)))
    for bits in widths
}
CONSTANTS = {"NAN": math.nan, "INFINITY": math.inf, "NEG_INFINITY": -math.inf, "PI": math.pi}
SMEM_BYTES = 1024


def read_value(text):
    """Returns a value of Rust, and the name of its type if it says that."""
    if "/" in text:
        (dividend, name), (divisor, _) = map(read_value, text.split("/"))
        return dividend / divisor, name
    text = text.strip()
    if text.endswith(".to_bits()"):
        value, name = read_value(text.removesuffix(".to_bits()"))
        return int(np.array(value, TYPES[name]).view(f"u{TYPES[name].itemsize}")), f"u{name[1:]}"
    if "::" not in text:
        pattern = r"(-?0x[\da-fA-F]+|-?0b[01]+|-?[\d.]+)([uif]\d+)?"
        digits, name = re.fullmatch(pattern, text.replace("_", "")).groups()
        return (float(digits) if "." in digits else int(digits, 0)), name
    name, member, argument = re.search(r"([uif]\d+)::(?:consts::)?(\w+)\(?([^)]*)", text).groups()
    dtype = TYPES[name]
    if member == "from_bits":
        return np.array(read_value(argument)[0], f"u{dtype.itemsize}").view(dtype)[()], name
    if member.startswith("from_"):
        return read_value(argument)[0], name
    if member in CONSTANTS:
        return CONSTANTS[member], name
    return (np.iinfo(dtype).min if member == "MIN" else np.iinfo(dtype).max), name


def read_array(text):
    values, names = zip(
        *(read_value(item) for item in text.split(",") if item.strip()), strict=True
    )
    # These are the types that Rust infers.
    default = "f64" if any(isinstance(value, float) for value in values) else "i32"
    return np.array(values, TYPES[next(filter(None, names), default)])


def list_tests(root):
    source = re.sub(r"//.*", "", (root / "mod.rs").read_text())
    for kind, name, rest in re.findall(r"^test_ptx(\w*)!\(\s*(\w+)(.*?)\);", source, re.S | re.M):
        if arrays := re.findall(r"\[(.*?)\]", rest, re.S):
            yield name, 64 if kind == "_warp" else 1, list(map(read_array, arrays))


def check(root, name, threads, arrays):
    start = time.monotonic()
    *inputs, expected = arrays
    output = np.zeros_like(expected)
    path = root / f"{name}.ptx"
    # A driver takes as many of the two as the kernel has parameters.
    count = re.search(rf"\.entry\s+{name}\s*\((.*?)\)", path.read_text(), re.S)[1].count(".param")
    arguments = [inputs[0].copy() if inputs else output, output][:count]
    findings, problem = [], ""
    try:
        result = mgpu.run(
            path,
            *arguments,
            entry=name,
            block=threads,
            smem=SMEM_BYTES,
            on_error="warn",
        )
        findings = result.findings
        if not np.array_equal(output, expected):
            problem = f"it gives {output}, not {expected}"
    except (mgpu.KernelError, ValueError) as error:
        findings, problem = getattr(error, "findings", []), str(error)
    yield {
        "case": name,
        "problem": problem,
        "skipped": False,
        "findings": [
            {"rule": each.rule, "kind": each.kind, "severity": each.severity, "text": each.message}
            for each in findings
        ],
        "seconds": round(time.monotonic() - start, 2),
    }


if __name__ == "__main__":
    root = Path(sys.argv[1])
    serve({test[0]: functools.partial(check, root, *test) for test in list_tests(root)})
