"""Broken examples give findings. `./dev mutate` runs the mutants that this sample leaves out."""

import dataclasses
import functools
import itertools

import pytest
import reasons
import tool
from example_kernels import EXAMPLES
from judge import Judge

# Their blocks or devices signal each other, so scopes and full waits matter.
COMMUNICATING = ("stream_k_matmul", "ring_all_gather", "tpu_ring_all_reduce")
NARROWINGS = ("narrow-scope", "read-only", "only-smem", "only-gmem")
ONE_IN = 8


@functools.cache
def mutants_of(name):
    return tool.list_mutants(EXAMPLES[name])


@functools.cache
def judge_of(name):
    return Judge(EXAMPLES[name])


def is_sampled(name, mutant):
    narrows = name in COMMUNICATING and mutant.kind in NARROWINGS
    return mutant.kind == "delete" or narrows or mutant.number % ONE_IN == 0


def test_each_example_is_mutated():
    assert set(EXAMPLES) == {path.stem for path in tool.ROOT.glob("examples/*.mlir")}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_clean_and_has_mutants(name):
    assert judge_of(name).baseline.report["findings"] == []
    assert {"delete", "move-later", "count-up"} <= {mutant.kind for mutant in mutants_of(name)}


@pytest.mark.parametrize(
    ("name", "mutant"),
    [
        pytest.param(name, mutant, id=f"{name}-{mutant.number}-{mutant.kind}-{mutant.op}")
        for name in EXAMPLES
        for mutant in mutants_of(name)
        if is_sampled(name, mutant)
    ],
)
def test_a_mutant_is_caught_or_has_a_reason(name, mutant):
    outcome = judge_of(name).judge(mutant)
    assert reasons.find_problem(name, outcome) is None
    if mutant.kind == "delete":
        assert outcome.fate != "survivor"
    assert outcome.fate != "warning"
    if outcome.fate == "assumed":
        tolerated = {"cluster-scope", "mbarrier-init-fence", "tcgen05-fences", "tmem-load-used"}
        assert set(outcome.new_rules) & tolerated
        assert set(outcome.new_rules) <= tolerated | {"commit-passes-on"}


@pytest.mark.parametrize(
    ("name", "edits", "rule"),
    [
        ("stream_k_matmul", {"%others : index to": "%c1 : index to"}, "GL4"),
        ("ring_all_gather", {"_arrived[%block]": "_arrived[%c0]"}, "GL4"),
        ("tpu_ring_all_reduce", {"_received[%slot]": "_received[%c0]"}, "DMA1"),
        (
            "tpu_ring_all_reduce",
            {"mgpu.semaphore.signal %left_started": "//", "mgpu.semaphore.wait %my_started": "//"},
            "GL8",
        ),
        (
            "tpu_ring_all_reduce",
            {"mgpu.semaphore.signal %left_free": "//", "mgpu.semaphore.wait %my_free": "//"},
            "DMA1",
        ),
    ],
    ids=["too-few-signals", "one-for-all-blocks", "one-for-both-slots", "no-start", "no-credit"],
)
def test_a_protocol_that_still_ends_is_a_finding(tmp_path, name, edits, rule):
    text = EXAMPLES[name].program.read_text()
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    edited = dataclasses.replace(EXAMPLES[name], program=tmp_path / "edited.mlir")
    edited.program.write_text(text)
    run = tool.run(edited)
    assert rule in {error["rule"] for error in run.findings("error")}, run.stderr


@pytest.mark.parametrize(
    ("name", "op"),
    [
        *itertools.product(
            ["hopper_matmul", "hopper_attention"],
            ["fence.proxy_async", "mbarrier.arrive", "wgmma.wait"],
        ),
        ("hopper_multicast_matmul", "cluster.wait"),
        ("blackwell_matmul", "fence.proxy_async"),
        ("blackwell_fp4_matmul", "tcgen05.commit"),
    ],
)
def test_host_threads_change_no_finding(name, op):
    mutant = next(each for each in mutants_of(name) if (each.kind, each.op) == ("delete", op))
    one, five = (tool.run(EXAMPLES[name], mutant, host_threads) for host_threads in (1, 5))
    assert one.findings("error")
    assert (one.report, one.stderr) == (five.report, five.stderr)
