"""The files that the tool reads and writes, its report and its exit statuses."""

import io
import json
import os

import numpy as np
import pytest
from cases import read_programs
from harness import (
    CANNOT_RUN,
    DTYPES,
    FAILED,
    INCOMPLETE,
    MATMUL,
    PASSED,
    ROOT,
    bits_of,
    load,
    mgpu_opt,
    random_array,
    shaped,
)

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)

RACE = """func.func @main(%x: memref<4xf32> {mgpu.name = "NAME"}) -> memref<4xf32> {
  %blocks = arith.constant 3 : index
  mgpu.launch grid(%blocks) {
    %tile = arith.constant dense<1.0> : tensor<4xf32>
    mgpu.store %tile to %x : tensor<4xf32> to memref<4xf32>
  }
  return %x : memref<4xf32>
}
"""
UNWRITTEN = """func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  mgpu.launch {
    %s = mgpu.smem.alloc "s" : !mgpu.smem<4xf32>
    %tile = mgpu.load %s : !mgpu.smem<4xf32> -> tensor<4xf32>
    mgpu.store %tile to %x : tensor<4xf32> to memref<4xf32>
  }
  return %x : memref<4xf32>
}
"""
UNMODELLED = """func.func private @elsewhere()
func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  call @elsewhere() : () -> ()
  return %x : memref<4xf32>
}
"""
LONG = """func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  %c1 = arith.constant 1 : index
  %end = arith.constant 100000 : index
  mgpu.launch {
    scf.for %i = %c1 to %end step %c1 {
      mgpu.barrier.sync
    }
  }
  return %x : memref<4xf32>
}
"""
# It relies on the assumption cluster-scope.
ASSUMING = read_programs(ROOT / "test/Rules/MB11.mlir")[0]


def identity(*types):
    """A program that returns its arguments, whose types are given as "2x3xf32"."""
    memrefs = ", ".join(f"memref<{each}>" for each in types)
    parameters = ", ".join(f"%x{n}: memref<{each}>" for n, each in enumerate(types))
    names = ", ".join(f"%x{n}" for n in range(len(types)))
    return f"func.func @main({parameters}) -> ({memrefs}) {{\n  return {names} : {memrefs}\n}}\n"


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(array):
    stream = io.BytesIO()
    np.savez(stream, array)
    return stream.getvalue()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(bits_of(actual), bits_of(expected), strict=True)


@pytest.fixture
def folder(tmp_path):
    """Holds a program, its input, and the files of an earlier run."""
    (tmp_path / "p.mlir").write_text(identity("2x?xf32"))
    (tmp_path / "in.npy").write_bytes(npy(MATRIX))
    (tmp_path / "out.npy").write_text("earlier output")
    (tmp_path / "r.json").write_text("earlier report")
    return tmp_path


def invoke(folder, *flags, source="p.mlir", inputs=("in.npy",), output="out.npy", report="r.json"):
    files = [*(f"--input={name}" for name in inputs), f"--output={output}", f"--report={report}"]
    return mgpu_opt(folder, source, "--interpret", *files, *flags)


def assert_refused(folder, cause, *flags, **files):
    before = contents(folder)
    done = invoke(folder, *flags, **files)
    assert done.returncode == CANNOT_RUN, done.stderr
    assert cause in done.stderr
    assert contents(folder) == before


def assert_copied(folder, *flags, **files):
    done = invoke(folder, *flags, **files)
    assert done.returncode == PASSED, done.stderr
    assert_same(np.load(folder / files.get("output", "out.npy")), MATRIX)
    assert json.loads((folder / files.get("report", "r.json")).read_bytes())["findings"] == []


@pytest.mark.parametrize("shape", [(3, 4, 5), (7,), (), (0,), (2, 0, 3)], ids=str)
def test_every_dtype_order_and_version(run, rng, tmp_path, shape):
    forms = [("C", "<", (1, 0)), ("F", "<", (2, 0)), ("C", ">", (3, 0)), ("F", ">", (1, 0))]
    names, types, arrays = [], [], []
    for element, dtype in DTYPES.items():
        for order, byte_order, version in forms:
            array = random_array(rng, shape, element)
            is_native = dtype.type.__module__ == "numpy"
            stored = array.astype(dtype.newbyteorder(byte_order) if is_native else dtype, order)
            names.append(f"{len(names)}.npy")
            (tmp_path / names[-1]).write_bytes(npy(stored, version))
            types.append(shaped(shape, element))
            arrays.append(array)
    result = run(identity(*types), *names, outputs=len(names))
    outputs = result.clean_outputs(*(array.dtype for array in arrays))
    for actual, expected in zip(outputs, arrays, strict=True):
        assert_same(actual, expected)


