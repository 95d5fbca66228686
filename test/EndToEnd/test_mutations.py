"""Deleting any one synchronisation op from an example gives an error."""

import re

import pytest
from harness import ATTENTION, FAILED, MATMUL

SYNC_OP = re.compile(r"\s*mgpu\.([\w.]*(?:wait|arrive|commit|init|sync|fence)[\w.]*)")

# Several blocks, each of which goes round its rings more than twice.
INPUTS = {
    MATMUL: ["130x640xf16=random", "640x264xf16=random"],
    ATTENTION: ["2x130x128xf16=random", "2x600x128xf16=random", "2x600x128xf16=random"],
}


def find_sync_ops(example):
    """Maps line numbers to op names."""
    lines = enumerate(example.read_text().splitlines(), start=1)
    return {number: match[1] for number, line in lines if (match := SYNC_OP.match(line))}


def without_line(example, number):
    lines = example.read_text().splitlines()
    lines[number - 1] = ""
    return "\n".join(lines)


@pytest.mark.parametrize("example", INPUTS, ids=lambda path: path.stem)
def test_the_scan_finds_each_kind_of_op_in_a_clean_example(run, example):
    assert set(find_sync_ops(example).values()) == {
        "barrier.sync",
        "bulk.commit",
        "bulk.wait",
        "fence.proxy_async",
        "mbarrier.arrive",
        "mbarrier.init",
        "mbarrier.wait",
        "wgmma.commit",
        "wgmma.fence",
        "wgmma.wait",
    }
    run(example, *INPUTS[example]).clean_outputs()


@pytest.mark.parametrize(
    ("example", "line"),
    [
        pytest.param(example, line, id=f"{example.stem}:{line}-{op}")
        for example in INPUTS
        for line, op in find_sync_ops(example).items()
    ],
)
def test_deleting_a_sync_op_is_an_error(run, example, line):
    result = run(without_line(example, line), *INPUTS[example])
    assert result.status == FAILED, result.stderr
    assert result.errors


@pytest.mark.parametrize("example", INPUTS, ids=lambda path: path.stem)
@pytest.mark.parametrize("op", ["fence.proxy_async", "mbarrier.arrive", "wgmma.wait"])
def test_host_threads_change_no_finding(run, example, op):
    line = min(line for line, name in find_sync_ops(example).items() if name == op)
    one, five = (
        run(without_line(example, line), *INPUTS[example], flags=[f"--host-threads={threads}"])
        for threads in (1, 5)
    )
    assert one.errors
    assert (one.report, one.stderr) == (five.report, five.stderr)
