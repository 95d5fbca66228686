"""Accesses, scopes, copies and barriers."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax._src.pallas import primitives
from jax._src.pallas.mosaic_gpu.interpret.params import InterpretGPUParams
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    PAIR,
    SWIZZLED,
    TWO_WARPGROUPS,
    X,
    assert_finding,
    assert_same,
    at_warpgroup_grain,
    check,
    check_twin,
    integers,
    kernel,
    marks,
    newest_jax,
    oldest_jax,
    run_clean,
    run_failing,
    smem,
    twins,
)
from mgpu_interpret import interpret

MATRIX = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
HALVES = integers((64, 128), np.float16)
BARRIER = plgpu.Barrier()


def fetch(source, target, barrier, **options):
    plgpu.copy_gmem_to_smem(source, target, barrier, **options)
    plgpu.barrier_wait(barrier)


def flush(source, target, **options):
    plgpu.commit_smem()
    plgpu.copy_smem_to_gmem(source, target, **options)
    plgpu.wait_smem_to_gmem(0)


@at_warpgroup_grain
def test_views_of_a_ref():
    def body(x, out):
        row = x[0, 5].astype(jnp.int32)
        out[0][...] = x.at[8:40].at[pl.ds(row, 4), 16:][1:3, ::8]
        out[1][...] = x.reshape(4, 16, 64)[2, row]
        out[2][...] = x.at[:8].transpose((1, 0))[3:19]
        out[3][...] = plgpu.load(x.at[pl.multiple_of(row * 8, 8)])

    expected = [MATRIX[14:16, 16::8], MATRIX[37], MATRIX[:8].T[3:19], MATRIX[40]]
    check(body, [MATRIX], (expected,))


@at_warpgroup_grain
def test_a_transposed_store_to_swizzled_memory():
    def body(x, out, tile):
        tile.transpose((1, 0))[...] = plgpu.layout_cast(x[...], plgpu.Layout.WGMMA_TRANSPOSED)
        flush(tile, out)

    check(body, [HALVES], HALVES.T, [smem(HALVES.T, transforms=SWIZZLED)])


@oldest_jax
def test_transpose_ref():
    def body(x, out):
        out[...] = plgpu.transpose_ref(x, (1, 0))[...]

    # JAX's own lowering cannot compile it.
    assert_same(run_clean(kernel(body, MATRIX.T), MATRIX, level="warpgroup"), MATRIX.T)


@pytest.mark.parametrize("semantics", plgpu.LoweringSemantics)
def test_a_layout_of_the_users_own(semantics):
    layout = plgpu.Layout.TILED(
        plgpu.Tiling(((64,), (2,))),
        warp_dims=(plgpu.Replicated(4),),
        lane_dims=(-2,),
        vector_dim=-1,
    )

    def body(x, out):
        out[...] = plgpu.load(x, layout=layout, optimized=False) + 1

    check(body, [X], X + 1, compiler_params=plgpu.CompilerParams(lowering_semantics=semantics))


@newest_jax
def test_store():
    check(lambda x, out: plgpu.store(out, x[...] + 1, optimized=False), [X], X + 1)


def test_swap_returns_the_old_value():
    def body(x, old, new):
        new[...] = x[...]
        old[...] = jax.ref.swap(new, ..., -x[...])

    check(body, [X], (X, -X))


@twins
@at_warpgroup_grain
def test_a_mask_keeps_a_load_in_bounds(buggy):
    def body(x, out):
        mask = lax.iota(jnp.int32, 128) < (101 if buggy else 100)
        start = x[28].astype(jnp.int32)
        out[...] = primitives.load(x, pl.ds(start, 128), mask=mask, other=-1.0)  # loads

    expected = np.pad(X[28:], (0, 28), constant_values=-1)
    check_twin(buggy, kernel(body), [X], expected, ("MEM1", "x", "loads"))


@twins
@at_warpgroup_grain
def test_masked_stores_race_only_where_their_masks_meet(buggy):
    def body(x, out):
        wg, lane = lax.axis_index("wg"), lax.iota(jnp.int32, 128)
        mask = (lane % 2 == wg) | (buggy & (lane == 7))
        primitives.store(out, slice(None), x[...] * wg.astype(X.dtype), mask=mask)  # stores

    function = kernel(body, **TWO_WARPGROUPS)
    check_twin(buggy, function, [X], X * (X % 2), ("HB1", "out", "stores"))


@pytest.mark.parametrize("index", [-1, 128])
def test_a_store_out_of_bounds(index):
    def body(i, out):
        out[i[...]] = jnp.float32(1)  # stores

    assert_finding(*run_failing(kernel(body), np.int32(index)), "MEM1", "out", "stores")


@at_warpgroup_grain
def test_atomics():
    ops = {"add": np.add, "max": np.maximum, "min": np.minimum}
    ops |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    x = integers((3, 128), np.int32)

    def body(x, out):
        for i, name in enumerate(ops):
            getattr(plgpu, f"atomic_{name}")(out.at[i], x[lax.axis_index("block")])

    def function(x):
        out = jax.new_ref(jnp.full((6, 128), -2))
        kernel(body, (), grid=(3,), grid_names=("block",))(x, out)
        return out[...]

    expected = np.stack([op.reduce(x, initial=-2, dtype=np.int32) for op in ops.values()])
    assert_same(run_clean(function, x), expected)


def test_a_later_scope_does_not_inherit_what_an_earlier_one_wrote():
    def body(x, out):
        @pl.with_scoped(smem())
        def fill(first):
            first[...] = x[...]

        def drain(second):
            out[...] = second[...]  # reads

        fill()
        pl.run_scoped(drain, second=smem())

    assert_finding(
        *run_failing(kernel(body), X, severity={"HB6": "error"}), "HB6", "second", "reads"
    )


RefUnion = getattr(pl, "RefUnion", None) or plgpu.RefUnion


@twins
def test_a_union_is_read_through_the_member_that_was_written(buggy):
    def body(x, out, union):
        floats, ints = union
        ints[...] = x[...].astype(jnp.int32)
        floats[...] = ints[...].astype(jnp.float32) + 1  # writes
        out[...] = (ints if buggy else floats)[...].astype(jnp.float32)  # reads

    function = kernel(body, X, [RefUnion(smem(), smem(X.astype(np.int32)))])
    check_twin(buggy, function, [X], X + 1, ("MEM2", "ints", "writes", "reads"))


@pytest.mark.parametrize("space", ["SMEM", "TMEM"])
def test_the_members_of_a_group_lie_side_by_side(space):
    x = integers((128, 64))

    def body(x, out, union):
        (left, right), _ = union
        for ref, factor in (left, 1), (right, 10):
            if space == "SMEM":
                ref[...] = x[...] * factor
            else:
                plgpu.async_store_tmem(ref, x[...] * factor)
                plgpu.commit_tmem()
        read = plgpu.async_load_tmem if space == "TMEM" else lambda ref: ref[...]
        out[...] = read(left) + read(right)
        if space == "TMEM":
            plgpu.wait_load_tmem()

    half, whole = (getattr(plgpu, space)((128, columns), x.dtype) for columns in (64, 128))
    function = kernel(body, x, [RefUnion([half, half], whole)])
    assert_same(run_clean(function, x, level="warpgroup"), 11 * x)


def test_refs_in_a_container_have_a_finding_each():
    def body(out, held):
        out[...] = sum(held[key][...] for key in "ab")  # reads

    function = kernel(body, X, [{"a": smem(), "b": smem()}])
    for finding, key in zip(run_failing(function, severity={"HB6": "error"}), "ab", strict=True):
        assert_finding(finding, "HB6", f'held["{key}"]', "reads")


@at_warpgroup_grain
def test_too_much_shared_memory():
    def body(x, out, huge):  # defines
        huge[0] = x[...]
        out[...] = huge[0]

    [finding] = run_failing(kernel(body, X, [smem(X, 512)]), X)
    assert (finding.rule, marks(finding)) == ("CAP1", {"defines"})


@pytest.mark.parametrize(
    "dtype", [ml_dtypes.int4, ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16, np.int32]
)
@at_warpgroup_grain
def test_a_round_trip_through_swizzled_memory(dtype):
    x = integers((16, 512), dtype)
    bits = jax.dtypes.itemsize_bits(dtype)
    swizzle = plgpu.find_swizzle(256 * bits)
    layout = (plgpu.TilingTransform((8, swizzle * 8 // bits)), plgpu.SwizzleTransform(swizzle))

    def body(x, out, widened, tile, landed):
        plgpu.async_prefetch(x.at[:, 256:])
        fetch(x.at[:, 256:], tile, landed)
        widened[...] = tile[...].astype(jnp.float32)
        flush(tile, out)

    half = x[:, 256:]
    check(body, [x], (half, half.astype(np.float32)), [smem(half, transforms=layout), BARRIER])


@twins
def test_a_load_is_awaited(buggy):
    def body(x, out, tile, landed):
        plgpu.copy_gmem_to_smem(x, tile, landed)  # copies
        if not buggy:
            plgpu.barrier_wait(landed)
        out[...] = tile[...]  # reads
        if buggy:
            plgpu.barrier_wait(landed)

    function = kernel(body, X, [smem(), BARRIER])
    check_twin(buggy, function, [X], X, ("TMA8", "tile", "copies", "reads"))


@twins
def test_a_store_needs_commit_smem(buggy):
    def body(x, out, tile):
        tile[...] = x[...]  # writes
        if not buggy:
            plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(tile, out)  # copies
        plgpu.wait_smem_to_gmem(0)

    function = kernel(body, X, [smem()])
    check_twin(buggy, function, [X], X, ("PX2", "tile", "writes", "copies"))
    if buggy:
        assert "plgpu.commit_smem()" in run_failing(function, X)[0].fix


@twins
def test_groups_of_stores(buggy):
    def body(x, out, tiles):
        tiles[...] = x[...]
        plgpu.commit_smem()
        for i in range(2):
            plgpu.copy_smem_to_gmem(tiles.at[i], out.at[i], commit_group=False)  # copies
            plgpu.commit_smem_to_gmem_group()
        plgpu.wait_smem_to_gmem(1, wait_read_only=True)
        tiles[int(buggy)] = x[0]  # reuses
        plgpu.wait_smem_to_gmem(0)

    x = np.stack([X, -X])
    check_twin(buggy, kernel(body, x, [smem(x)]), [x], x, ("TMA8", "tiles", "copies", "reuses"))


def test_copies_clip_at_the_edge():
    def body(x, out, padded, tile, landed):
        corner = x[0, 48].astype(jnp.int32)
        fetch(x.at[pl.ds(corner, 32), pl.ds(corner, 32)], tile, landed)
        padded[...] = tile[...]
        flush(tile, out.at[pl.ds(corner - 48, 32), pl.ds(corner - 48, 32)])

    padded = np.pad(MATRIX[48:, 48:], (0, 16))
    with interpret() as session:
        function = kernel(body, (np.zeros((32, 32), "f4"), padded), [smem(padded), BARRIER])
        assert_same(function(MATRIX), (padded, padded))
    assert session.findings == []


@pytest.mark.parametrize(("op", "combine"), [("add", np.add), ("smax", np.maximum)])
def test_a_store_that_reduces(op, combine):
    def body(x, out, tile):
        block = lax.axis_index("block")
        tile[...] = x[block]
        flush(tile, out, reduction_op=op)
        plgpu.copy_smem_to_gmem(tile, out, predicate=block > 5)

    def function(x):
        out = jax.new_ref(jnp.ones(128, jnp.int32))
        kernel(body, (), [smem(x[0])], grid=(3,), grid_names=("block",))(x, out)
        return out[...]

    x = integers((3, 128), np.int32)
    assert_same(run_clean(function, x), combine.reduce(x, initial=1, dtype=np.int32))


def _gather_and_scatter(**options):
    def body(x, rows, gathered, out, tile, landed):
        chosen = plgpu.load(rows, layout=plgpu.Layout.TMA_INDICES, optimized=False)
        fetch(x.at[chosen], tile, landed)
        flush(tile, gathered)
        flush(tile, out.at[chosen], **options)

    return kernel(body, (HALVES, HALVES), [smem(HALVES, transforms=SWIZZLED), BARRIER])


ROWS = np.random.default_rng(0).permutation(64).astype(np.int32)


@newest_jax
def test_gather_and_scatter():
    assert_same(run_clean(_gather_and_scatter(), HALVES, ROWS), (HALVES[ROWS], HALVES))


@newest_jax
@at_warpgroup_grain
def test_a_gather_that_is_sliced_and_shared():
    def body(x, rows, out, tile, landed):
        chosen = plgpu.load(rows, layout=plgpu.Layout.TMA_INDICES, optimized=False)
        fetch(x.at[chosen].at[32:], tile, landed, collective_axes="pair")
        flush(tile, out.at[lax.axis_index("pair")])

    half = HALVES[ROWS[32:]]
    scratch = [smem(half, transforms=SWIZZLED), BARRIER]
    check(body, [HALVES, ROWS], np.stack([half, half]), scratch, **PAIR)


@newest_jax
@at_warpgroup_grain
def test_a_scatter_that_reduces_is_reported():
    [finding] = run_failing(
        _gather_and_scatter(reduction_op="add"), HALVES, ROWS, verdict="incomplete"
    )
    assert "a scatter that reduces" in finding.message


@newest_jax
@pytest.mark.parametrize(
    ("spatial", "window", "padding"),
    [((9,), (3,), None), ((5, 6), (3, 2), ((1, 1), (0, 1))), ((3, 2, 4), (2, 1, 3), ((1, 0),) * 3)],
)
def test_im2col(spatial, window, padding):
    image = integers((2, *spatial, 24), np.float16)
    padded = np.pad(image, [(0, 0), *(padding or [(0, 0)]), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, range(1, image.ndim - 1))
    rows = np.pad(windows.reshape(-1, 24, np.prod(window)), [(0, 64), (0, 8), (0, 0)])
    expected = rows[5:69, 16:32].transpose(2, 0, 1)

    def body(image, out, tile, landed):
        view = plgpu.im2col_ref(image, window_shape=window, padding=padding)
        first = lax.axis_index("block") + 5
        for i, offsets in enumerate(np.ndindex(window)):
            fetch(view.at[pl.ds(first, 64), *offsets, pl.ds(first + 11, 16)], tile, landed)
            flush(tile, out.at[i])

    check(body, [image], expected, [smem(expected[0]), BARRIER], grid=(1,), grid_names=("block",))


@newest_jax
@twins
@at_warpgroup_grain
def test_a_copy_without_a_barrier(buggy):
    def body(x, out, tile):
        plgpu.copy_gmem_to_smem(x, tile, oob_mode=plgpu.OOBFillMode.PROMISE_IN_BOUNDS)  # copies
        plgpu.wait_gmem_to_smem(int(buggy))
        out[...] = tile[...]  # reads
        plgpu.wait_gmem_to_smem(0)

    check_twin(buggy, kernel(body, X, [smem()]), [X], X, ("HB4", "tile", "copies", "reads"))


@twins
def test_a_producer_must_not_lap_its_consumer(buggy):
    def body(x, out, tick, seen):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            plgpu.barrier_arrive(tick)
            if not buggy:
                plgpu.barrier_wait(seen)
            plgpu.barrier_arrive(tick)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            plgpu.barrier_wait(tick)
            if not buggy:
                plgpu.barrier_arrive(seen)
            plgpu.barrier_wait(tick)
            out[...] = x[...]

    function = kernel(body, X, [BARRIER, BARRIER], **TWO_WARPGROUPS)
    if buggy:
        finding = run_failing(function, X)[0]
        assert (finding.kind, "'tick'" in finding.message) == ("barrier-phase", True)
    else:
        assert_same(run_clean(function, X), X)


@newest_jax
def test_arrive_and_wait_and_a_predicate():
    def body(x, out, slots, met, once):
        wg = lax.axis_index("wg")
        slots[wg] = x[wg]
        plgpu.barrier_arrive_and_wait(met)
        plgpu.barrier_arrive(once, predicate=wg == 1)
        plgpu.barrier_wait(once)
        out[wg] = slots[1 - wg]

    x = MATRIX.reshape(2, -1)
    check(body, [x], x[::-1], [smem(x), plgpu.Barrier(num_arrivals=2), BARRIER], **TWO_WARPGROUPS)


@at_warpgroup_grain
def test_warps_with_a_barrier_test():
    def body(x, out, tile, landed):
        @plgpu.warp_map
        def _(warp):
            pl.when(warp == 1)(lambda: plgpu.copy_gmem_to_smem(x, tile, landed))

            @pl.when(warp == 2)
            def _():
                lax.while_loop(jnp.logical_not, lambda _: plgpu.barrier_test(landed), False)
                plgpu.copy_smem_to_gmem(tile, out)
                plgpu.wait_smem_to_gmem(0)

    check(body, [X], X, [smem(), BARRIER])


def test_each_axis_of_the_mesh():
    names, shape = ("a", "b", "c", "d", "row", "pair", "wg"), (2, 3, 1, 2, 2, 2, 2)

    def body(out):
        position = tuple(map(lax.axis_index, names))
        out[position] = jnp.ravel_multi_index(position, shape, mode="clip")

    mesh = {"grid": shape[:4], "grid_names": names[:4], "cluster_names": names[4:6]}
    expected = np.arange(96, dtype=np.int32).reshape(shape)
    options = {"interpret": InterpretGPUParams(detect_races=True), **TWO_WARPGROUPS}
    check(body, [], expected, cluster=shape[4:6], **mesh, **options)


@twins
def test_a_multicast_waits_until_the_peer_has_read(buggy):
    def body(x, out, tile, landed, drained):
        for step in range(2):
            plgpu.copy_gmem_to_smem(x.at[step], tile, landed, collective_axes="pair")  # copies
            plgpu.barrier_wait(landed)
            if buggy:
                plgpu.barrier_arrive(drained)
            out[lax.axis_index("pair"), step] = tile[...]  # reads
            plgpu.commit_smem()
            if not buggy:
                plgpu.barrier_arrive(drained)
            plgpu.barrier_wait(drained)

    x = MATRIX.reshape(2, 32, 64)
    scratch = [smem(x[0]), BARRIER, plgpu.ClusterBarrier(collective_axes=("pair",))]
    function = kernel(body, np.stack([x, x]), scratch, **PAIR)
    if buggy:
        assert {"copies", "reads"} in [marks(f) for f in run_failing(function, x)]
    else:
        assert_same(run_clean(function, x), np.stack([x, x]))


@twins
def test_a_peer_stays_until_it_has_been_read(buggy):
    def body(x, out, mine, met):
        rank = lax.axis_index("pair")
        mine[...] = x[rank]
        plgpu.barrier_arrive(met.at[0])
        plgpu.barrier_wait(met.at[0])
        out[rank] = plgpu.cluster_ref(mine, {"pair": 1 - rank})[...]  # reads
        if not buggy:
            plgpu.barrier_arrive(met.at[1])
            plgpu.barrier_wait(met.at[1])

    x = np.stack([X, -X])
    met = plgpu.ClusterBarrier(collective_axes=("pair",), num_barriers=2)
    function = kernel(body, x, [smem(), met], **PAIR)
    if buggy:
        [finding] = run_failing(function, x)
        assert (finding.rule, "reads" in marks(finding)) == ("CL2", True)
    else:
        assert_same(run_clean(function, x), x[::-1])


@at_warpgroup_grain
def test_an_async_store_to_a_peer():
    def body(x, out, inbox, landed):
        rank = lax.axis_index("pair")
        plgpu.async_store_smem(x[rank], inbox, landed, cluster_idx=1 - rank, cluster_dim="pair")
        plgpu.barrier_wait(landed)
        out[rank] = inbox[...]

    x = np.stack([X, -X])
    check(body, [x], x[::-1], [smem(), BARRIER], **PAIR)


def test_nd_loop():
    def body(out):
        @plgpu.nd_loop((2, 3), collective_axes="block")
        def _(info):
            out[info.index] = lax.axis_index("block") * 10 + info.local_index

    expected = np.array([[0, 10, 20], [30, 1, 11]], np.int32)
    check(body, [], expected, grid=(4,), grid_names=("block",))


def test_work_is_stolen():
    def body(out):
        @plgpu.dynamic_scheduling_loop(("block",))
        def _(info):
            out[info.index] = lax.axis_index("block")

    function = kernel(body, np.zeros(7, np.int32), grid=(7,), grid_names=("block",))
    with interpret("sm_100a", sms=3) as session:
        assert_same(function(), np.arange(7, dtype=np.int32) % 3)
    assert session.findings == []


@twins
def test_a_response_is_read_after_its_barrier(buggy):
    def body(out, response, landed):
        plgpu.try_cluster_cancel(response, landed)  # asks
        if not buggy:
            plgpu.barrier_wait(landed)
        (other,), stole = plgpu.query_cluster_cancel(response, ("block",))  # reads
        if buggy:
            plgpu.barrier_wait(landed)
        block = lax.axis_index("block")

        @pl.when(block < 2)
        def _():
            out[block] = jnp.where(stole, other, -1)

    expected = np.array([2, -1], np.int32)
    scratch = [plgpu.TryClusterCancelResult(), BARRIER]
    function = kernel(body, expected, scratch, grid=(3,), grid_names=("block",))
    options = {"sms": 2} if buggy else {"sms": 2, "verdict": "passed"}
    check_twin(buggy, function, [], expected, ("CLC1", "response", "asks", "reads"), **options)
