"""Cohorts and bundles must change nothing, so random pipelines also run with `screen=False`.

One program runs them all: its input says what each thread does in each step, and with what.
"""

import mgpu_interpret
import numpy as np
import pytest

THREADS, STEPS, TILE = 64, 64, 1024
IDLE = -1
FULL, EMPTY = 2 * TILE, 2 * TILE + 8
THREAD = np.arange(THREADS)
ONE_WAY = "fence.proxy.async::generic.{}.sync_restrict::shared::{}.cluster"


def ptx(opcode, *inputs, results=""):
    types = ", ".join("i64" if each in ("%at", "%global", "%full") else "i32" for each in inputs)
    named = f"%got:{results.count('i')} = " if results else ""
    retried = " retried" if "try_wait" in opcode else ""
    return f'{named}mgpu.ptx "{opcode}"({", ".join(inputs)}){retried} : ({types}) -> ({results})\n'


def load(opcode, results):
    return ptx(opcode, "%at", results=results) + "%more = arith.addi %sum, %got#0 : i32\n"


OPS = {
    "init": ptx("mbarrier.init.shared.b64", "%at", "%number"),
    "inval": ptx("mbarrier.inval.shared.b64", "%at"),
    "arrive": ptx("mbarrier.arrive.shared.b64", "%at"),
    "relaxed": ptx("mbarrier.arrive.relaxed.cta.shared.b64", "%at"),
    "early": ptx("mbarrier.arrive.noComplete.shared.b64", "%at", "%number", results="i64"),
    "expect": ptx("mbarrier.arrive.expect_tx.shared.b64", "%at", "%number"),
    "wait": ptx("mbarrier.try_wait.parity.shared.b64", "%at", "%number", results="i1"),
    "copy_in": ptx(
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes",
        *("%at", "%global", "%number", "%full"),
    ),
    "copy_out": ptx("cp.async.bulk.global.shared::cta.bulk_group", "%global", "%at", "%number"),
    "commit": ptx("cp.async.bulk.commit_group"),
    "drain": ptx("cp.async.bulk.wait_group", "%i0"),
    "st": ptx("st.shared.v2.u32", "%at", "%number", "%number"),
    "ld": load("ld.shared.v2.u32", "i32, i32"),
    "stmatrix": ptx("stmatrix.sync.aligned.m8n8.x4.shared.b16", "%at", *["%number"] * 4),
    "ldmatrix": load("ldmatrix.sync.aligned.m8n8.x4.shared.b16", "i32, i32, i32, i32"),
    "fence": ptx("fence.proxy.async.shared::cta"),
    "release": ptx(ONE_WAY.format("release", "cta")),
    "acquire": ptx(ONE_WAY.format("acquire", "cluster")),
    "membar": ptx("fence.acq_rel.cta"),
    "block": ptx("barrier.sync", "%i0"),
    "warp": ptx("bar.warp.sync", "%all"),
    "shuffle": ptx("shfl.sync.idx.b32", "%sum", "%i0", "%i31", "%all", results="i32"),
    "as_one": ptx("movmatrix.sync.aligned.m8n8.trans.b16", "%sum", results="i32"),
}
KINDS = list(OPS)
BY_WARPS = ("stmatrix", "ldmatrix", "block", "warp", "shuffle", "as_one")


def write_case(number, ops):
    return f"case {number} {{\n{ops}scf.yield {'%more' if '%more' in ops else '%sum'} : i32\n}}"


