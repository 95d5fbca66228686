"""The limits on nesting and on the stack: each gives a clear answer, and each can be raised."""

import os
import re

import pytest
from harness import CANNOT_RUN, INCOMPLETE, PASSED, mgpu_opt

DEEP = 30_000
TOO_DEEP = "nests deeper than the limit of 500 levels; raise it with MGPU_MAX_NESTING"


def main(body):
    return f"func.func @main() {{\n{body}\nreturn\n}}\n"


def regions(depth):
    inner = "scf.if %true {\n" * depth + 'mgpu.print "inside"\n' + "}\n" * depth
    return main(f"%true = arith.constant true\n{inner}")


def aliases(first, template, depth):
    chain = "".join(f"#a{n + 1} =\n{template.format(n)}\n" for n in range(depth))
    return f"#a0 = {first}\n{chain}"


def recursion(place):
    return f"""func.func private @descend(%n: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.cmpi ne, %n, %c0 : index
  scf.if %more {{
    %fewer = arith.subi %n, %c1 : index
    func.call @descend(%fewer) : (index) -> ()
    %positive = arith.cmpi sgt, %n, %c0 : index
    mgpu.assert %positive, "the call is not the last op"
  }}
  return
}}
func.func @main(%n: index) {{
  {place} {{
    func.call @descend(%n) : (index) -> ()
    {"scf.yield" if "scf" in place else ""}
  }}
  return
}}
"""


def interpret(folder, text, *flags):
    (folder / "p.mlir").write_text(text)
    return mgpu_opt(folder, "p.mlir", "--interpret", *flags)


NESTED = {
    "regions": regions(DEEP),
    "arrays": f"#a = {'[' * DEEP}{']' * DEEP}",
    "types": f"!t = {'tuple<' * DEEP}i1{'>' * DEEP}",
    "function types": f"!t = {'() -> (' * DEEP}i1{')' * DEEP}",
    "sums": f"#m = affine_map<(d) -> ({'d + ' * DEEP}d)>",
    "signs": f"#m = affine_map<(d) -> ({'- ' * DEEP}d)>",
    "quotients": f"#m = affine_map<(d) -> (d{' floordiv 3' * DEEP})>",
    "aliases": aliases("1", "[#a{}]", DEEP),
    "call sites": aliases("loc(unknown)", "loc(callsite(#a0 at #a{}))", DEEP),
}


@pytest.mark.parametrize("name", NESTED)
def test_deep_text_is_refused(tmp_path, name):
    done = interpret(tmp_path, NESTED[name])
    assert done.returncode == CANNOT_RUN
    assert done.stderr.startswith("error: p.mlir:")
    assert TOO_DEEP in done.stderr


def test_long_text_is_not_deep(tmp_path):
    many = 1000
    body = f"""// {"(" * many}
    mgpu.print "\\"{"[" * many}"
    %t = arith.constant dense<[{", ".join(["-1.0e-3"] * many)}]> : tensor<{many}xf32>"""
    sets = "".join(f"#s{n} = affine_set<(d) : (d - 1 >= 0, d <= 9)>\n" for n in range(many))
    done = interpret(tmp_path, sets + main(body))
    assert done.returncode == PASSED, done.stderr


def test_the_nesting_limit_can_be_raised_and_holds_for_bytecode(tmp_path, monkeypatch):
    monkeypatch.setenv("MGPU_MAX_NESTING", "700")
    done = interpret(tmp_path, regions(600))
    assert (done.returncode, done.stdout) == (PASSED, "inside\n")
    assert mgpu_opt(tmp_path, "p.mlir", "--emit-bytecode", "-o", "p.mlirbc").returncode == PASSED
    monkeypatch.delenv("MGPU_MAX_NESTING")
    assert TOO_DEEP in mgpu_opt(tmp_path, "p.mlirbc", "--interpret").stderr
    monkeypatch.setenv("MGPU_MAX_NESTING", "deep")
    assert "MGPU_MAX_NESTING takes 1 to" in interpret(tmp_path, main("")).stderr


@pytest.mark.parametrize("place", ["scf.execute_region", "mgpu.launch"])
def test_the_stack_can_be_raised(tmp_path, place):
    done = interpret(tmp_path, recursion(place), "--input=index=200000")
    assert done.returncode == INCOMPLETE
    assert "1 MiB of stack; raise it with --max-stack" in done.stderr
    done = interpret(tmp_path, recursion(place), "--input=index=200000", "--max-stack=64")
    assert done.returncode == PASSED, done.stderr


@pytest.mark.skipif("ASAN_OPTIONS" not in os.environ, reason="slow; ./dev sanitize runs it")
def test_the_stack_grows_for_a_large_frame(tmp_path):
    """Each access has its own array of indices in the frame."""
    ref = f"memref<{'1x' * 8}f32>"
    stores = f"memref.store %one, %x[{', '.join(['%c0'] * 8)}] : {ref}\n" * 2100
    text = f"""func.func @main(%x: {ref}) {{
      %c0 = arith.constant 0 : index
      %one = arith.constant 1.0 : f32
      func.call @main(%x) : ({ref}) -> ()
      {stores}
      return
    }}"""
    done = interpret(tmp_path, text, f"--input={'1x' * 8}f32=0")
    assert done.returncode == INCOMPLETE
    assert re.search(r"nested too deeply for [2-9] MiB of stack", done.stderr)


def test_a_huge_array_of_the_wrong_shape_is_never_filled(tmp_path):
    text = "func.func @main(%x: memref<4xf32>) { return }"
    done = interpret(tmp_path, text, f"--input={2**36}xf32=1")
    assert "but 'arg0' is memref<4xf32>" in done.stderr
    done = interpret(tmp_path, text.replace("<4x", "<?x"), f"--input={2**39}xf32=1")
    assert "not enough memory" in done.stderr
