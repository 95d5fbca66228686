"""DMAs and semaphores of TPU kernels: in a core, between cores and between devices."""

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from kernels import (
    assert_finding,
    assert_same,
    check_twin,
    integers,
    like,
    marks,
    run_clean,
    run_failing,
    twins,
)

DEVICES = 4
X = integers((8, 128))
SHARDS = integers((DEVICES * 8, 128))
DMA, REGULAR = pltpu.SemaphoreType.DMA, pltpu.SemaphoreType.REGULAR
TILE = pltpu.VMEM(X.shape, X.dtype)
IN_HBM = pl.BlockSpec(memory_space=pl.ANY)


def from_hbm(body, *scratch, **options):
    return pl.pallas_call(body, like(X), in_specs=[IN_HBM], scratch_shapes=scratch, **options)


def on_two_cores(body, *scratch):
    mesh = pltpu.TensorCoreMesh(axis_name="core", num_cores=2)
    return pl.kernel(body, like(X), mesh=mesh, scratch_types=scratch)


def on_mesh(call, **axes):
    axes = axes or {"ring": DEVICES}
    mesh = jax.sharding.Mesh(np.reshape(jax.devices()[:DEVICES], [*axes.values()]), [*axes])
    rows = jax.P(tuple(axes))
    return jax.jit(jax.shard_map(call, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False))


def early_read(buggy, **options):
    def body(x, out, tile, done):
        copy = pltpu.async_copy(x, tile, done)  # copies
        if not buggy:
            copy.wait()
        out[...] = tile[...]  # reads
        if buggy:
            copy.wait()

    return from_hbm(body, TILE, DMA, **options)


@twins
def test_a_read_before_the_wait(buggy):
    check_twin(buggy, early_read(buggy), [X], X, ("DMA1", "tile", "copies", "reads"), arch="tpu")


def test_a_race_counts_whatever_the_params_say():
    [race] = run_failing(early_read(True, interpret=pltpu.InterpretParams()), X, arch="tpu")
    assert race.rule == "DMA1"


@twins
def test_a_wait_for_one_of_two_copies_completes_neither(buggy):
    def body(x, out, tile, done):
        first = pltpu.async_copy(x.at[:4], tile.at[:4], done.at[0])  # copies
        second = pltpu.async_copy(x.at[4:], tile.at[4:], done.at[0 if buggy else 1])
        first.wait()
        out[:4] = tile[:4]  # reads
        second.wait()
        out[4:] = tile[4:]

    finding = ("DMA1", "tile", "copies", "reads")
    check_twin(buggy, from_hbm(body, TILE, DMA((2,))), [X], X, finding, arch="tpu")


def test_copies_and_waits_of_a_dynamic_size():
    def body(rows, x, out, done):
        out[...] = jnp.zeros_like(out)
        pltpu.async_copy(x.at[pl.ds(0, rows[0])], out.at[pl.ds(1, rows[0])], done)
        pltpu.async_copy(x.at[7], out.at[0], done)
        both = out.at[pl.ds(0, rows[0] + 1)]
        pltpu.make_async_copy(both, both, done).wait()

    in_specs = [pl.BlockSpec(memory_space=pltpu.SMEM), IN_HBM]
    call = pl.pallas_call(body, like(X), in_specs=in_specs, scratch_shapes=[DMA])
    expected = np.concatenate([X[7:], X[:3], 0 * X[:4]])
    assert_same(run_clean(call, np.array([3], np.int32), X, arch="tpu"), expected)


def test_a_copy_from_a_ref_that_is_chosen():
    def body(x, y, out, done):
        row = pl.program_id(0)
        pltpu.async_copy(pl.select_ref(row % 2, x, y).at[row], out.at[row], done).wait()

    call = pl.pallas_call(body, like(X), grid=(8,), in_specs=[IN_HBM] * 2, scratch_shapes=[DMA])
    expected = np.where(np.arange(8)[:, None] % 2, X + 9, X)
    assert_same(run_clean(call, X, X + 9, arch="tpu"), expected)


def test_a_copy_between_different_shapes_is_refused():
    def body(x, out):
        pltpu.sync_copy(x.at[:4], out)

    with pytest.raises(ValueError, match=r"float32\[4, 128\] of 'x'"):
        run_clean(from_hbm(body), X, arch="tpu")


def test_a_slice_bounds_what_is_taken_of_it():
    def body(x, out):
        out[...] = x[...]
        out[0] = x.at[:4][pl.program_id(0) + 4]  # reads

    [finding] = run_failing(pl.pallas_call(body, like(X), grid=(1,)), X, arch="tpu")
    assert_finding(finding, "MEM1", "x", "reads")


