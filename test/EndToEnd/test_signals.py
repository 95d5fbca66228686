"""Values of atomics and multimem, meshes, and how many clusters are resident."""

import functools

import numpy as np
import pytest
from harness import (
    FAILED,
    INCOMPLETE,
    PASSED,
    is_float,
    mgpu_opt,
    random_array,
    shaped,
    smem,
    tensor,
)
from test_atomics import HALVES, INTEGERS, REDUCTIONS, WORDS

BYTES = ["f8E4M3FN", "f8E5M2"]
SUMS = [*WORDS, "ui64", *HALVES, "f32", "f64"]
BITWISE = dict.fromkeys(["and", "or", "xor"], INTEGERS)
LOAD_REDUCTIONS = {
    "add": [*SUMS, *BYTES],
    **dict.fromkeys(["min", "max"], (*INTEGERS, *HALVES, *BYTES)),
    **BITWISE,
}
MULTIMEM_REDS = {"add": SUMS, "min": INTEGERS, "max": INTEGERS, **BITWISE}
DEVICES, WIDTH = 3, 16


def gmem(shape, element):
    return f"!mgpu.gmem<{shaped(shape, element)}>"


def for_each_element(program, rng, element, label, update, combine, in_smem=False):
    """Lines that run `update` on each element, and check the old and the new values."""
    before, operands = random_array(rng, (2, WIDTH), element)
    operands[:4] = before[:4]
    before[4] = 0
    given, scalar = program.input(operands), element.removeprefix("u")
    cells = program.expect(
        f"{label} {element}", combine(before, operands).astype(before.dtype), before
    )
    old = program.expect(f"old of {label} {element}", before)
    ref, target = (smem([WIDTH], element), "%s") if in_smem else (cells.type, cells)
    loop = f"""scf.for %i = {program.index(0)} to {program.index(WIDTH)} step {program.index(1)} {{
        %value = mgpu.load {given}[%i] : {given.type} -> {scalar}
        %old = {update.format(target=f"{target}[%i]")} : {scalar} to {ref}
        mgpu.store %old to {old}[%i] : {scalar} to {old.type}
        }}"""
    if not in_smem:
        return loop
    return f"""mgpu.scope {{
        %s = mgpu.smem.alloc "s" : {ref}
        %before = {cells.load()}
        mgpu.store %before to %s : {cells.tile} to {ref}
        {loop}
        %after = mgpu.load %s : {ref} -> {cells.tile}
        {cells.store("%after")}
        }}"""


@pytest.mark.parametrize("in_smem", [False, True], ids=["gmem", "smem"])
def test_read_modify_writes(program, rng, in_smem):
    for name, (combine, elements, _) in REDUCTIONS.items():
        update = f"mgpu.atomic.rmw {name} relaxed %value to {{target}}"
        program.launch(
            *(
                for_each_element(program, rng, element, name, update, combine, in_smem)
                for element in elements
                if not (in_smem and is_float(element) and name != "add")
            )
        )
    program.check()


def test_exchanges(program, rng):
    update = "mgpu.atomic.exchange acq_rel %value to {target}"
    program.launch(
        *(
            for_each_element(program, rng, element, "exchange", update, lambda _, new: new)
            for element in ["i32", "ui64", "f32", "f64"]
        )
    )
    program.check()


@pytest.mark.parametrize("element", ["i16", "i64", "f32"])
def test_compare_and_swap_compares_bits(program, element):
    dtype = random_array(np.random.default_rng(0), 1, element).dtype
    if is_float(element):
        before, wanted = [1, 1, np.nan, -0.0], [1, 2, np.nan, 0.0]
    else:
        before, wanted = [1, 1, -1, np.iinfo(dtype).min], [1, 2, -1, 0]
    before, wanted = np.array(before, dtype), program.input(np.array(wanted, dtype))
    cells = program.expect("cells", np.where([1, 0, 1, 0], dtype.type(7), before), before)
    old, copied = program.expect("old", before), program.expect("copied", before)
    program.launch(
        f"""%i = mgpu.block_id x
        %new = arith.constant {dtype.type(7)} : {element}
        %wanted = mgpu.load {wanted}[%i] : {wanted.type} -> {element}
        %seen = mgpu.atomic.load acquire {cells}[%i] : {cells.type} -> {element}
        mgpu.atomic.store release %seen to {copied}[%i] : {element} to {copied.type}
        %old = mgpu.atomic.exchange relaxed %new to {cells}[%i] if_equal %wanted
            : {element} to {cells.type}
        mgpu.store %old to {old}[%i] : {element} to {old.type}""",
        options=f"grid({program.index(4)})",
    )
    program.check()


def test_each_agent_gets_its_own_ticket(program):
    count = 2 * 150 * 2 * 4
    counter = program.expect("counter", np.int32([count]), np.int32([0]))
    taken = program.expect("taken", np.ones(count, np.int32))
    program.launch(
        f"""mgpu.warps {{
        %one = arith.constant 1 : i32
        %ticket = mgpu.atomic.rmw add relaxed %one to {counter} scope system : i32 to {counter.type}
        %i = arith.index_cast %ticket : i32 to index
        mgpu.store %one to {taken}[%i] : i32 to {taken.type}
        }}""",
        options=f"grid({program.index(150)}) warpgroups(2) devices [2]",
    )
    program.check()


