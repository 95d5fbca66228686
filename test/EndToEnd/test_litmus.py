"""Litmus tests get the verdict that `memory_model` derives from the PTX memory model.

Each family is a product of placements, scopes, orders and fences, of which a fixed
sample runs. MGPU_LITMUS_SAMPLE sets its size.
"""

import bisect
import itertools
import os
import random
import re
from dataclasses import replace

import pytest
from harness import mgpu_opt
from memory_model import SCOPES, Op, Place, verdicts
from tiles import Program

SAMPLE = int(os.environ.get("MGPU_LITMUS_SAMPLE", "12"))

PAIRS = [(Place(), Place(**{level: 1})) for level in Place._fields]
PAIRS += [pair[::-1] for pair in PAIRS]
TRIPLES = [
    triple
    for near, far in itertools.combinations_with_replacement(Place._fields[::-1], 2)
    for triple in itertools.permutations(
        (Place(), Place(**{near: 1}), Place(**{far: 2 if near == far else 1}))
    )
]
READ, WRITE = Op("read", "data"), Op("write", "data")


def fence(order, scope):
    return Op("fence", None, order, scope)


def post(cell):
    """With `gate`, fixes the schedule. It orders nothing unless fences are about."""
    return Op("store", cell, "relaxed", "system")


def gate(cell):
    return Op("load", cell, "relaxed", "system", until=1)


def ordered(op, form, scope, is_release):
    """`op` as a release or an acquire. A form is an order of the op, or 'fence <order>'."""
    if not form.startswith("fence"):
        return [replace(op, order=form, scope=scope)]
    # The op keeps a wide scope, so that only the fence decides.
    ops = [fence(form.split()[1], scope), replace(op, order="relaxed", scope="system")]
    return ops if is_release else ops[::-1]


def release(op, form, scope):
    return ordered(op, form, scope, True)


def acquire(op, form, scope):
    return ordered(op, form, scope, False)


RELEASES = ["release", "fence release", "fence acq_rel", "fence sc"]
ACQUIRES = ["acquire", "fence acquire", "fence acq_rel", "fence sc"]
ANY_RELEASE = [*RELEASES, "relaxed", "fence acquire"]
ANY_ACQUIRE = [*ACQUIRES, "relaxed", "fence release"]
STORE, ADD = Op("store", "flag"), Op("add", "flag")
POLL = Op("load", "flag", until=1)

FAMILIES = {}


def family(*axes):
    """Registers a function from one choice on each axis to the ops of each thread."""

    def register(build):
        FAMILIES[build.__name__] = build, axes
        return build

    return register


@family(PAIRS, ["store", "add", "red", "swap"], ANY_RELEASE, SCOPES, ANY_ACQUIRE, SCOPES)
def message_passing(kind, out, out_scope, into, in_scope):
    return (
        [WRITE, *release(Op(kind, "flag"), out, out_scope)],
        [*acquire(POLL, into, in_scope), READ],
    )


@family(PAIRS, ANY_RELEASE, SCOPES, ANY_ACQUIRE, SCOPES)
def buffer_reuse(out, out_scope, into, in_scope):
    return [READ, *release(STORE, out, out_scope)], [*acquire(POLL, into, in_scope), WRITE]


@family(PAIRS, SCOPES, SCOPES, SCOPES, SCOPES)
def fences_and_flags_of_other_scopes(first, store, load, last):
    return (
        [WRITE, fence("release", first), Op("store", "flag", "relaxed", store)],
        [Op("load", "flag", "relaxed", load, until=1), fence("acquire", last), READ],
    )


@family(PAIRS, range(6), range(6))
def misplaced_fences(writer, reader):
    out = [WRITE, fence("acq_rel", "system"), post("flag")]
    into = [gate("flag"), fence("acq_rel", "system"), READ]
    return list(itertools.permutations(out))[writer], list(itertools.permutations(into))[reader]


@family(PAIRS, ["flag", "other"], ["store", "add"], SCOPES, [False, True])
def release_then_relaxed_write(cell, kind, scope, writes_between):
    first = Op("store", cell, "release", scope, value=0)
    head = [first, WRITE] if writes_between else [WRITE, first]
    return (
        [*head, Op(kind, "flag", "relaxed", "system"), post("go")],
        [gate("go"), Op("load", "flag", "acquire", "system"), READ],
    )