def test_an_output_can_be_the_next_input(run, rng, tmp_path):
    arrays = [random_array(rng, (3, 5), element) for element in DTYPES]
    text = identity(*(f"?x?x{element}" for element in DTYPES))
    first = run(text, *arrays, outputs=len(arrays))
    moved = [path.rename(tmp_path / f"again-{path.name}").name for path in first.paths]
    outputs = run(text, *moved, outputs=len(arrays)).clean_outputs(*DTYPES.values())
    for actual, expected in zip(outputs, arrays, strict=True):
        assert_same(actual, expected)


def test_scalar_arguments(run, rng):
    elements = [element for element in DTYPES if not element.startswith("u")]
    values = [random_array(rng, (), element) for element in elements]
    memrefs = ", ".join(f"memref<{element}>" for element in elements)
    lines = [f"func.func @main({', '.join(f'%{e}: {e}' for e in elements)}) -> ({memrefs}) {{"]
    for e in elements:
        lines.append(f"%out_{e} = memref.alloc() : memref<{e}>")
        lines.append(f"mgpu.launch {{ mgpu.store %{e} to %out_{e} : {e} to memref<{e}> }}")
    lines.append(f"return {', '.join(f'%out_{e}' for e in elements)} : {memrefs} }}")
    specs = [f"{e}={str(value.item()).lower()}" for e, value in zip(elements, values, strict=True)]
    for inputs in (values, specs):
        result = run("\n".join(lines), *inputs, outputs=len(values))
        outputs = result.clean_outputs(*(value.dtype for value in values))
        for actual, expected in zip(outputs, values, strict=True):
            assert_same(actual, expected)


def test_input_specs(run):
    specs = {
        "2x2xf32=1,-2.5, 1e-3 ,+4": [[1, -2.5], [1e-3, 4]],
        "4xf16=inf,-inf,-0.0,6e-8": [np.inf, -np.inf, -0.0, 6e-8],
        "2x3xbf16=0.1": np.full((2, 3), 0.1),
        "2xf8E4M3FN=448,-0.3": [448, -0.3],
        "3xf4E2M1FN=6,-0.5,1.3": [6, -0.5, 1.5],
        "2xf6E2M3FN=7.5,-0.125": [7.5, -0.125],
        "2xf6E3M2FN=28,-0.0625": [28, -0.0625],
        "3xf8E8M0FNU=1,0.25,1000": [1, 0.25, 1024],
        "3xi1=true,0,1": [True, False, True],
        "2xi4=-8,7": [-8, 7],
        "2xi64=-9223372036854775808,9223372036854775807": [-(2**63), 2**63 - 1],
        "ui64=18446744073709551615": 2**64 - 1,
        "0x4xi8=3": np.zeros((0, 4)),
    }
    types = [spec.split("=")[0] for spec in specs]
    dtypes = [DTYPES[each.split("x")[-1]] for each in types]
    outputs = run(identity(*types), *specs, outputs=len(specs)).clean_outputs(*dtypes)
    for actual, values, dtype in zip(outputs, specs.values(), dtypes, strict=True):
        assert_same(actual, np.array(values, dtype))


def test_random_inputs_repeat_between_runs_but_not_between_arguments(run):
    types = ["4096xf32", "4096xf32", "4096xi8", "4096xui8"]
    first, second = (
        run(identity(*types), *(f"{each}=random" for each in types), outputs=4).clean_outputs()
        for _ in range(2)
    )
    for actual, expected in zip(first, second, strict=True):
        assert_same(actual, expected)
    a, b, signed, unsigned = first
    assert -1 <= a.min() < -0.99
    assert 0.99 < a.max() <= 1
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.1
    assert (set(signed), set(unsigned)) == (set(range(-4, 4)), set(range(8)))


