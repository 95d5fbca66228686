"""Deleting any one synchronisation op from an example, or narrowing it, gives a finding."""

import itertools
import re

import pytest
from harness import (
    ALL_GATHER,
    ALL_REDUCE,
    ATTENTION,
    BLACKWELL_MATMUL,
    FAILED,
    FP4_MATMUL,
    MATMUL,
    MULTICAST_MATMUL,
    PASSED,
    STREAM_K_MATMUL,
)

SYNC_OP = re.compile(
    r"\s*mgpu\.([\w.]*(?:wait|arrive|commit|init|sync|fence|dealloc|signal)[\w.]*)"
)

# Several blocks, each of which goes round its rings more than twice.
INPUTS = {
    MATMUL: ["130x640xf16=random", "640x264xf16=random"],
    ATTENTION: ["2x130x128xf16=random", "2x600x128xf16=random", "2x600x128xf16=random"],
    MULTICAST_MATMUL: ["130x640xf16=random", "640x264xf16=random"],
    BLACKWELL_MATMUL: ["130x320xf16=random", "320x768xf16=random"],
    FP4_MATMUL: [
        "130x2304xf4E2M1FN=random",
        "128x2304xf4E2M1FN=random",
        "2x36x32x16xf8E4M3FN=1",
        "1x36x32x16xf8E4M3FN=1",
    ],
    # Four blocks share each of two tiles, and one block works on both.
    STREAM_K_MATMUL: ["130x1216xf16=random", "1216x8xf16=random"],
    ALL_GATHER: ["4x300x128xf32=random"],
    ALL_REDUCE: ["4x4x8x128xf32=random"],
}
# One pair of blocks takes all three tiles, so it uses an accumulator again.
FLAGS = {BLACKWELL_MATMUL: ["--sms=2"]}

PIPELINE_OPS = {
    "bulk.commit",
    "bulk.wait",
    "fence.proxy_async",
    "mbarrier.arrive",
    "mbarrier.init",
    "mbarrier.wait",
}
WGMMA_OPS = {"wgmma.commit", "wgmma.fence", "wgmma.wait"}
CLUSTER_OPS = {"cluster.arrive", "cluster.wait", "fence.mbarrier_init"}
TCGEN05_OPS = {"tcgen05.commit", "tcgen05.fence", "tmem.dealloc", "tmem.wait_load"}
SEMAPHORE_OPS = {"semaphore.signal", "semaphore.wait"}
OPS = {
    MATMUL: {"barrier.sync", *PIPELINE_OPS, *WGMMA_OPS},
    ATTENTION: {"barrier.sync", *PIPELINE_OPS, *WGMMA_OPS},
    MULTICAST_MATMUL: PIPELINE_OPS | CLUSTER_OPS | WGMMA_OPS,
    BLACKWELL_MATMUL: {"barrier.sync", *PIPELINE_OPS, *CLUSTER_OPS, *TCGEN05_OPS},
    FP4_MATMUL: {"barrier.sync", *PIPELINE_OPS, *TCGEN05_OPS},
    STREAM_K_MATMUL: PIPELINE_OPS - {"mbarrier.init"} | WGMMA_OPS | SEMAPHORE_OPS,
    ALL_GATHER: PIPELINE_OPS - {"mbarrier.init", "fence.proxy_async"} | SEMAPHORE_OPS,
    ALL_REDUCE: SEMAPHORE_OPS,
}

# Just before a dealloc, these ops serve rules that only warn.
WARNINGS_AT_DEALLOC = {"tcgen05.fence": "TC8", "tmem.wait_load": "TC7"}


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
    assert set(find_sync_ops(example).values()) == OPS[example]
    run(example, *INPUTS[example], flags=FLAGS.get(example, [])).clean_outputs()