PROGRAM = f"""
func.func @main(%table: memref<{THREADS}x{STEPS}x4xi32>, %data: memref<{TILE}xi8>,
                %sums: memref<{THREADS}xi32>) {{
  %c1 = arith.constant 1 : index
  %threads = arith.constant {THREADS} : index
  %bytes = arith.constant {EMPTY + 8} : index
  %steps = mgpu.address_of %table read_only : memref<{THREADS}x{STEPS}x4xi32>
  %global = mgpu.address_of %data : memref<{TILE}xi8>
  %results = mgpu.address_of %sums : memref<{THREADS}xi32>
  mgpu.launch_lanes grid(%c1, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1)
      smem(%bytes) {{
    %i0 = arith.constant 0 : i32
    %i31 = arith.constant 31 : i32
    %all = arith.constant -1 : i32
    %l0 = arith.constant 0 : i64
    %l4 = arith.constant 4 : i64
    %l16 = arith.constant 16 : i64
    %row = arith.constant {16 * STEPS} : i64
    %barrier = arith.constant {FULL} : i64
    %generic = mgpu.dynamic_smem
    %shared = mgpu.ptx "cvta.to.shared.u64"(%generic) : (i64) -> i64
    %full = arith.addi %shared, %barrier : i64
    %thread = mgpu.ptx "%tid.x"() : () -> i64
    %skipped = arith.muli %thread, %row : i64
    %own = arith.addi %steps, %skipped : i64
    %total = scf.for %step = %l0 to %row step %l16 iter_args(%sum = %i0) -> i32 : i64 {{
      %entry = arith.addi %own, %step : i64
      %fields:4 = mgpu.ptx "ld.global.v4.s32"(%entry) : (i64) -> (i64, i64, i64, i64)
      %kind = arith.index_cast %fields#0 : i64 to index
      %at = arith.addi %shared, %fields#1 : i64
      %number = arith.trunci %fields#2 : i64 to i32
      %next = scf.index_switch %kind -> i32
      {" ".join(write_case(*each) for each in enumerate(OPS.values()))}
      default {{
        scf.yield %sum : i32
      }}
      scf.yield %next : i32
    }}
    %slot = arith.muli %thread, %l4 : i64
    %result = arith.addi %results, %slot : i64
    mgpu.ptx "st.global.u32"(%result, %total) : (i64, i32) -> ()
  }}
  return
}}"""

ALL, FIRST, SECOND = THREAD >= 0, THREAD < 32, THREAD >= 32


def step(kind, who=ALL, at=0, number=0):
    return kind, who, at, number


def leader(who):
    return np.argmax(who) == THREAD


def cover_tile(rng, kind, who, value):
    """Returns steps in which some whole warps take each byte of the tile once."""
    count, size = int(who.sum()), 16 if "matrix" in kind else 8
    rank = np.cumsum(who) - 1
    layout = rng.integers(3)
    rounds = TILE // size // count
    steps = []
    for turn in range(rounds):
        item = [rank + turn * count, rank * rounds + turn, (rank + turn * count) ^ (rank >> 2 & 3)]
        steps.append(step(kind, who, item[layout] * size, value + rank * (value % 2)))
    return steps


def hand_over(way, barrier, givers, takers, parity):
    if way in ("arrive", "relaxed"):
        fences = [step("membar", givers)] * (way == "relaxed")
        return [*fences, step(way, givers, barrier), step("wait", takers, barrier, parity)]
    if way == "elected":
        first = leader(givers)
        waits = step("wait", takers, barrier, parity)
        return [step("warp", givers), step("arrive", first, barrier), waits]
    return [step(way)]


def count_arrivals(way, givers):
    return 1 if way == "elected" else int(givers.sum())