@family(PAIRS, ["flag", "other"], ["load", "add"], SCOPES)
def relaxed_read_then_acquire(cell, kind, scope):
    return (
        [WRITE, Op("store", "flag", "release", "system")],
        [gate("flag"), Op(kind, cell, "acquire", scope), READ],
    )


@family(PAIRS, ["flag", "other"], SCOPES)
def relaxed_read_then_acquire_of_a_new_value(cell, scope):
    writer, (poll, *rest) = relaxed_read_then_acquire(cell, "load", scope)
    return writer, [poll, Op("store", "flag", "relaxed", "system", value=2), *rest]


@family(PAIRS, ["red", "add", "swap", "load", "store"], ACQUIRES[1:], SCOPES)
def what_a_fence_acquires_through(kind, form, scope):
    return (
        [WRITE, Op("store", "flag", "release", "system"), post("go")],
        [gate("go"), *acquire(Op(kind, "flag"), form, scope), READ],
    )


@family(TRIPLES, ["add", "red", "swap", "store"], SCOPES, RELEASES, SCOPES, ACQUIRES, SCOPES)
def release_sequence(kind, middle_scope, out, out_scope, into, in_scope):
    return (
        [WRITE, *release(STORE, out, out_scope)],
        [gate("flag"), Op(kind, "flag", "relaxed", middle_scope), post("go")],
        [gate("go"), *acquire(Op("load", "flag"), into, in_scope), READ],
    )


@family(TRIPLES, SCOPES, SCOPES, ["acquire", "fence acquire", "relaxed"], ANY_RELEASE)
def release_chain(first, second, into, out):
    return (
        [WRITE, *release(STORE, "release", first)],
        [*acquire(POLL, into, first), *release(Op("store", "next"), out, second)],
        [Op("load", "next", "acquire", second, until=1), READ],
    )


# Six sc fences would have too many orders to try.
@family(
    TRIPLES,
    ["add", "red"],
    [form for form in ANY_RELEASE if form != "fence sc"],
    SCOPES,
    [form for form in ANY_ACQUIRE if form != "fence sc"],
    SCOPES,
)
def counter_barrier(kind, out, out_scope, into, in_scope):
    arrive = release(Op(kind, "flag"), out, out_scope)
    wait = acquire(Op("load", "flag", until=3), into, in_scope)
    more = Op("read", "more")
    return (
        [WRITE, *arrive, *wait, more],
        [Op("write", "more"), *arrive, *wait, READ],
        [*arrive, *wait, READ, more],
    )


@family(TRIPLES, ["relaxed", "acquire", "release", "acq_rel"], SCOPES, [False, True])
def last_one_out(order, scope, resets):
    """The last to arrive either reads what the others wrote, or resets the counter."""
    arrive = Op("add", "flag", order, scope, only_if=2)
    tail = [Op("write", "flag", value=0)] if resets else [READ, Op("read", "more")]
    return [WRITE, arrive, *tail], [Op("write", "more"), arrive, *tail], [arrive, *tail]


@family(PAIRS, ANY_ACQUIRE, SCOPES, ["store", "swap"], ANY_RELEASE, SCOPES)
def spin_lock(into, in_scope, kind, out, out_scope):
    lock = acquire(Op("cas", "flag", until=0), into, in_scope)
    return [[*lock, READ, WRITE, *release(Op(kind, "flag", value=0), out, out_scope)]] * 2


@family(TRIPLES, ["sc", "acq_rel"], SCOPES, ["sc", "acq_rel"], SCOPES, [True, True, False])
def store_buffering(first, first_scope, second, second_scope, misses_store):
    """A load that misses a store puts its own fence first. The relay has no fence."""
    probe = Op("load", "flag" if misses_store else "other", "relaxed", "system")
    return (
        [WRITE, fence(first, first_scope), probe, post("go")],
        [gate("go"), post("next")],
        [gate("next"), post("flag"), fence(second, second_scope), READ],
    )


