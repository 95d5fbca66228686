"""A write that fails half way leaves every file as it was. A limit on file sizes fills the disk."""

import resource
import subprocess
import sys

import pytest
from harness import CANNOT_RUN, TOOL

PROGRAM = """func.func @main(%x: memref<4096xf32>) -> memref<4096xf32> {
  mgpu.launch { mgpu.print "running" }
  return %x : memref<4096xf32>
}
"""
RUN = [TOOL, "p.mlir", "--interpret", "--input=4096xf32=1"]
FROM_PYTHON = """import sys, pathlib, numpy, mgpu_interpret
mgpu_interpret.run(pathlib.Path("p.mlir"), numpy.ones(4096, "f4"), **{sys.argv[1]: "earlier"})
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "p.mlir").write_text(PROGRAM)
    for name in ("earlier", "earlier.html", "earlier.sarif"):
        (tmp_path / name).write_text("whole")
    monkeypatch.setenv("MGPU_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path


def run_with_room(folder, room, command):
    return subprocess.run(
        command,
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )


@pytest.mark.parametrize(
    ("command", "room"),
    [
        ([*RUN, "--output=earlier"], 50),
        ([*RUN, "--report=earlier"], 50),
        ([*RUN, "--report=earlier.sarif"], 50),
        ([*RUN, "--trace=earlier"], 50),
        # The first report fits.
        ([*RUN, "--report=earlier", "--report=earlier.html"], 900),
        ([TOOL, "p.mlir", "-o", "earlier"], 50),
    ],
    ids=["output", "report", "sarif", "trace", "second report", "ir"],
)
def test_the_tool(folder, command, room):
    before = contents(folder)
    done = run_with_room(folder, room, command)
    assert done.returncode == CANNOT_RUN, done.stderr
    assert f"cannot write '{command[-1].rpartition('=')[2]}': File too large" in done.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("option", ["report", "trace"])
def test_python(folder, option):
    before = contents(folder)
    done = run_with_room(folder, 50, [sys.executable, "-B", "-c", FROM_PYTHON, option])
    assert "File too large" in done.stderr
    assert contents(folder) == before


def test_a_full_standard_output(folder):
    with open("/dev/full", "w") as full:
        done = subprocess.run(RUN, cwd=folder, stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == CANNOT_RUN
    assert b"cannot write what the program prints: No space left" in done.stderr


def test_a_pass_that_fails_keeps_the_earlier_ir(folder):
    (folder / "p.mlir").write_text("func.func @main(")
    before = contents(folder)
    done = run_with_room(folder, 1 << 20, [TOOL, "p.mlir", "-o", "earlier"])
    assert done.returncode == CANNOT_RUN
    assert contents(folder) == before
