"""What mgpu-opt and `run` must not replace, and the older reports that they must not leave."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import terminal
from harness import CANNOT_RUN, FAILED, PASSED, TOOL, mgpu_opt
from mgpu_interpret import KernelError, run
from test_files import contents

X = np.arange(4, dtype=np.float32)
DOUBLE = """func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  mgpu.launch {
    %tile = mgpu.load %x : memref<4xf32> -> tensor<4xf32>
    %twice = arith.addf %tile, %tile : tensor<4xf32>
    mgpu.store %twice to %x : tensor<4xf32> to memref<4xf32>
  }
  return %x : memref<4xf32>
}
"""
RACY = DOUBLE.replace("launch", "launch warpgroups(2)")
STOPS = DOUBLE.replace("  return", '%no = arith.constant false\nmgpu.assert %no, "no"\nreturn')
UNWRITTEN = DOUBLE.replace("return %x", "%y = memref.alloc() : memref<4xf32>\nreturn %y")
RUN = ["k.mlir", "--interpret", "--input=x.npy", "--suppressions=known.txt"]
REPORTS = ["--report=r.json", "--report=r.sarif", "--report=r.html", "--trace=t.json"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.mlir").write_text(DOUBLE)
    (tmp_path / "known.txt").write_text("MB5=ignore\n")
    np.save(tmp_path / "x.npy", X)
    return tmp_path


def respell(folder, name, how):
    if how == "detour":
        return f"../{folder.name}/./{name}"
    (os.symlink if how == "symlink" else os.link)(folder / name, folder / "alias")
    return "alias"


def assert_refused(folder, cause, *arguments):
    before = contents(folder)
    done = mgpu_opt(folder, *arguments)
    assert done.returncode == CANNOT_RUN, done.stderr
    assert cause in done.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("how", ["detour", "symlink", "hard link"])
@pytest.mark.parametrize(
    ("option", "name", "role"),
    [
        ("output", "k.mlir", "the program"),
        ("report", "k.mlir", "the program"),
        ("trace", "known.txt", "a suppressions file"),
        ("report", "x.npy", "an input"),
    ],
)
def test_nothing_replaces_what_the_run_reads(folder, option, name, role, how):
    path = respell(folder, name, how)
    before = contents(folder)
    assert_refused(folder, f"it is {role}", *RUN, f"--{option}={path}")
    if option != "output":
        array = np.load("x.npy", mmap_mode="r")[:]
        with pytest.raises(ValueError, match=f"it is {role}|it holds code or data"):
            run(folder / "k.mlir", array, suppressions="known.txt", **{option: path})
        assert contents(folder) == before


def test_the_ir_does_not_replace_its_source(folder):
    assert_refused(folder, "it is the program", "k.mlir", "--cse", "-o", "./k.mlir")


def test_a_program_on_standard_input_is_not_replaced(folder):
    with open("k.mlir") as source:
        command = [TOOL, *RUN[1:], "--report=k.mlir"]
        done = subprocess.run(command, stdin=source, capture_output=True, text=True)
    assert "it is the program" in done.stderr
    assert (folder / "k.mlir").read_text() == DOUBLE


def test_the_running_script_is_not_replaced(folder):
    text = f"import mgpu_interpret\nmgpu_interpret.run({DOUBLE!r}, report='job')\n"
    (folder / "job").write_text(text)
    done = subprocess.run([sys.executable, "job"], capture_output=True, text=True)
    assert "it is the running script" in done.stderr
    assert (folder / "job").read_text() == text


def test_two_names_of_one_file_are_not_two_outputs(folder):
    (folder / "first").write_text("earlier")
    alias = respell(folder, "first", "hard link")
    assert_refused(folder, "two outputs", *RUN, "--output=first", f"--report={alias}")
    with pytest.raises(ValueError, match="two outputs"):
        run(DOUBLE, X.copy(), report=["first", alias])


@pytest.mark.parametrize("name", ["/dev/stdout", "log"])
def test_the_file_behind_standard_output_is_not_replaced(folder, name):
    script = f"import numpy, mgpu_interpret as m; m.run({DOUBLE!r}, numpy.ones(4, 'f4'), "
    (folder / "log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([TOOL, *RUN, f"--report={name}"], stdout=log, check=True)
        subprocess.run([sys.executable, "-c", f"{script}report={name!r})"], stdout=log, check=True)
    text = (folder / "log").read_text()
    assert text.startswith("earlier\n{")
    assert text.count('"verdict": "verified"') == 2


def test_real_results_replace_an_input(folder):
    assert mgpu_opt(folder, *RUN, "--output=x.npy").returncode == PASSED
    np.testing.assert_array_equal(np.load("x.npy"), 2 * X)


@pytest.mark.parametrize(
    ("text", "flags", "status", "cause"),
    [
        (DOUBLE, ["--sync-only"], CANNOT_RUN, "--sync-only computes no results"),
        (RACY, [], FAILED, "the run has failed"),
        (STOPS, [], FAILED, "stopped early"),
        (UNWRITTEN, [], CANNOT_RUN, "may hold unwritten memory"),
        (UNWRITTEN, ["--severity=MEM6=ignore"], CANNOT_RUN, "not checked for unwritten"),
        (UNWRITTEN, ["--checks=false"], CANNOT_RUN, "unwritten memory"),
    ],
    ids=["sync-only", "failed", "stopped", "unwritten", "ignored", "unchecked"],
)
def test_other_results_do_not(folder, text, flags, status, cause):
    (folder / "k.mlir").write_text(text)
    done = mgpu_opt(folder, *RUN, f"--output={respell(folder, 'x.npy', 'symlink')}", *flags)
    assert done.returncode == status, done.stderr
    assert cause in done.stderr
    np.testing.assert_array_equal(np.load("x.npy"), X)


def test_a_sync_only_run_keeps_earlier_results(folder):
    mgpu_opt(folder, *RUN, "--output=y.npy")
    done = mgpu_opt(folder, *RUN, "--output=y.npy", "--sync-only")
    assert done.returncode == PASSED
    assert "'y.npy' is left as it was" in done.stderr
    np.testing.assert_array_equal(np.load("y.npy"), 2 * X)


@pytest.mark.parametrize("needed", ["", 'mgpu.print "{}", %twice : tensor<4xf32>\n'])
def test_a_sync_only_run_changes_no_array(folder, needed):
    text = DOUBLE.replace("    mgpu.store", f"{needed}mgpu.store")
    mapped, strided = np.load("x.npy", mmap_mode="r+"), X.repeat(2)[::2]
    for array in (mapped, strided):
        assert run(text, array, sync_only=True).verdict == "verified"
    np.testing.assert_array_equal([np.load("x.npy"), strided], [X, X])


def test_arguments_still_overlap_in_a_sync_only_run(capsys):
    text = """func.func @main(%a: memref<2xi32>, %b: memref<2xi32>) {
      mgpu.launch {
        %sevens = arith.constant dense<7> : tensor<2xi32>
        mgpu.store %sevens to %a : tensor<2xi32> to memref<2xi32>
      }
      mgpu.launch {
        %tile = mgpu.load %b : memref<2xi32> -> tensor<2xi32>
        mgpu.print "{}", %tile : tensor<2xi32>
      }
      return
    }"""
    whole = np.array([1, 2, 3], np.int32)
    run(text, whole[:2], whole[1:], sync_only=True)
    assert capsys.readouterr().out == "[7, 3]\n"
    assert whole.tolist() == [1, 2, 3]


@pytest.mark.parametrize("text", [RACY, STOPS], ids=["failed", "stopped"])
def test_a_run_that_raises_changes_no_array(folder, text):
    mapped, strided = np.load("x.npy", mmap_mode="r+"), X.repeat(2)[::2]
    for array in (mapped, strided):
        with pytest.raises(KernelError):
            run(text, array)
    np.testing.assert_array_equal([np.load("x.npy"), strided], [X, X])


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.mlir", *RUN[1:]],
        ["known.txt", *RUN[1:3]],
        [*RUN, "--no-such-flag"],
        [*RUN, "--host-threads=0"],
        [*RUN[:2], "--input=missing.npy"],
        [*RUN, "--output=k.mlir"],
    ],
    ids=["no program", "syntax", "unknown flag", "bad flag", "bad input", "bad output"],
)
def test_a_run_that_cannot_start_leaves_no_older_report(folder, arguments):
    before = contents(folder)
    assert mgpu_opt(folder, *RUN, *REPORTS).returncode == PASSED
    assert mgpu_opt(folder, *arguments, *REPORTS).returncode == CANNOT_RUN
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("text", "options"),
    [("func.func @main(", {}), (DOUBLE, {"on_error": "no"}), (DOUBLE.replace("f32", "f16"), {})],
    ids=["syntax", "bad option", "bad input"],
)
def test_neither_does_python(folder, text, options):
    (folder / "notes.json").write_text('{"verdict": "guilty"}')
    before = contents(folder)
    reports = ["r.json", "r.sarif", "r.html"]
    run(DOUBLE, X.copy(), report=reports, trace="t.json")
    with pytest.raises(ValueError):
        run(text, X.copy(), report=[*reports, "notes.json"], trace="t.json", **options)
    assert contents(folder) == before


def test_neither_does_pytest(folder):
    run(DOUBLE, X.copy(), report="r.json")
    command = [sys.executable, "-m", "pytest", "--mgpu", "--mgpu-report=r.json", "--no-such-flag"]
    assert subprocess.run(command, capture_output=True).returncode == pytest.ExitCode.USAGE_ERROR
    assert not (folder / "r.json").exists()


def test_neither_does_an_interrupt(folder):
    mgpu_opt(folder, *RUN, "--report=r.json")
    os.mkfifo("slow.npy")
    command = [TOOL, *RUN[:2], "--input=slow.npy", "--report=r.json"]
    with terminal.start(*command, cwd=folder) as tool, open("slow.npy", "wb"):
        tool.interrupt()
        assert tool.finish() == -signal.SIGINT
    assert not (folder / "r.json").exists()


def test_a_new_report_keeps_the_link_and_the_mode_of_the_old(folder):
    (folder / "link.json").symlink_to("r.json")
    mgpu_opt(folder, *RUN, "--report=link.json")
    (folder / "r.json").chmod(0o600)
    mgpu_opt(folder, *RUN, "--report=link.json")
    run(RACY, X.copy(), report="link.json", on_error="warn")
    assert (folder / "link.json").is_symlink()
    assert (folder / "r.json").stat().st_mode & 0o777 == 0o600
    assert json.loads((folder / "r.json").read_text())["verdict"] == "failed"
