"""Writes kernels that run lane by lane, one instruction to a line.

A value's name gives its type: `%p...` is an i1, `%a...` an i64, and any other an i32.
A Python integer is a constant i32.
"""

import itertools

import numpy as np
from harness import interpret

ALL = 0xFFFFFFFF
NUMBERS = itertools.count()


def type_of(name):
    return {"p": "i1", "a": "i64"}.get(name[1], "i32")


def with_constants(line, operands):
    """Calls `line` with the names of `operands`, and puts their constants before it."""
    names, constants = [], []
    for operand in operands:
        names.append(operand if isinstance(operand, str) else f"%k{next(NUMBERS)}")
        if names[-1] is not operand:
            constants.append(f"{names[-1]} = arith.constant {operand} : i32\n")
    return "".join(constants) + line(*names)


def ptx(opcode, *inputs, to="", retried=False):
    def line(*names):
        results = to.split()
        return (
            f"{', '.join(results)}{' = ' if to else ''}"
            f'mgpu.ptx "{opcode}"({", ".join(names)}) {"retried" if retried else ""} : '
            f"({', '.join(map(type_of, names))}) -> ({', '.join(map(type_of, results))})"
        )

    return with_constants(line, inputs)


def let(name, op, left, right):
    """`op` is one of arith's, such as "addi" or "cmpi eq,"."""
    return with_constants(
        lambda a, b: f"{name} = arith.{op} {a}, {b} : {type_of(a)}", [left, right]
    )


def when(left, predicate, right, *lines, otherwise=()):
    flag = f"%p{next(NUMBERS)}"
    test = let(flag, f"cmpi {predicate},", left, right)
    return "\n".join([test, f"scf.if {flag} {{", *lines, "} else {", *otherwise, "}"])


def word(name, base, index):
    """The address of the word `index` from `base` on."""
    offset = f"%t{next(NUMBERS)}"
    lines = [let(offset, "muli", index, 4)]
    if type_of(base) == "i64":
        lines.append(f"%a{offset[1:]} = arith.extsi {offset} : i32 to i64")
        offset = f"%a{offset[1:]}"
    return "\n".join([*lines, let(name, "addi", base, offset)])


def spin(*lines):
    """Repeats `lines` for as long as they set %p_again."""
    return "\n".join(
        ["scf.while : () -> () {", *lines, "scf.condition(%p_again)", "} do { scf.yield }"]
    )


def run(folder, *lines, x=None, block=32, grid=1, cluster=1, flags=()):
    """Runs `lines` on the array `x`, which is the result too.

    They may use %tid, %bid, and the addresses %ax of `x`, %a_own of the thread's element of it,
    %smem of 4 KiB of shared memory, %own of the thread's word there, and %bar of an mbarrier.
    """
    block = block if isinstance(block, tuple) else (block, 1, 1)
    x = np.arange(np.prod(block) * grid) if x is None else np.asarray(x)
    x = x.astype(np.int32) if x.dtype.kind in "iu" else x.view(np.int32)
    sizes = {1, grid, cluster, 4096, *block}
    source = "\n".join([
        f'func.func @main(%x: memref<{x.size}xi32> {{mgpu.name = "x"}}) -> memref<{x.size}xi32> {{',
        *(f"%c{size} = arith.constant {size} : index" for size in sizes),
        f"%ax = mgpu.address_of %x : memref<{x.size}xi32>",
        f"mgpu.launch_lanes grid(%c{grid}, %c1, %c1) block({', '.join(f'%c{n}' for n in block)})",
        f"    cluster(%c{cluster}, %c1, %c1) smem(%c4096) {{",
        '%barriers = mgpu.smem.alloc "bar" : !mgpu.smem<2xi64>',
        "%a_bar = mgpu.address_of %barriers : !mgpu.smem<2xi64>",
        "%a_smem = mgpu.dynamic_smem",
        ptx("cvta.to.shared.u64", "%a_bar", to="%bar"),
        ptx("cvta.to.shared.u64", "%a_smem", to="%smem"),
        ptx("%tid.x", to="%tid"),
        ptx("%ctaid.x", to="%bid"),
        let("%first", "muli", "%bid", block[0]),
        let("%index", "addi", "%first", "%tid"),
        word("%a_own", "%ax", "%index"),
        word("%own", "%smem", "%tid"),
        *lines,
        f"}}\nreturn %x : memref<{x.size}xi32>\n}}\n",
    ])  # fmt: skip
    return interpret(folder, source, x, outputs=1, flags=flags)


def values(folder, *lines, verdict="verified", **options):
    done = run(folder, *lines, **options)
    [x] = done.clean_outputs()
    assert done.report["verdict"] == verdict, done.stderr
    return x.tolist()


def rules(folder, *lines, **options):
    done = run(folder, *lines, **options)
    assert done.report, done.stderr
    return [finding["rule"] for finding in done.report["findings"]]
