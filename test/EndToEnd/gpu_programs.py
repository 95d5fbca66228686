"""Runs host code that tests write in the upstream GPU dialects, and judges it."""

import numpy as np
from threads import Threads

ONE = np.zeros(1, np.int32)
SHARED = "#gpu.address_space<workgroup>"
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 8, 32))


def run(folder, host, x, y, symbols="", flags=()):
    """Runs `host` on %x and %y, whose types are !x and !y. The result is %y."""
    program = Threads(folder)
    program.aliases += [f"!x = {program.input(x, 'x').type}", f"!y = {program.output(y, 'y').type}"]
    program.module_attributes = "gpu.container_module"
    program.symbols.append(symbols)
    program.body += [CONSTANTS, host]
    return program.run(*flags)


def judge(folder, host, symbols="", flags=()):
    """Runs `host` on two matrices of 4x8 zeros, and gives what the verdict rests on."""
    matrix = np.zeros((4, 8), np.int32)
    done = run(folder, host, matrix, matrix, symbols, flags)
    assert done.report, done.stderr
    return done


def list_assumptions(done):
    return sorted({assumption["id"] for assumption in done.report["assumptions"]})


def assert_verified(done, *assumptions):
    assert done.report["verdict"] == "verified", done.stderr
    assert list_assumptions(done) == list(assumptions)


def assert_one_error(done, rule, words):
    assert [error["rule"] for error in done.errors] == [rule], done.stderr
    assert words in done.errors[0]["message"]


def pointer_to(name, memref_name, memref_type, space=1):
    """Defines %`name`, the pointer to the start of a memref."""
    return f"""
      %{name}_index = memref.extract_aligned_pointer_as_index {memref_name} : {memref_type} -> index
      %{name}_word = arith.index_cast %{name}_index : index to i64
      %{name} = llvm.inttoptr %{name}_word : i64 to !llvm.ptr<{space}>"""
