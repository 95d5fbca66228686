"""What mgpu-opt does on a terminal: colour, progress and Ctrl-C."""

import os
import re
import signal

import numpy as np
import pytest
import terminal
from harness import FAILED, TOOL
from test_files import RACE

ENDLESS = [TOOL, "k.mlir", "--interpret", "--host-threads=1", "--input=4xf32=0"]
ENDLESS += [f"--input=index={terminal.MANY_STEPS}", "--output=out.npy", "--report=report.html"]


@pytest.mark.parametrize(
    ("on_terminal", "no_color", "is_coloured"),
    [(True, "", True), (True, "1", False), (False, "", False)],
)
def test_colour(tmp_path, on_terminal, no_color, is_coloured):
    (tmp_path / "k.mlir").write_text(RACE)
    command = [TOOL, "k.mlir", "--interpret", "--input=4xf32=0"]
    with terminal.start(*command, cwd=tmp_path, on_terminal=on_terminal, NO_COLOR=no_color) as tool:
        assert tool.finish() == FAILED
    assert "data-race [HB1]" in tool.shown
    assert ("\x1b[" in tool.shown) == is_coloured


@pytest.mark.parametrize("on_terminal", [True, False], ids=["terminal", "pipe"])
def test_a_long_run_shows_progress_and_stops_on_ctrl_c(tmp_path, on_terminal):
    (tmp_path / "k.mlir").write_text(terminal.ENDLESS)
    (tmp_path / "out.npy").write_text("from before")
    with terminal.start(*ENDLESS, cwd=tmp_path, on_terminal=on_terminal) as tool:
        tool.let_work(0.3)
        tool.let_time_pass(2)
        if on_terminal:
            tool.expect(terminal.PROGRESS * 2)
        else:
            tool.let_work(0.4)
        tool.interrupt()
        assert tool.finish() == -signal.SIGINT
    progress, _, rest = tool.shown.rpartition(terminal.CLEAR_LINE)
    assert re.fullmatch(r"(\rmgpu: [^\r\n]*)+" if on_terminal else "", progress)
    assert "mgpu: " not in rest
    assert "the run was interrupted" in rest
    assert "incomplete: " in rest.splitlines()[-1]
    assert {path.name for path in tmp_path.iterdir()} == {"k.mlir", "out.npy"}
    assert (tmp_path / "out.npy").read_text() == "from before"


def test_ctrl_c_before_the_run_leaves_no_file(tmp_path):
    (tmp_path / "k.mlir").write_text(RACE)
    os.mkfifo(tmp_path / "slow.npy")
    command = [TOOL, "k.mlir", "--interpret", "--input=slow.npy", "--output=out.npy"]
    with terminal.start(*command, cwd=tmp_path) as tool, open(tmp_path / "slow.npy", "wb"):
        assert list(tmp_path.glob(".mgpu-*"))
        tool.interrupt()
        assert tool.finish() == -signal.SIGINT
    assert {path.name for path in tmp_path.iterdir()} == {"k.mlir", "slow.npy"}


def test_a_job_that_ignores_ctrl_c_goes_on(tmp_path):
    (tmp_path / "k.mlir").write_text(RACE)
    np.save(tmp_path / "x.npy", np.zeros(4, np.float32))
    os.mkfifo(tmp_path / "slow.npy")
    command = [TOOL, "k.mlir", "--interpret", "--input=slow.npy", "--report=report.json"]
    with terminal.start(*command, cwd=tmp_path, sigint=signal.SIG_IGN) as tool:
        with open(tmp_path / "slow.npy", "wb") as pipe:
            tool.interrupt()
            pipe.write((tmp_path / "x.npy").read_bytes())
        assert tool.finish() == FAILED
    assert "HB1" in (tmp_path / "report.json").read_text()
