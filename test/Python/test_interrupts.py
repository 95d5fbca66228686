"""Progress, colour and Ctrl-C, in a Python whose standard error is a terminal."""

import os
import re
import sys
from pathlib import Path

import terminal

SCRIPT = """
import sys
import jax, mgpu_interpret, numpy as np, terminal
from jax import lax
from jax.experimental import pallas as pl
from kernels import X, handover, kernel
from mgpu_interpret._pallas import raising

jax.config.update("jax_num_cpu_devices", 2)

def body(x, steps, out):
    @pl.loop(0, steps[0])
    def _(step):
        out[...] = x[...]

def endless(name, function):
    function(1)
    try:
        print("starting", name, file=sys.stderr)
        function(terminal.MANY_STEPS * 100)
    except KeyboardInterrupt:
        print("stopped", name, file=sys.stderr)
    np.testing.assert_array_equal(function(1), X)

def run(steps):
    steps = np.int64(min(steps, terminal.MANY_STEPS))
    return mgpu_interpret.run(terminal.ENDLESS, X[:4], steps, host_threads=1) and X

copy = kernel(body)
jitted = jax.jit(copy)
scanned = jax.jit(lambda x, n: lax.fori_loop(0, n[0], lambda _, x: copy(x, n.clip(0, 1)), x))
mesh = jax.make_mesh((2,), ("x",), axis_types=(jax.sharding.AxisType.Auto,))
sharded = jax.jit(jax.shard_map(
    lambda x, n: lax.pmax(copy(x, n), "x"), mesh=mesh, in_specs=jax.P(), out_specs=jax.P(),
    check_vma=False,
))

endless("run", run)
raising._BRIEF_SECONDS = 0
with mgpu_interpret.interpret(max_steps=10**9, on_error="warn", report="report.json") as session:
    endless("eager", lambda steps: copy(X, np.int32([steps])))
    endless("loop", lambda steps: scanned(X, np.int32([steps])))
    endless("mesh", lambda steps: sharded(X, np.int32([steps])))
    print("verdict", session.verdict, file=sys.stderr)
    handover(True)(X)

def in_own_block(steps):
    with mgpu_interpret.interpret(max_steps=10**9):
        return jitted(X, np.int32([steps]))

# With JAX's fast dispatch, the interrupt is an error of XLA until it leaves the block.
raising._BRIEF_SECONDS = float("inf")
endless("fast", in_own_block)
"""


def test_ctrl_c_raises_and_the_process_goes_on(tmp_path):
    here = Path(__file__).parent
    paths = [here, here.parent, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    path = os.pathsep.join(os.path.abspath(each) for each in paths if each)
    with terminal.start(sys.executable, "-c", SCRIPT, cwd=tmp_path, PYTHONPATH=path) as child:
        for name in ("run", "eager", "loop", "mesh", "fast"):
            child.expect(f"starting {name}")
            child.let_work(0.1)
            if name == "run":
                child.let_time_pass(2)
                child.expect(terminal.PROGRESS)
            child.interrupt()
            child.expect(f"stopped {name}")
        assert child.finish() == 0, child.shown
    assert terminal.CLEAR_LINE + "stopped run" in child.shown
    assert "verdict incomplete" in child.shown
    assert re.search(r"\x1b\[1;31merror:\x1b\[0m data-race", child.shown)
    assert "; interrupted" in (tmp_path / "report.json").read_text()