def launch_and_meet(program, lines):
    """Runs on each device, none of which ends before the others are done."""
    done = program.input(np.zeros(DEVICES, np.int32))
    program.launch(
        *(f"mgpu.scope {{\n{line}\n}}" for line in lines),
        f"""%one = arith.constant 1 : i32
        %devices = arith.constant {DEVICES} : i32
        %all = mgpu.multimem {done} : {done.type} -> !mgpu.gmem<i32>
        %mine = mgpu.shard {done} : {done.type} -> !mgpu.gmem<i32>
        mgpu.semaphore.signal %all, %one : !mgpu.gmem<i32>
        mgpu.semaphore.wait %mine, %devices : !mgpu.gmem<i32>""",
        options=f"devices [{DEVICES}]",
    )


@pytest.mark.parametrize("flags", [["--arch=sm_100a"], []], ids=["blackwell", "inferred"])
def test_loads_that_reduce(program, rng, flags):
    lines = []
    for name, elements in LOAD_REDUCTIONS.items():
        for element in elements if flags else set(elements) & {"f8E4M3FN"}:
            parts = program.input(random_array(rng, (DEVICES, 2 * WIDTH), element))
            terms = parts.array[:, WIDTH:]
            if is_float(element) and terms.itemsize < 4:
                terms = terms.astype(np.float32)
            total = functools.reduce(REDUCTIONS[name][0], terms).astype(parts.array.dtype)
            result = program.expect(f"{name} {element}", np.stack([total] * DEVICES))
            view, part = gmem([2 * WIDTH], element), gmem([WIDTH], element)
            tile = tensor([WIDTH], element)
            lines.append(
                f"""%parts = mgpu.multimem {parts} : {parts.type} -> {view}
                %total = mgpu.multimem.load_reduce {name} %parts{program.at([WIDTH])}
                    : {view} -> {tile}
                %result = mgpu.shard {result} : {result.type} -> {part}
                mgpu.store %total to %result : {tile} to {part}"""
            )
    launch_and_meet(program, lines)
    program.check(*flags)


def test_reds_reach_every_device(program, rng):
    lines = []
    for name, elements in MULTIMEM_REDS.items():
        for element in elements:
            before, terms = random_array(rng, (2, DEVICES, WIDTH), element)
            if is_float(element):
                # Sums of small integers are exact in any order.
                before, terms = np.round(before), np.round(terms)
            after = functools.reduce(REDUCTIONS[name][0], terms, before)
            result = program.expect(f"{name} {element}", after, before, signed_zeros=False)
            given, part, tile = (
                program.input(terms),
                gmem([WIDTH], element),
                tensor([WIDTH], element),
            )
            lines.append(
                f"""%given = mgpu.shard {given} : {given.type} -> {part}
                %term = mgpu.load %given : {part} -> {tile}
                %parts = mgpu.multimem {result} : {result.type} -> {part}
                mgpu.red {name} %term to %parts scope system : {tile} to {part}"""
            )
    launch_and_meet(program, lines)
    program.check()


def test_dma_between_strided_views(program, rng):
    source = program.input(random_array(rng, (6, 10), "f16"))
    expected = np.zeros((5, 4), np.float16)
    expected[:, 1:] = source.array[1::2, ::2].T
    target = program.expect("target", expected, np.zeros_like(expected))
    written, read = (program.expect(label, np.int32([30]), np.int32([0])) for label in "wr")
    box, turned = gmem([3, 5], "f16"), gmem([5, 3], "f16")
    program.launch(
        f"""%box = mgpu.slice {source}{program.at([1, 0])} steps [2, 2] : {source.type} -> {box}
        %turned = mgpu.transpose %box [1, 0] : {box} -> {turned}
        %place = mgpu.slice {target}{program.at([0, 1])} : {target.type} -> {turned}
        mgpu.dma %turned to %place signal {written} sent {read}
            : {turned} to {turned}, {written.type}, {read.type}"""
    )
    program.check()


def test_device_ids_count_along_the_last_axis_first(program):
    by_place = program.expect("by place", np.arange(6).reshape(2, 3))
    own = program.expect("own", np.arange(6).reshape(2, 3))
    flat = program.expect("flat", np.arange(6))
    program.launch(
        f"""%id = mgpu.device_id
        %row = mgpu.device_id axis 0
        %column = mgpu.device_id axis 1
        %value = arith.index_cast %id : index to i64
        %a = mgpu.shard {by_place}[%row, %column] : {by_place.type} -> !mgpu.gmem<i64>
        %b = mgpu.shard {own} : {own.type} -> !mgpu.gmem<i64>
        %c = mgpu.shard {flat}[%id] : {flat.type} -> !mgpu.gmem<i64>""",
        *(f"mgpu.store %value to %{name} : i64 to !mgpu.gmem<i64>" for name in "abc"),
        options="devices [2, 3]",
    )
    program.check()