@twins
def test_a_copy_that_outlives_its_scope(buggy):
    def body(x, out, done):
        def scoped(tile):
            tile[...] = jnp.ones_like(tile)
            copy = pltpu.async_copy(tile, out, done)  # copies
            if not buggy:
                copy.wait()

        pl.run_scoped(scoped, TILE)  # frees
        if buggy:
            pltpu.make_async_copy(x, out, done).wait()

    finding = ("DMA1", "tile", "copies", "frees")
    check_twin(buggy, from_hbm(body, DMA), [X], np.ones_like(X), finding, arch="tpu")


def test_a_semaphore_left_non_zero():
    def body(x, out):
        def scoped(tokens):
            pl.semaphore_signal(tokens.at[1], 3 * lax.axis_index("core"))  # signals
            pl.semaphore_wait(tokens.at[1], pl.semaphore_read(tokens.at[1]) // 3)

        pl.run_scoped(scoped, REGULAR((2,)))  # allocates

    [finding] = run_failing(on_two_cores(body), X, arch="tpu")
    assert_finding(finding, "DMA2", "tokens", "allocates", "signals")
    assert "'tokens'[1] on core 1 is 2 " in finding.message


@twins
def test_cores_hand_over_through_hbm(buggy):
    def body(x, out, tile, ready):
        @pl.when(lax.axis_index("core") == 0)
        def _():
            pltpu.sync_copy(x, out)  # produces
            pl.semaphore_signal(ready, device_id={"core": 1})

        @pl.when(lax.axis_index("core") == 1)
        def _():
            if not buggy:
                pl.semaphore_wait(ready)
            pltpu.sync_copy(out, tile)  # consumes
            if buggy:
                pl.semaphore_wait(ready)
            tile[...] += 1
            pltpu.sync_copy(tile, out)

    finding = ("DMA1", "out", "produces", "consumes")
    check_twin(buggy, on_two_cores(body, TILE, REGULAR), [X], X + 1, finding, arch="tpu")


@pytest.mark.filterwarnings("ignore:.*core_map is deprecated")
def test_core_map_copies_to_the_other_core():
    @jax.jit
    def swap_halves(x):
        ref = jax.new_ref(x)

        @pl.core_map(pltpu.TensorCoreMesh(axis_name="core", num_cores=2))
        def _():
            def scoped(half, sent, received, met):
                core = lax.axis_index("core")
                pl.semaphore_signal(met, core_index=1 - core)
                pl.semaphore_wait(met)
                own = ref.at[pl.ds(4 * core, 4)]
                pltpu.async_remote_copy(own, half, sent, received, {"core": 1 - core}).wait()
                pltpu.sync_copy(half, own)

            pl.run_scoped(scoped, pltpu.VMEM((4, 128), X.dtype), DMA, DMA, REGULAR)

        return ref[...]

    assert_same(run_clean(swap_halves, X, arch="tpu"), np.roll(X, 4, 0))


def test_core_barrier_on_a_global_semaphore():
    def body(x, out):
        core = lax.axis_index("core")
        pl.when(core == 0)(lambda: pltpu.sync_copy(x, out))
        pltpu.core_barrier(pl.get_global(REGULAR), core_axis_name="core")
        pl.when(core == 1)(lambda: pltpu.sync_copy(x.at[0], out.at[1]))

    assert_same(run_clean(on_two_cores(body), X, arch="tpu"), X[[0, 0, 2, 3, 4, 5, 6, 7]])


def test_a_core_that_does_not_exist():
    def body(x, out, ready):
        pl.semaphore_signal(ready, core_index=2)  # signals

    [finding] = run_failing(on_two_cores(body, REGULAR), X, arch="tpu")
    assert (finding.kind, marks(finding)) == ("assertion", {"signals"})


@pytest.mark.filterwarnings("ignore:.*device_id_type")
@pytest.mark.parametrize("form", ["logical", "tuple", "dict"])
def test_device_ids(form):
    def body(x, out, sent, received):
        row, column = lax.axis_index("row"), lax.axis_index("column")
        peer = {
            "logical": (2 * (1 - row) + column, pl.DeviceIdType.LOGICAL),
            "tuple": ((1 - row, column),),
            "dict": ({"row": 1 - row},),
        }
        pltpu.async_remote_copy(x, out, sent, received, *peer[form]).wait()

    call = on_mesh(from_hbm(body, DMA, DMA), row=2, column=2)
    assert_same(run_clean(call, SHARDS, arch="tpu"), np.roll(SHARDS, 16, 0))


def test_skip_device_barrier_lets_a_copy_come_before_the_kernel():
    def body(x, out, sent, received):
        pltpu.async_remote_copy(x, out, sent, received, lax.axis_index("ring") ^ 1).wait()  # sends

    params = pltpu.CompilerParams(skip_device_barrier=True)
    call = on_mesh(from_hbm(body, DMA, DMA, compiler_params=params))
    [finding] = run_failing(call, SHARDS, arch="tpu")
    assert_finding(finding, "GL8", "out", "sends")


def test_a_mesh_of_cores_has_the_size_of_the_simulated_device():
    def copy(x):
        mesh = pltpu.TensorCoreMesh(axis_name="core")
        assert mesh.num_cores == 1
        return pl.kernel(lambda x, out: pltpu.sync_copy(x, out), like(x), mesh=mesh)(x)

    assert_same(run_clean(on_mesh(copy), SHARDS, arch="tpu"), SHARDS)


def ring_all_reduce(without=None):
    """Each device passes on what it got last, through two slots that it takes in turn."""

    def body(x, out, slots, sent, received, free):
        step, me = pl.program_id(0), lax.axis_index("ring")
        left, right = {"ring": (me + DEVICES - 1) % DEVICES}, {"ring": (me + 1) % DEVICES}
        own, other = step % 2, 1 - step % 2

        def do(name, action, *args, **kwargs):
            if name != without:
                action(*args, **kwargs)

        @pl.when(step == 0)
        def _():
            started = pltpu.get_barrier_semaphore()
            do("start signal", pl.semaphore_signal, started, device_id=left)
            do("start wait", pl.semaphore_wait, started)
            out[...] = slots[0] = x[...]

        @pl.when(step > 0)
        def _():
            do("free wait", pl.semaphore_wait, free)

        copy = pltpu.make_async_remote_copy(
            slots.at[own], slots.at[other], sent, received.at[other], right
        )
        copy.start()  # sends
        do("send wait", copy.wait_send)

        @pl.when(step < DEVICES - 2)
        def _():
            do("free signal", pl.semaphore_signal, free, device_id=left)

        do("receive wait", copy.wait_recv)
        out[...] += slots[other]  # adds

    return on_mesh(
        pl.pallas_call(
            body,
            like(X),
            grid=(DEVICES - 1,),
            scratch_shapes=[pltpu.VMEM((2, *X.shape), X.dtype), DMA, DMA((2,)), REGULAR],
            compiler_params=pltpu.CompilerParams(collective_id=0),
        )
    )


def test_ring_all_reduce():
    total = SHARDS.reshape(DEVICES, *X.shape).sum(axis=0)
    assert_same(run_clean(ring_all_reduce(), SHARDS, arch="tpu"), np.tile(total, (DEVICES, 1)))


@pytest.mark.parametrize(
    ("without", "rule", "ref"),
    [
        ("start signal", "GL7", "started"),
        ("start wait", "GL8", "slots"),
        ("free signal", "GL7", "free"),
        ("free wait", "DMA1", "slots"),
        ("send wait", "DMA1", "slots"),
        ("receive wait", "DMA1", "slots"),
    ],
)
def test_ring_all_reduce_needs_every_signal_and_wait(without, rule, ref):
    findings = run_failing(ring_all_reduce(without), SHARDS, arch="tpu")
    matching = [f for f in findings if f.rule == rule and f"'{ref}'" in f.message]
    assert matching
    assert rule == "GL7" or any("sends" in marks(finding) for finding in matching)
    assert " core 0" in matching[0].message
    for word in ("block (", "warp", ", by "):
        assert not [finding for finding in findings if word in finding.message]


def test_a_finding_names_devices_and_cores():
    def body(x, out, tile, sent, received):
        @pl.when((lax.axis_index("ring") == 1) & (lax.axis_index("core") == 0))
        def _():
            pltpu.async_remote_copy(x, tile, sent, received, {"ring": 2, "core": 1}).wait_send()

    with mgpu_interpret.interpret("tpu", on_error="warn") as session:
        on_mesh(on_two_cores(body, TILE, DMA, DMA))(SHARDS)
    assert [finding.message for finding in session.findings] == [
        "DMA write of 'tile'[0:8, 0:128] on device 2 core 1 by device 1 core 0 "
        "may come after the kernel has ended on device 2",
        "the semaphore 'received' on device 2 core 1 is 4096 when the kernel ends",
    ]


def meet_neighbours():
    barrier, own = pltpu.get_barrier_semaphore(), lax.axis_index("ring")
    for step in (1, DEVICES - 1):
        pl.semaphore_signal(barrier, device_id={"ring": (own + step) % DEVICES})
    pl.semaphore_wait(barrier, 2)


def with_id(body, number, *scratch):
    params = pltpu.CompilerParams(collective_id=number)
    return on_mesh(pl.pallas_call(body, like(X), scratch_shapes=scratch, compiler_params=params))


@twins
def test_a_peer_waits_for_a_scope_that_reuses_memory(buggy):
    def body(x, out, sent, received):
        if buggy:
            meet_neighbours()

        def stage(earlier):
            earlier[...] = x[...]
            out[...] = earlier[...]

        pl.run_scoped(stage, TILE)

        @pl.with_scoped(TILE)
        def _receive(slot):
            if not buggy:
                meet_neighbours()
            right = {"ring": (lax.axis_index("ring") + 1) % DEVICES}
            pltpu.async_remote_copy(x, slot, sent, received, right).wait()
            out[...] = slot[...]

        _receive()

    function = with_id(body, 0, DMA, DMA)
    if buggy:
        assert run_failing(function, SHARDS, arch="tpu")[0].kind == "data-race"
    else:
        assert_same(run_clean(function, SHARDS, arch="tpu"), np.roll(SHARDS, 8, axis=0))


@pytest.mark.parametrize(("second_id", "verdict"), [(0, "passed"), (1, "verified")])
def test_kernels_that_share_a_collective_id_are_not_verified(second_id, verdict):
    def adding(amount, number):
        def body(x, out):
            meet_neighbours()
            out[...] = x[...] + amount

        return with_id(body, number)

    first, second = adding(1, 0), adding(2, second_id)
    result = run_clean(lambda x: second(first(x)), SHARDS, arch="tpu", verdict=verdict)
    assert_same(result, SHARDS + 3)


def signal_along(axis, size, steps, semaphore=None):
    semaphore = pltpu.get_barrier_semaphore() if semaphore is None else semaphore
    for step in steps:
        pl.semaphore_signal(semaphore, device_id={axis: (lax.axis_index(axis) + step) % size})
    return semaphore


def meet_all(_):
    pl.semaphore_wait(signal_along("ring", DEVICES, range(1, DEVICES)), DEVICES - 1)


def meet_one(_):
    pl.semaphore_wait(signal_along("ring", DEVICES, [1]))


def meet_twice(_):
    meet_neighbours()

    @pl.with_scoped(REGULAR)
    def _again(second):
        pl.semaphore_wait(signal_along("ring", DEVICES, [1, DEVICES - 1], second), 2)

    _again()


def meet_and_count(out):
    meet_all(out)
    out[...] = jnp.full_like(out, pl.semaphore_read(pltpu.get_barrier_semaphore()))


def work_between_signals(out):
    signal_along("ring", DEVICES, [1])
    out[...] = jnp.zeros_like(out)
    pl.semaphore_wait(signal_along("ring", DEVICES, [2, 3]), DEVICES - 1)


@pytest.mark.parametrize(
    ("meet", "verdict"),
    [
        (meet_all, "verified"),
        (meet_one, "verified"),
        (meet_twice, "verified"),
        (lambda _: meet_neighbours(), "passed"),
        (work_between_signals, "passed"),
        (meet_and_count, "passed"),
    ],
)
def test_a_second_launch_may_signal_a_device_that_is_still_in_the_first(meet, verdict):
    def body(x, out):
        meet(out)
        out[...] = x[...] + 1

    function = with_id(body, 0)
    with mgpu_interpret.interpret("tpu") as session:
        once = jax.block_until_ready(function(SHARDS))
        assert session.verdict == "verified"
        assert_same(function(once), SHARDS + 2)
    assert (session.verdict, session.findings) == (verdict, [])
    reasons = ["launched again" in each.message for each in session.unverified]
    assert reasons == [True] * (verdict == "passed")


@pytest.mark.parametrize(("steps", "verdict"), [((1, 2, 3), "verified"), ((1, 3), "passed")])
def test_a_second_launch_whose_cores_meet_in_groups(steps, verdict):
    def body(x, out):
        pl.semaphore_wait(signal_along("ring", DEVICES, steps), len(steps))
        pl.when(lax.axis_index("core") == 0)(lambda: pltpu.sync_copy(x, out))

    mesh = pltpu.TensorCoreMesh(axis_name="core", num_cores=2)
    params = pltpu.CompilerParams(collective_id=0)
    function = on_mesh(pl.kernel(body, like(X), mesh=mesh, compiler_params=params))
    result = run_clean(lambda x: function(function(x)), SHARDS, arch="tpu", verdict=verdict)
    assert_same(result, SHARDS)