ACCESSES = [Op("read", "flag"), Op("write", "flag")] + [
    Op(kind, "flag", "relaxed", scope)
    for kind in ("load", "store", "add", "red")
    for scope in SCOPES
]


@family(PAIRS, ACCESSES, ACCESSES)
def two_accesses(first, second):
    return [first], [second]


@family(PAIRS, SCOPES, SCOPES, ["read", "write"], ["store", "add", "red"])
def plain_access_after_observing(out_scope, in_scope, plain, kind):
    poll = Op("load", "flag", "relaxed", in_scope, until=1)
    return [Op(kind, "flag", "relaxed", out_scope)], [poll, Op(plain, "flag")]


def spell(op, name, ref):
    """The op as MLIR, and what opens a region that the thread's later ops go in."""
    value, cell, scope = f"%v{op.value}", f"%{op.cell}", f"scope {op.scope}"
    written = f"{value} to {cell}"
    types = f": i32 to {ref}"
    text = {
        "read": f"{name} = mgpu.load {cell} : {ref} -> i32",
        "write": f"mgpu.store {written} {types}",
        "load": f"{name} = mgpu.atomic.load {op.order} {cell} {scope} : {ref} -> i32",
        "store": f"mgpu.atomic.store {op.order} {written} {scope} {types}",
        "add": f"{name} = mgpu.atomic.rmw add {op.order} {written} {scope} {types}",
        "red": f"mgpu.red add {'release' if op.releases else ''} {written} {scope} {types}",
        "swap": f"{name} = mgpu.atomic.exchange {op.order} {written} {scope} {types}",
        "cas": f"{name} = mgpu.atomic.exchange {op.order} {written} "
        f"if_equal %v{op.until} {scope} {types}",
        "fence": f"mgpu.fence {op.order} {scope}",
    }[op.kind]
    if op.kind == "add" and op.until is None:
        # Otherwise mgpu lets it read nothing, as it could in another execution.
        text += f"\nmgpu.expect_eq {name}, {name} : i32"
    if op.until is not None:
        return (
            f"scf.while : () -> () {{\n{text}\n%again = arith.cmpi ne, {name}, %v{op.until} : i32\n"
            "scf.condition(%again)\n} do {\nscf.yield\n}"
        )
    if op.only_if is not None:
        return f"{text}\n%goes_on = arith.cmpi eq, {name}, %v{op.only_if} : i32\nscf.if %goes_on {{"
    return text


def to_mlir(threads, prefers_smem):
    size = Place(*(max(coordinates) + 1 for coordinates in zip(*threads, strict=True)))
    cells = sorted({op.cell for ops in threads.values() for op in ops} - {None})
    in_smem = prefers_smem and size[:3] == (1, 1, 1)
    ref = "!mgpu.smem<i32>" if in_smem else "memref<i32>"
    clear = [f"mgpu.store %v0 to %{cell} : i32 to {ref}" for cell in cells]
    program, lines = Program(folder=None), []
    program.body += [f"%v{i} = arith.constant {i} : i32" for i in range(4)]
    if not in_smem:
        program.body += [f'%{c} = memref.alloc() {{mgpu.name = "{c}"}} : {ref}' for c in cells]
        program.body += clear
    options = (
        f"grid({program.index(size.block)}, {program.index(size.cluster)}) cluster [{size.block}] "
        f"warpgroups({size.warpgroup}) {f'devices [{size.device}]' * (size.device > 1)}"
    )
    ids = Place("device_id", "block_id y", "block_id x", "warpgroup_id", "warp_id")
    if in_smem:
        lines += [f'%{cell} = mgpu.smem.alloc "{cell}" : {ref}' for cell in cells]
        lines += ["%w = mgpu.warpgroup_id"]
        lines += [f"%clears = arith.cmpi eq, %w, {program.index(0)} : index"]
        lines += ["scf.if %clears {", *clear, "}", "mgpu.barrier.sync"]
    lines.append("mgpu.warps {" if size.warp > 1 else "scf.execute_region {")
    levels = [level for level, extent in enumerate(size) if extent > 1]
    lines += [f"%id{level} = mgpu.{ids[level]}" for level in levels]
    for place, ops in threads.items():
        for level in levels:
            name = f"%is{level}_{'_'.join(map(str, place))}"
            lines += [f"{name} = arith.cmpi eq, %id{level}, {program.index(place[level])} : index"]
            lines += [f"scf.if {name} {{"]
        lines += [spell(op, f"%r{i}", ref) for i, op in enumerate(ops)]
        lines += ["}"] * (len(levels) + sum(op.only_if is not None for op in ops))
    program.launch(*lines, "}" if size.warp > 1 else "scf.yield\n}", options=options)
    return program.text()