def with_semaphore(blocks, options, body):
    return f"""func.func @main() {{
      %c0 = arith.constant 0 : index
      %blocks = arith.constant {blocks} : index
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %all = arith.constant {blocks} : i32
      %sem = memref.alloc() : memref<i32>
      memref.store %zero, %sem[] : memref<i32>
      mgpu.launch grid(%blocks) {options} {{
        {body}
      }}
      return
    }}"""


@pytest.mark.parametrize(
    ("blocks", "turn"), [(3, "%later"), (300, "%place")], ids=["last-first", "more-than-fit"]
)
def test_prints_come_in_grid_order_and_once(tmp_path, blocks, turn):
    body = f"""%block = mgpu.block_id x
        %place = arith.index_cast %block : index to i32
        %rest = arith.subi %all, %place : i32
        %later = arith.subi %rest, %one : i32
        mgpu.semaphore.wait %sem, {turn} keep : memref<i32>
        mgpu.semaphore.signal %sem, %one : memref<i32>
        mgpu.print "at {{}}", %block : index"""
    (tmp_path / "p.mlir").write_text(with_semaphore(blocks, "", body))
    done = mgpu_opt(tmp_path, "p.mlir", "--interpret")
    assert done.returncode == PASSED, done.stderr
    lines = [line for line in done.stdout.splitlines() if line.startswith("at ")]
    assert lines == [f"at {block}" for block in range(blocks)]


def test_a_scan_over_more_blocks_than_fit_adds_each_term_once(program, rng):
    terms = rng.integers(0, 100, 400, np.int32)
    sums = program.expect("sums", np.cumsum(terms, dtype=np.int32), terms)
    counters = program.expect("counters", np.int32([400, 400]), np.int32([0, 0]))
    c0, c1 = program.index(0), program.index(1)
    program.launch(
        f"""%one = arith.constant 1 : i32
        %ticket = mgpu.atomic.rmw add relaxed %one to {counters}[{c0}] : i32 to {counters.type}
        %i = arith.index_cast %ticket : i32 to index
        mgpu.semaphore.wait {counters}[{c1}], %ticket keep : {counters.type}
        %has_previous = arith.cmpi ugt, %i, {c0} : index
        scf.if %has_previous {{
          %previous = arith.subi %i, {c1} : index
          %so_far = mgpu.load {sums}[%previous] : {sums.type} -> i32
          mgpu.red add %so_far to {sums}[%i] : i32 to {sums.type}
        }}
        mgpu.semaphore.signal {counters}[{c1}], %one : {counters.type}""",
        options=f"grid({program.index(400)})",
    )
    program.check()


GRID_BARRIER = """%warpgroup = mgpu.warpgroup_id
    %leads = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %leads {
      mgpu.semaphore.signal %sem, %one : memref<i32>
      mgpu.semaphore.wait %sem, %all keep : memref<i32>
    }"""


@pytest.mark.parametrize(
    ("options", "smem_bytes", "room", "cluster"),
    [
        ("registers(24)", 0, 3 * 16, 1),
        ("warpgroups(3) registers(56)", 0, 3 * 3, 1),
        ("registers(24)", 75 * 1024, 3 * 3, 1),
        ("registers(24)", 75 * 1024 + 128, 3 * 2, 1),
        ("cluster [4] registers(255)", 0, 4, 4),
    ],
    ids=["threads", "registers", "smem", "more-smem", "clusters"],
)
def test_a_grid_barrier_needs_every_block_resident(run, options, smem_bytes, room, cluster):
    body = f'%s = mgpu.smem.alloc "s" : {smem([smem_bytes], "i8")}\n' * bool(smem_bytes)
    fits, overflows = (
        run(with_semaphore(blocks, options, body + GRID_BARRIER), flags=["--sms=3"])
        for blocks in (room, room + cluster)
    )
    fits.clean_outputs()
    assert [error["rule"] for error in overflows.errors] == ["GL6"], overflows.stderr


@pytest.mark.parametrize(("blocks", "devices"), [(1_000_000, 1), (300, 128)])
def test_a_huge_grid_that_waits_gets_one_finding(run, blocks, devices):
    wait = "mgpu.semaphore.wait %sem, %one : memref<i32>"
    result = run(with_semaphore(blocks, f"devices [{devices}]", wait))
    assert result.status in (FAILED, INCOMPLETE), result.stderr
    (finding,) = result.report["findings"]
    assert finding["rule"] in ("GL6", "GL7", "RUN4")


def test_a_failure_on_one_device_ends_the_others(run):
    body = """%device = mgpu.device_id
        %is_other = arith.cmpi ne, %device, %blocks : index
        mgpu.assert %is_other, "device 2 fails"
        mgpu.semaphore.wait %sem, %one : memref<i32>"""
    result = run(with_semaphore(2, "devices [4]", body))
    assert [finding["rule"] for finding in result.report["findings"]] == ["RUN1"], result.stderr


def test_an_empty_grid_waits_for_nothing(run):
    run(with_semaphore(0, "devices [2]", GRID_BARRIER)).clean_outputs()
