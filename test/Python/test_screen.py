"""The screen must clear only what the shadow would, so both judge the same random kernels.

One program runs them all: its inputs say what each step does, and where.
"""

import mgpu_interpret
import numpy as np
import pytest

BLOCKS, THREADS, STEPS, BYTES = 2, 64, 10, 2048
IDLE = -1

ACCESSES = {
    **{f"ld{size}": (f"ld.{{}}.{form}", size) for size, form in ((1, "u8"), (4, "u32"))},
    **{f"st{size}": (f"st.{{}}.{form}", size) for size, form in ((1, "u8"), (4, "u32"))},
    "ld8": ("ld.{}.v2.u32", 8),
    "st8": ("st.{}.v2.u32", 8),
    # Two instructions for one vector, which the conversion joins.
    "ld2x4": ("ld.{}.b32", 4),
    "st2x4": ("st.{}.b32", 4),
    "add": ("red.relaxed.gpu.{}.add.u32", 4),
    "max": ("red.relaxed.gpu.{}.max.u32", 4),
    "near": ("red.relaxed.cta.{}.add.u32", 4),
}
SPACES = ("shared", "global", "fresh")
KINDS = [
    *((name, space) for space in SPACES for name in ACCESSES),
    ("nc", "global"),
    ("copy", None),
    ("fence", None),
    ("vote", None),
    ("exit", None),
    ("block", None),
    ("warp", None),
    ("half", None),
]


def write_elements(opcode):
    place = f'loc("{opcode}":1:1)'
    if opcode.startswith("st"):
        return f"""%second = arith.addi %at, %l4 : i64
          mgpu.ptx "{opcode}"(%at, %value) : (i64, i32) -> () {place}
          mgpu.ptx "{opcode}"(%second, %sum) : (i64, i32) -> () {place}
          scf.yield %sum : i32"""
    return f"""%second = arith.addi %at, %l4 : i64
      %low = mgpu.ptx "{opcode}"(%at) : (i64) -> i32 {place}
      %high = mgpu.ptx "{opcode}"(%second) : (i64) -> i32 {place}
      %both = arith.subi %high, %low : i32
      %more = arith.addi %sum, %both : i32
      scf.yield %more : i32"""


def write_step(name, space):
    """Returns ops that yield the thread's new sum."""
    keep = "scf.yield %sum : i32"
    if space is None:
        ops = {
            "copy": """%from = arith.addi %shared, %offset : i64
              %to = arith.addi %fresh, %first : i64
              mgpu.ptx "cp.async.bulk.global.shared::cta.bulk_group"(%to, %from, %i64)
                  : (i64, i64, i32) -> ()
              mgpu.ptx "cp.async.bulk.commit_group"() : () -> ()
              mgpu.ptx "cp.async.bulk.wait_group"(%i0) : (i32) -> ()""",
            "fence": 'mgpu.ptx "fence.proxy.async"() : () -> ()',
            "vote": '%aye = mgpu.ptx "vote.sync.any.pred"(%true, %all) : (i1, i32) -> i1',
            "exit": 'mgpu.ptx "exit"() : () -> ()',
            "block": 'mgpu.ptx "barrier.sync"(%i0) : (i32) -> ()',
            "warp": 'mgpu.ptx "bar.warp.sync"(%all) : (i32) -> ()',
            "half": 'mgpu.ptx "bar.warp.sync"(%half) : (i32) -> ()',
        }
        return f"{ops[name]}\n{keep}"
    form, size = ACCESSES.get(name, ("ld.{}.nc.u32", 4))
    opcode = form.format("shared" if space == "shared" else "global")
    start = f"%at = arith.addi %{space}, %offset : i64\n"
    if name.endswith("2x4"):
        return start + write_elements(opcode)
    types = ", ".join(["i32"] * (2 if size == 8 else 1))
    if opcode.startswith("ld"):
        return f"""{start}%got:{types.count("i32")} = mgpu.ptx "{opcode}"(%at) : (i64) -> ({types})
          %more = arith.addi %sum, %got#0 : i32
          scf.yield %more : i32"""
    values = types.replace("i32", "%value")
    return f'{start}mgpu.ptx "{opcode}"(%at, {values}) : (i64, {types}) -> ()\n{keep}'