@pytest.mark.parametrize(
    ("example", "line"),
    [
        pytest.param(example, line, id=f"{example.stem}:{line}-{op}")
        for example in INPUTS
        for line, op in find_sync_ops(example).items()
    ],
)
def test_deleting_a_sync_op_gives_a_finding(run, example, line):
    result = run(without_line(example, line), *INPUTS[example], flags=FLAGS.get(example, []))
    ops = find_sync_ops(example)
    if ops[line] in WARNINGS_AT_DEALLOC and ops.get(line + 1) == "tmem.dealloc":
        assert result.status == PASSED, result.stderr
        rules = {finding["rule"] for finding in result.report["findings"]}
        assert rules == {WARNINGS_AT_DEALLOC[ops[line]]}
    else:
        assert result.status == FAILED, result.stderr
        assert result.errors


def narrow(example, line):
    """The line with a smaller scope or effect, or None if it has none that matters."""
    # These wait for the device's own DMAs, which no other agent takes part in.
    if "semaphore.wait %my_sent" in line:
        return None
    if "mgpu.semaphore.wait" in line or "mgpu.semaphore.signal" in line:
        scope = "cluster" if example == STREAM_K_MATMUL else "device"
        return re.sub(r"( scope \w+)? :", f" scope {scope} :", line)
    if line.endswith("mgpu.bulk.wait 0"):
        return f"{line} read"
    if line.endswith("mgpu.fence.proxy_async smem"):
        return line.replace("smem", "gmem")
    return None


@pytest.mark.parametrize(
    ("example", "number"),
    [
        pytest.param(example, number, id=f"{example.stem}:{number}")
        for example in (STREAM_K_MATMUL, ALL_GATHER, ALL_REDUCE)
        for number, line in enumerate(example.read_text().splitlines(), start=1)
        if narrow(example, line)
    ],
)
def test_narrowing_a_sync_op_gives_a_finding(run, example, number):
    lines = example.read_text().splitlines()
    lines[number - 1] = narrow(example, lines[number - 1])
    result = run("\n".join(lines), *INPUTS[example])
    assert result.status == FAILED, result.stderr
    assert result.errors


@pytest.mark.parametrize(
    ("example", "edits", "rule"),
    [
        (STREAM_K_MATMUL, {"%others : index to": "%c1 : index to"}, "GL4"),
        (ALL_GATHER, {"_arrived[%block]": "_arrived[%c0]"}, "GL4"),
        (ALL_REDUCE, {"_received[%slot]": "_received[%c0]"}, "DMA1"),
        (
            ALL_REDUCE,
            {"mgpu.semaphore.signal %left_started": "//", "mgpu.semaphore.wait %my_started": "//"},
            "GL8",
        ),
        (
            ALL_REDUCE,
            {"mgpu.semaphore.signal %left_free": "//", "mgpu.semaphore.wait %my_free": "//"},
            "DMA1",
        ),
    ],
    ids=["too-few-signals", "one-for-all-blocks", "one-for-both-slots", "no-start", "no-credit"],
)
def test_a_protocol_that_still_ends_is_a_finding(run, example, edits, rule):
    text = example.read_text()
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    result = run(text, *INPUTS[example])
    assert rule in {error["rule"] for error in result.errors}, result.stderr


@pytest.mark.parametrize(
    ("example", "op"),
    [
        *itertools.product(
            [MATMUL, ATTENTION], ["fence.proxy_async", "mbarrier.arrive", "wgmma.wait"]
        ),
        (MULTICAST_MATMUL, "cluster.wait"),
        (BLACKWELL_MATMUL, "fence.proxy_async"),
        (FP4_MATMUL, "tcgen05.fence"),
    ],
    ids=lambda value: getattr(value, "stem", value),
)
def test_host_threads_change_no_finding(run, example, op):
    line = min(line for line, name in find_sync_ops(example).items() if name == op)
    text, flags = without_line(example, line), FLAGS.get(example, [])
    one, five = (
        run(text, *INPUTS[example], flags=[f"--host-threads={threads}", *flags])
        for threads in (1, 5)
    )
    assert one.errors
    assert (one.report, one.stderr) == (five.report, five.stderr)