def sample(name):
    """Cases with their verdicts. Up to half are free of races, which few are by chance."""
    build, axes = FAMILIES[name]
    choices = list(itertools.product(*axes))
    random.Random(name).shuffle(choices)
    clean, racy = [], []
    for places, *options in choices[: 20 * SAMPLE]:
        threads = dict(zip(places, build(*options), strict=True))
        races = verdicts(threads)
        (racy if any(races) else clean).append((threads, races))
        if min(len(clean), len(racy)) >= SAMPLE // 2:
            break
    return clean[: SAMPLE // 2] + racy[: SAMPLE // 2]


def run_all(folder, programs):
    """Gives the errors and warnings of each program, from one process."""
    parts = [f"{program}// -----\n" for program in programs]
    (folder / "all.mlir").write_text("".join(parts).removesuffix("// -----\n"))
    ends = list(itertools.accumulate(part.count("\n") for part in parts))
    done = mgpu_opt(folder, "all.mlir", "--interpret", "--split-input-file")
    assert done.returncode >= 0, done.stderr
    findings = [[] for _ in programs]
    for line in re.findall(r"^.*\b(?:error|warning): .*", done.stderr, re.M):
        number = re.search(r"all\.mlir:(\d+)", line)
        assert number, line
        findings[bisect.bisect_right(ends, int(number[1]))].append(line)
    return findings


def disagreement(races, findings):
    """The runtime runs one schedule, so it has to agree with one execution."""
    reported = set()
    for finding in findings:
        match = re.search(r"error: data-race \[(\w+)\]: .*?'(\w+)'", finding)
        if not match:
            return "a finding is no race"
        rule, cell = match.groups()
        if rule not in (("GL1", "HB1") if cell in ("data", "more") else ("HB2", "GL1", "HB1")):
            return f"{rule} is the wrong rule for '{cell}'"
        reported.add(cell)
    # Once the flag itself races, what else is reported does not matter.
    if reported not in races and not any("flag" in reported & each for each in races):
        return f"races on {sorted(reported)}, expected one of {[sorted(each) for each in races]}"
    return None


@pytest.mark.parametrize("name", FAMILIES)
def test_verdicts(tmp_path, name):
    cases = sample(name)
    assert {any(races) for _, races in cases} == {False, True}
    programs = [to_mlir(threads, i % 2) for i, (threads, _) in enumerate(cases)]
    failures = []
    for i, findings in enumerate(run_all(tmp_path, programs)):
        if problem := disagreement(cases[i][1], findings):
            path = tmp_path / f"case{i}.mlir"
            path.write_text(programs[i])
            failures.append(f"{path}: {problem}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(
    ("threads", "cells"),
    [
        (message_passing("store", "fence sc", "system", "fence sc", "system"), set()),
        (message_passing("store", "release", "device", "acquire", "device"), set()),
        (message_passing("store", "relaxed", "device", "acquire", "device"), {"data"}),
        (message_passing("store", "release", "device", "fence acquire", "cluster"), {"data"}),
        (message_passing("store", "release", "block", "acquire", "device"), {"data", "flag"}),
        (store_buffering("sc", "device", "sc", "device", True), set()),
        (store_buffering("sc", "device", "acq_rel", "device", True), {"data"}),
        (store_buffering("sc", "device", "sc", "device", False), {"data"}),
    ],
)
def test_the_model_on_known_cases(threads, cells):
    assert verdicts({Place(cluster=i): ops for i, ops in enumerate(threads)}) == {frozenset(cells)}