def write_program():
    cases = "\n".join(f"case {i} {{\n{write_step(*kind)}\n}}" for i, kind in enumerate(KINDS))
    table, data = f"memref<?x{STEPS}x2xi32>", f"memref<{BYTES}xi8>"
    return f"""
func.func @main(%table: {table}, %data: {data}, %sums: memref<?xi32>, %blocks: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant {THREADS} : index
  %bytes = arith.constant {BYTES} : index
  %scratch = memref.alloc() : {data}
  %steps = mgpu.address_of %table read_only : {table}
  %global = mgpu.address_of %data : {data}
  %fresh = mgpu.address_of %scratch : {data}
  %results = mgpu.address_of %sums : memref<?xi32>
  mgpu.launch_lanes grid(%blocks, %c1, %c1) block(%threads, %c1, %c1) cluster(%c1, %c1, %c1)
      smem(%bytes) {{
    %i0 = arith.constant 0 : i32
    %i64 = arith.constant 64 : i32
    %true = arith.constant true
    %all = arith.constant -1 : i32
    %half = arith.constant 65535 : i32
    %l0 = arith.constant 0 : i64
    %l4 = arith.constant 4 : i64
    %l8 = arith.constant 8 : i64
    %width = arith.constant {THREADS} : i64
    %row = arith.constant {8 * STEPS} : i64
    %generic = mgpu.dynamic_smem
    %shared = mgpu.ptx "cvta.to.shared.u64"(%generic) : (i64) -> i64
    %thread = mgpu.ptx "%tid.x"() : () -> i64
    %block = mgpu.ptx "%ctaid.x"() : () -> i64
    %first = arith.muli %block, %width : i64
    %place = arith.addi %first, %thread : i64
    %skipped = arith.muli %place, %row : i64
    %own = arith.addi %steps, %skipped : i64
    %total = scf.for %step = %l0 to %row step %l8 iter_args(%sum = %i0) -> i32 : i64 {{
      %entry = arith.addi %own, %step : i64
      %fields:2 = mgpu.ptx "ld.global.v2.s32"(%entry) : (i64) -> (i64, i64)
      %kind = arith.index_cast %fields#0 : i64 to index
      %offset = arith.addi %fields#1, %l0 : i64
      %mark = arith.addi %place, %step : i64
      %value = arith.trunci %mark : i64 to i32
      %next = scf.index_switch %kind -> i32
      {cases}
      default {{
        scf.yield %sum : i32
      }}
      scf.yield %next : i32
    }}
    %slot = arith.muli %place, %l4 : i64
    %result = arith.addi %results, %slot : i64
    mgpu.ptx "st.global.u32"(%result, %total) : (i64, i32) -> ()
  }}
  return
}}"""


PROGRAM = write_program()


def pick_access(rng, names, space):
    """Returns each thread's kind and offset. Most patterns give it an element of its own."""
    name = rng.choice(names)
    name = "ld4" if name == "nc" and space != "global" else name
    size = ACCESSES.get(name, (None, 4))[1]
    thread = np.arange(BLOCKS * THREADS)
    element = [
        thread,
        thread ^ rng.choice([1, 16, 32, THREADS]),
        thread + 1,
        thread * 0 + rng.choice([0, 1, 33]),
        thread // 32,
    ][rng.choice(5, p=[0.55, 0.2, 0.05, 0.1, 0.1])]
    is_active = [thread >= 0, thread == rng.choice([0, 1, 33, THREADS]), thread < 32, thread < 64][
        rng.choice(4, p=[0.4, 0.2, 0.15, 0.25])
    ]
    if space == "shared":
        element = element % THREADS
    offset = element * rng.choice([size, 4, 8], p=[0.1, 0.8, 0.1]) // size * size
    if name.endswith("2x4"):
        offset = 8 * element + rng.choice([0, 0, 4])
    return np.where(is_active, KINDS.index((name, space)), IDLE), offset


def pick_sync(rng, copies):
    thread = np.arange(BLOCKS * THREADS)
    names = ["block"] * 4 + ["warp"] * 2 + ["half", "exit", "vote"]
    name = rng.choice(names + ["copy", "fence"] * 4 * copies)
    one = thread % THREADS == rng.choice([0, 1, 33])
    takes_part = {"half": thread % 32 < 16, "exit": one, "copy": one}
    takes_part["fence"] = one if rng.random() < 0.3 else True
    kinds = np.where(takes_part.get(name, True), KINDS.index((name, None)), IDLE)
    return kinds, 64 * rng.integers(3)