BAD_FILES = {
    "shape": (npy(MATRIX.T.copy()), "3x2xf32"),
    "rank": (npy(MATRIX.ravel()), "6xf32"),
    "float64": (npy(MATRIX.astype(np.float64)), "float64"),
    "int32": (npy(MATRIX.astype(np.int32)), "int32"),
    "complex": (npy(MATRIX.astype(np.complex64)), "c8"),
    "objects": (npy(MATRIX.astype(object)), "dtype"),
    "records": (npy(np.zeros((2, 3), [("x", "f4")])), "plain array"),
    "cut in the data": (npy(MATRIX)[:-1], "truncated"),
    "cut in the header": (npy(MATRIX)[:40], "truncated"),
    "cut after the magic": (npy(MATRIX)[:6], "truncated"),
    "two arrays": (npy(MATRIX) * 2, "goes on after"),
    "empty": (b"", "empty"),
    "text": (b"0,1,2\n3,4,5\n", "not a .npy file"),
    "archive": (npz(MATRIX), ".npz"),
    "version 9": (npy(MATRIX).replace(b"NUMPY\1", b"NUMPY\x09"), "version 9"),
    "junk header": (npy(MATRIX).replace(b"'shape'", b"\xff\0((((("), "header"),
    "negative size": (npy(MATRIX).replace(b"(2, 3)", b"(2,-3)"), "shape"),
    "huge size": (npy(MATRIX).replace(b"3), }" + b" " * 17, b"9" * 18 + b"), }"), "9" * 18),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_input_files(folder, name):
    data, cause = BAD_FILES[name]
    (folder / "bad.npy").write_bytes(data)
    assert_refused(folder, cause, inputs=["bad.npy"])


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (["missing.npy"], "missing.npy: No such file"),
        (["."], "directory"),
        ([], "takes 1 argument"),
        (["in.npy", "in.npy"], "given 2 times"),
        (["3x2xf32=0"], "3x2xf32"),
        (["2x3xf16=0"], "2x3xf16"),
        (["2x3xfloat=0"], "'float' is not an element type"),
        (["2x3xf32=1,2"], "found 2"),
        (["2x3xf32=rand"], "'rand'"),
        (["2x3xf32="], "''"),
        (["2x3xf32=1e39"], "'1e39'"),
        (["2x3xi8=128"], "'128'"),
        (["2,3xf32=0"], "sizes"),
    ],
    ids=str,
)
def test_bad_inputs(folder, inputs, cause):
    assert_refused(folder, cause, inputs=inputs)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--output=second.npy", "returns 1 result"),
        ("--entry=other", "no function 'other'"),
        ("--host-threads=0", "--host-threads"),
        ("--severity=races=error", "'races'"),
        ("--severity=data-race=off", "=ignore"),
        ("--arch=sm_75", "sm_75"),
        ("--split-input-file", "--split-input-file"),
    ],
)
def test_bad_flags(folder, flag, cause):
    assert_refused(folder, cause, flag)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "no public function"),
        (b"func.func @main(", "p.mlir:1:"),
        (identity("2x?xf32").replace("return %x0 :", "return //").encode(), "p.mlir:2:"),
        (npy(MATRIX), "p.mlir:1:"),
    ],
    ids=["empty", "syntax", "verifier", "binary"],
)
def test_bad_programs(folder, text, cause):
    (folder / "p.mlir").write_bytes(text)
    assert_refused(folder, cause)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"source": "missing.mlir"}, "missing.mlir"),
        ({"output": "missing/out.npy"}, "cannot write 'missing/out.npy'"),
        ({"report": "missing/r.json"}, "cannot write 'missing/r.json'"),
        ({"report": "in.npy/r.json"}, "cannot write 'in.npy/r.json'"),
        ({"output": "."}, "directory"),
        ({"output": ""}, "empty"),
        ({"report": "./out.npy"}, "two outputs"),
        ({"report": "x" * 300}, "cannot write"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_paths(folder, files, cause):
    assert_refused(folder, cause, **files)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write any file")
def test_read_only_output(folder):
    (folder / "out.npy").chmod(0o444)
    assert_refused(folder, "read-only")


def test_a_good_run_replaces_its_files_and_keeps_their_mode(folder):
    (folder / "out.npy").chmod(0o640)
    names = set(contents(folder))
    assert_copied(folder)
    assert set(contents(folder)) == names
    assert (folder / "out.npy").stat().st_mode & 0o777 == 0o640


def test_output_over_the_input(folder):
    assert_copied(folder, output="in.npy")


@pytest.mark.parametrize("exists", [True, False], ids=["existing", "dangling"])
def test_output_through_a_symlink(folder, exists):
    target = folder / "elsewhere/target.npy"
    target.parent.mkdir()
    if exists:
        target.write_text("earlier")
    (folder / "link.npy").symlink_to("elsewhere/target.npy")
    assert_copied(folder, output="link.npy")
    assert (folder / "link.npy").is_symlink()
    assert_same(load(target), MATRIX)


@pytest.mark.parametrize("name", ["two words", "données 数据", "100% %%%s", "a,b", "k=1", "{0}"])
def test_odd_paths(folder, name):
    (folder / name).mkdir()
    source = (folder / "p.mlir").rename(folder / name / f"{name}.mlir")
    (folder / "in.npy").rename(folder / f"{name}.npy")
    output, report = f"{name}/{name}.npy", f"{name}/{name}.json"
    assert_copied(folder, source=source, inputs=[f"{name}.npy"], output=output, report=report)
    assert set(contents(folder / name)) == {source, folder / output, folder / report}


def test_report_on_standard_output(folder):
    done = invoke(folder, report="-")
    assert done.returncode == PASSED, done.stderr
    assert json.loads(done.stdout)["findings"] == []


@pytest.mark.parametrize(
    ("text", "flags", "status", "verdict", "findings"),
    [
        (identity("4xf32"), [], PASSED, "passed", []),
        (
            UNWRITTEN,
            ["--severity=HB6=warning"],
            PASSED,
            "passed",
            [("uninitialized-read", "warning")],
        ),
        (UNWRITTEN, [], FAILED, "failed", [("uninitialized-read", "error")]),
        (RACE, [], FAILED, "failed", [("data-race", "error")]),
        (RACE, ["--severity=data-race=warning"], PASSED, "passed", [("data-race", "warning")]),
        (RACE, ["--severity=data-race=ignore"], PASSED, "passed", []),
        (UNMODELLED, [], INCOMPLETE, "incomplete", [("unsupported", "warning")]),
        (LONG, ["--max-steps=1000"], INCOMPLETE, "incomplete", [("resource-limit", "warning")]),
    ],
    ids=["no-kernel", "warning", "unwritten", "error", "demoted", "ignored", "unmodelled", "long"],
)
def test_verdicts(run, text, flags, status, verdict, findings):
    result = run(text, "4xf32=0", outputs=1, flags=flags)
    assert result.status == status, result.stderr
    assert result.report["verdict"] == verdict
    assert [(each["kind"], each["severity"]) for each in result.report["findings"]] == findings
    assert result.report["summary"].startswith(verdict)
    assert result.stderr.splitlines()[-1] == result.report["summary"]


@pytest.mark.parametrize(("fill", "value"), [("nan", np.nan), ("zero", 0)])
def test_a_run_with_warnings_writes_its_output(run, fill, value):
    result = run(
        UNWRITTEN, "4xf32=1", outputs=1, flags=[f"--fill={fill}", "--severity=HB6=warning"]
    )
    np.testing.assert_array_equal(load(result.paths[0]), np.full(4, value))


@pytest.mark.parametrize(
    ("escaped", "name"),
    [("x", "x"), (r"a\22b\\c\0Ad\09é{0}%s", 'a"b\\c\nd\té{0}%s'), (r"bad\FF", "bad\ufffd")],
    ids=["plain", "escapes", "not-utf-8"],
)
def test_report_fields(run, tmp_path, escaped, name):
    source = tmp_path / 'ra"ce é.mlir'
    source.write_text(RACE.replace("NAME", escaped), encoding="utf-8")
    report = run(source, "4xf32=0").report
    assert set(report) == {
        "version",
        "verdict",
        "summary",
        "stopped",
        "schedules",
        "replay",
        "unverified",
        "assumptions",
        "findings",
        "archs",
    }
    assert report["stopped"] is False
    assert report["version"] == 1
    (finding,) = report["findings"]
    assert set(finding) - {"explanation"} == {
        "kind",
        "severity",
        "rule",
        "message",
        "fix",
        "count",
        "locations",
        "check",
        "subjects",
        "accesses",
    }
    assert (finding["kind"], finding["severity"], finding["rule"]) == ("data-race", "error", "HB1")
    assert f"'{name}'" in finding["message"]
    assert finding["count"] >= 2
    access, earlier = finding["locations"][:2]
    assert access == {"file": str(source), "line": 5, "column": 5, "message": finding["message"]}
    assert (earlier["file"], earlier["line"]) == (str(source), 5)


def test_report_without_source_positions(run):
    text = RACE.replace("to memref<4xf32>", "to memref<4xf32> loc(unknown)")
    location = run(text, "4xf32=0").errors[0]["locations"][0]
    assert (location["file"], location["line"], location["column"]) == (None, None, None)


@pytest.mark.parametrize(
    ("prefix", "newline"), [("", "\r\n"), ("\ufeff", "\n"), ("\ufeff", "\r\n")], ids=ascii
)
def test_programs_saved_on_windows(run, tmp_path, prefix, newline):
    source = tmp_path / "windows.mlir"
    source.write_bytes((prefix + "// é\n" + RACE).replace("\n", newline).encode())
    location = run(source, "4xf32=0").errors[0]["locations"][0]
    assert (location["line"], location["column"]) == (6, 5)
    printed = mgpu_opt(tmp_path, source)
    assert printed.returncode == PASSED, printed.stderr
    assert "mgpu.store" in printed.stdout


@pytest.mark.parametrize(
    "flags",
    [["--emit-bytecode"], ["--mlir-print-op-generic"], ["--canonicalize", "--cse"]],
    ids=str,
)
def test_programs_that_the_tool_wrote(run, rng, tmp_path, flags):
    written = mgpu_opt(tmp_path, MATMUL, *flags, "-o", "written")
    assert written.returncode == PASSED, written.stderr
    a, b = rng.integers(-4, 5, (2, 72, 72)).astype(np.float16)
    (c,) = run(tmp_path / "written", a, b, outputs=1).clean_outputs()
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))
