"""What a verdict takes on trust, wherever Python shows a verdict."""

import json

import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import PAIR, ROOT, X, assert_same, kernel, python, run_failing
from mgpu_interpret import interpret
from mgpu_interpret._report import Report
from schemas import load_report

SCOPE = "cluster-scope"


def across_blocks():
    """Mosaic GPU gives a cluster barrier the scope of a block."""

    def body(x, out, ready):
        @pl.when(lax.axis_index("pair") == 0)
        def _():
            out[...] = x[...]

        plgpu.barrier_arrive(ready)
        plgpu.barrier_wait(ready)

        @pl.when(lax.axis_index("pair") == 1)
        def _():
            out[...] += 1

    return kernel(body, X, [plgpu.ClusterBarrier(collective_axes=("pair",))], **PAIR)


def _ids(holder):
    return {each.id for each in holder.assumptions}


def test_tensor_maps_are_no_memory_of_the_host():
    def body(x, out, tile, landed):
        plgpu.copy_gmem_to_smem(x, tile, landed)
        plgpu.barrier_wait(landed)
        plgpu.copy_smem_to_gmem(tile, out)
        plgpu.wait_smem_to_gmem(0)

    x = np.ones((8, 128), np.float16)
    transforms = (plgpu.TilingTransform((8, 64)), plgpu.SwizzleTransform(128))
    scratch = [plgpu.SMEM(x.shape, x.dtype, transforms=transforms), plgpu.Barrier()]
    with interpret() as session:
        assert_same(kernel(body, x, scratch)(x), x)
    assert session.verdict == "verified"
    assert _ids(session) - {"elect-lowest-lane"} == {"shared-layout"}


def test_a_session_and_its_report_list_each_assumption_once(tmp_path, capsys):
    function = across_blocks()
    with interpret(report=tmp_path / "r.json") as session:
        assert_same(function(X), X + 1)
        first = session.assumptions
        function(X)
    assert (session.verdict, session.findings, session.assumptions) == ("verified", [], first)
    assert {each.file for each in first if each.id == SCOPE} == {__file__}
    assert capsys.readouterr().err == ""
    report = load_report(tmp_path / "r.json")
    assert report["assumptions"] == [vars(each) for each in first]
    listed = report["summary"].partition("; assumes ")[2].partition(" (GPU: ")[0]
    assert set(listed.split(", ")) == _ids(session)


@pytest.mark.parametrize("options", [{"strict": True}, {"severity": {SCOPE: "error"}}])
def test_an_assumption_can_be_made_an_error(options):
    findings = run_failing(across_blocks(), X, **options)
    assert ("MB11", "error") in {(each.rule, each.severity) for each in findings}


def test_run_and_sweep_list_them(one_core):
    text = mgpu_interpret.lower(across_blocks(), X)
    assert SCOPE in _ids(mgpu_interpret.run(text, X))
    swept = mgpu_interpret.sweep(lambda _: (across_blocks(), X), [0])
    assert SCOPE in _ids(swept[0]) & _ids(swept)
    assert SCOPE in str(swept).splitlines()[-1].partition("1 verified; assumes ")[2]


def test_a_report_without_the_field_loads():
    fields = json.loads(Report("verified", "verified", (), True).to_json())
    del fields["assumptions"]
    assert Report.parse(json.dumps(fields)).assumptions == ()


@pytest.mark.parametrize("is_strict", [False, True])
def test_pytest(is_strict, tmp_path):
    (tmp_path / "test_pair.py").write_text(
        "from test_session_assumptions import X, across_blocks\ndef test(): across_blocks()(X)"
    )
    flags = ["--mgpu-strict"] if is_strict else ["-n1"]
    paths = f"-opythonpath={ROOT / 'test'}"
    done = python("-m", "pytest", "-p", "no:cacheprovider", paths, "--mgpu", *flags, cwd=tmp_path)
    assert done.returncode == is_strict, done.stdout + done.stderr
    assumed = [line for line in done.stdout.splitlines() if line.startswith("assumes ")]
    assert (SCOPE in "".join(assumed)) != is_strict
    assert ("error: barrier-misuse [MB11]" in done.stdout) == is_strict