def make_table(seed):
    rng = np.random.default_rng(seed)
    space = rng.choice(SPACES, p=[0.6, 0.25, 0.15])
    names = [
        ["ld4", "st4"],
        ["ld2x4", "st2x4"],
        ["ld4", "st4", "add"],
        [*ACCESSES, "nc"],
        ["add", "add", "max", "near", "nc"],
    ][rng.choice(5, p=[0.25, 0.2, 0.25, 0.2, 0.1])]
    table = np.full((BLOCKS * THREADS, STEPS, 2), IDLE, np.int32)
    first = 0
    if space == "shared" and rng.random() < 0.8:
        table[:, 0, 0], table[:, 0, 1] = KINDS.index(("st8", space)), np.arange(len(table)) % 64 * 8
        table[:, 1, 0], first = KINDS.index(("block", None)), 2
    copies = space == "shared" and rng.random() < 0.5
    for step in range(first, rng.integers(first + 2, STEPS + 1)):
        is_sync = rng.random() < (0.7 if copies else 0.4)
        pair = pick_sync(rng, copies) if is_sync else pick_access(rng, names, space)
        table[:, step, 0], table[:, step, 1] = pair
    return table


def judge(table, **options):
    data, sums = np.arange(BYTES).astype(np.int8), np.zeros(len(table), np.int32)
    blocks = np.int64(len(table) // THREADS)
    options = {"on_error": "warn", "max_schedules": 1, **options}
    try:
        report = mgpu_interpret.run(PROGRAM, table, data, sums, blocks, **options)
    except mgpu_interpret.KernelError as error:
        report = error
    return report, data.tolist(), sums.tolist()


def summarise(report, *values):
    """Which lanes stand for a finding, and so how many, can depend on the shadow's records."""
    findings = {(each.rule, each.locations[0].line) for each in report.findings}
    assumptions = sorted({each.id for each in report.assumptions})
    return report.verdict, findings, assumptions, values if report.verdict == "verified" else None


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_the_screen_changes_no_finding_and_no_value(first):
    verdicts = []
    for seed in range(first, first + 500):
        table = make_table(seed)
        screened = summarise(*judge(table))
        assert screened == summarise(*judge(table, screen=False)), f"seed {seed}"
        verdicts.append(screened[0])
    assert min(verdicts.count("verified"), verdicts.count("failed")) > 100


def repeat_last_block(table, times):
    return np.concatenate([table, *[table[-THREADS:]] * times])


def list_steps(*steps):
    """Takes a name, a space and a function from the thread to its offset for each."""
    table = np.full((THREADS, STEPS, 2), IDLE, np.int32)
    for step, (name, space, find_offset) in enumerate(steps):
        table[:, step, 0] = KINDS.index((name, space))
        table[:, step, 1] = find_offset(np.arange(THREADS))
    return table


LARGE = 600
OWN, NEIGHBOUR = (lambda thread: 4 * thread), (lambda thread: 4 * (thread ^ 1))
RACY = list_steps(("st4", "shared", OWN), ("ld4", "shared", NEIGHBOUR))
CLEAN = list_steps(("st4", "shared", OWN), ("warp", None, OWN), ("ld4", "shared", NEIGHBOUR))


def list_errors(table, **options):
    report = judge(table, **options)[0]
    return [each for each in report.findings if each.severity == "error"]


def test_a_large_launch_names_each_racing_op_and_only_the_shadow_counts_all():
    table = repeat_last_block(RACY, LARGE - 1)
    [witnessed], [counted] = list_errors(table), list_errors(table, screen=False)
    assert (witnessed.rule, witnessed.message) == (counted.rule, counted.message)
    assert witnessed.count < counted.count == LARGE * THREADS


def test_one_racy_block_among_many_is_found():
    table = np.concatenate([repeat_last_block(CLEAN, LARGE), RACY, CLEAN])
    [race] = list_errors(table)
    assert f"block ({LARGE + 1}, 0, 0)" in race.message


def test_a_harmless_witness_does_not_excuse_a_race_of_the_same_op():
    """The screen knows no barrier of half a warp, so it doubts these blocks first."""
    halves = list_steps(("st4", "shared", OWN), ("half", None, OWN), ("ld4", "shared", NEIGHBOUR))
    halves[np.arange(THREADS) % 32 >= 16, 1:, 0] = IDLE
    harmless = repeat_last_block(halves, LARGE)
    assert judge(harmless)[0].verdict == "verified"
    [race] = list_errors(np.concatenate([harmless, RACY]))
    assert f"block ({LARGE + 1}, 0, 0)" in race.message


@pytest.mark.parametrize("threads", [1, 2])
def test_a_race_between_the_first_and_the_last_of_many_blocks_is_found(threads):
    writer = list_steps(("st4", "global", OWN))
    reader = list_steps(("ld4", "global", OWN))
    table = np.concatenate([writer, repeat_last_block(CLEAN, LARGE), reader])
    [race] = list_errors(table, host_threads=threads)
    assert "block (0, 0, 0)" in race.message
    assert f"block ({LARGE + 2}, 0, 0)" in race.message