def make_pipeline(rng):
    """Returns the steps of a few rounds through one buffer. Many of these are right."""
    groups = [ALL, FIRST, SECOND]
    writers, readers = (groups[i] for i in rng.integers(3, size=2))
    write, read = rng.choice(["st", "stmatrix", "copy_in"]), rng.choice(["ld", "ldmatrix", "out"])
    ways = ["arrive"] * 4 + ["block"] * 3 + ["relaxed", "elected", "warp", "as_one"]
    forth, back = rng.choice(ways, 2)
    is_early, is_one_way = rng.random(2) < 0.3
    arrivals = count_arrivals(forth, writers)
    if write == "copy_in":
        arrivals = int(writers.sum()) * (1 + is_early)
    steps = [
        step("init", THREAD == 0, FULL, arrivals),
        step("init", THREAD == 0, EMPTY, count_arrivals(back, readers)),
        step("block"),
    ]
    for turn in range(rng.integers(1, 4)):
        value = rng.integers(3)
        if write == "copy_in":
            steps += [step("early", writers, FULL, 1)] * int(is_early)
            steps += [
                step("expect", writers, FULL, TILE // int(writers.sum())),
                step("copy_in", leader(writers), 0, TILE),
                step("wait", readers, FULL, turn % 2),
            ]
        else:
            steps += cover_tile(rng, write, writers, value)
            if read == "out":
                steps.append(step("release" if is_one_way else "fence", writers))
            steps += hand_over(forth, FULL, writers, readers, turn % 2)
        if read == "out":
            steps += [step("acquire", readers)] * int(is_one_way)
            steps.append(step("copy_out", leader(readers), 0, TILE))
            steps += [step("commit", readers), step("drain", readers)]
        else:
            steps += cover_tile(rng, read, readers, 0)
            steps += [step("fence", readers)] * int(write == "copy_in")
        steps += hand_over(back, EMPTY, readers, writers, turn % 2)
    if rng.random() < 0.3:
        steps += [step("block")] * int(rng.integers(2))
        steps.append(step("inval", THREAD == 0, rng.choice([FULL, EMPTY])))
    return steps


def mutate(rng, steps):
    place = int(rng.integers(3, len(steps)))
    kind, who, at, number = steps[place]
    change = rng.integers(6)
    if change == 0:
        del steps[place]
    elif change == 1:
        steps.insert(max(place - 1, 3), steps.pop(place))
    elif change == 2 and kind not in BY_WARPS:
        lanes = [rng.choice([0, 5, 31]) != THREAD % 32, THREAD % 32 == 0, THREAD % 32 < 16]
        steps[place] = kind, who & lanes[rng.integers(3)], at, number
    elif change == 3:
        extra = rng.choice(["shuffle", "as_one", "warp", "fence", "block", "membar"])
        steps.insert(place, step(extra))
    elif change == 4:
        steps.insert(place, steps[rng.integers(3, len(steps))])
    else:
        steps.insert(place, step("ld", ALL, rng.choice([0 * THREAD, 8 * THREAD, 8 * (THREAD ^ 1)])))


def make_table(seed):
    rng = np.random.default_rng(seed)
    steps = make_pipeline(rng)
    for _ in range(rng.choice(3, p=[0.25, 0.5, 0.25])):
        mutate(rng, steps)
    table = np.full((THREADS, STEPS, 4), IDLE, np.int32)
    for place, (kind, who, at, number) in enumerate(steps):
        table[:, place, 0] = np.where(who, KINDS.index(kind), IDLE)
        table[:, place, 1], table[:, place, 2] = at, number
    return table


def judge(table, **options):
    data, sums = np.arange(TILE).astype(np.int8), np.zeros(THREADS, np.int32)
    try:
        report = mgpu_interpret.run(
            PROGRAM, table, data, sums, on_error="warn", max_schedules=1, **options
        )
    except mgpu_interpret.KernelError as error:
        report = error
    findings = {(each.rule, each.locations[0].line) for each in report.findings}
    values = (data.tolist(), sums.tolist()) if report.verdict == "verified" else None
    return report.verdict, findings, sorted({each.id for each in report.assumptions}), values


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_no_finding_and_no_value_depends_on_them(first):
    verdicts = []
    for seed in range(first, first + 500):
        table = make_table(seed)
        together = judge(table)
        assert together == judge(table, screen=False), f"seed {seed}"
        verdicts.append(together[0])
    assert min(verdicts.count("verified"), verdicts.count("failed")) > 100
