"""TPU kernels on one device: grids, blocks, scratch and the options of JAX's interpreter."""

import logging

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax._src.pallas.mosaic.interpret.params import LoggingMode
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from kernels import assert_same, integers, like, marks, product, python, run_clean, run_failing

X = integers((32, 128))
ROWS = pl.BlockSpec((8, 128), lambda i: (i, 0))
IN_HBM = pl.BlockSpec(memory_space=pl.ANY)


def check(function, inputs, expected):
    assert_same(run_clean(function, *inputs, arch="tpu"), expected)


def check_unwritten(function, inputs, expected):
    """For a kernel whose outputs show the fill."""
    with mgpu_interpret.interpret("tpu", on_error="warn") as session:
        assert_same(function(*inputs), expected)
    assert {(each.rule, each.severity) for each in session.findings} == {("HB6", "error")}


def increment(x, out):
    out[...] = x[...] + 1


def by_rows(body=increment, out=X, steps=4, **options):
    options = {"in_specs": [ROWS], "out_specs": ROWS, **options}
    return pl.pallas_call(body, like(out), grid=(steps,), **options)


def semantics(*names):
    return pltpu.CompilerParams(dimension_semantics=names)


@pytest.mark.parametrize("cores", [1, 3])
def test_matmul_accumulates_in_a_block_that_stays(cores):
    a, b = integers((32, 256), jnp.bfloat16), integers((256, 256), jnp.bfloat16, seed=1)

    def body(a, b, out):
        @pl.when(pl.program_id(2) == 0)
        def _():
            out[...] = jnp.zeros_like(out)

        out[...] += jnp.dot(a[...], b[...], preferred_element_type=jnp.float32)

    matmul = pl.pallas_call(
        body,
        like(product(a, b)),
        grid=(4, 2, 2),
        in_specs=[
            pl.BlockSpec((8, 128), lambda i, j, k: (i, k)),
            pl.BlockSpec((128, 128), lambda i, j, k: (k, j)),
        ],
        out_specs=pl.BlockSpec((8, 128), lambda i, j, k: (i, j)),
        compiler_params=semantics("parallel", "parallel", "arbitrary"),
        interpret=pltpu.InterpretParams(
            detect_races=True, num_cores_or_threads=cores, random_seed=7
        ),
    )
    check(matmul, [a, b], product(a, b))


def test_an_edge_block_is_padded_with_the_fill():
    def body(x, out, padding):
        out[...] = x[...] + 1
        padding[pl.program_id(0)] = jnp.isnan(x[...]).sum()

    x, counts = X[:20, :100], np.array([8 * 28, 8 * 28, 1024 - 400], np.int32)
    out_specs = [ROWS, pl.BlockSpec(memory_space=pltpu.SMEM)]
    call = pl.pallas_call(body, [x, counts], grid=(3,), in_specs=[ROWS], out_specs=out_specs)
    check_unwritten(call, [x], [x + 1, counts])
    check(by_rows(out=x, steps=3), [x], x + 1)


def test_squeezed_and_element_dimensions():
    def body(x, out):
        out[...] = jnp.nansum(x[...], axis=1)

    x = integers((8, 2, 6))
    call = pl.pallas_call(
        body,
        like(integers((2, 6, 8))),
        grid=(2, 6),
        in_specs=[
            pl.BlockSpec((pl.Element(8), None, pl.Element(3, (1, 1))), lambda i, j: (0, i, j))
        ],
        out_specs=pl.BlockSpec((None, None, 8), lambda i, j: (i, j, 0)),
    )
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1)])
    check_unwritten(call, [x], sum(padded[..., i : i + 6] for i in range(3)).transpose(1, 2, 0))


@pytest.mark.parametrize("steps", [0, 3])
def test_scalar_prefetch_with_a_dynamic_grid_and_an_alias(steps):
    def body(order, x, out):
        out[...] = x[...] + 10 * pl.num_programs(0) + order[pl.program_id(0)]

    def update(steps, order, x):
        chosen = pl.BlockSpec((8, 128), lambda i, order: (order[i], 0))
        spec = pltpu.PrefetchScalarGridSpec(1, (steps,), [chosen], chosen)
        return pl.pallas_call(body, like(x), grid_spec=spec, input_output_aliases={1: 0})(order, x)

    order, expected = np.array([3, 0, 2, 1], np.int32), X.reshape(4, -1).copy()
    expected[order[:steps]] += 10 * steps + order[:steps, None]
    check(jax.jit(update), [steps, order, X], expected.reshape(X.shape))


def test_vmap_hides_its_dimension():
    def body(x, out):
        out[...] = x[...] + pl.program_id(0) + 10 * lax.axis_index("rows")

    call = pl.pallas_call(body, like(X), grid=(("rows", 4),), in_specs=[ROWS], out_specs=ROWS)
    batch = integers((3, *X.shape))
    check(jax.vmap(call), [batch], batch + np.arange(32, dtype=np.float32)[:, None] // 8 * 11)


def test_an_input_is_fetched_only_when_its_block_changes():
    def body(x, out):
        x[...] += 1
        out[...] = x[...]

    halves = pl.BlockSpec((8, 128), lambda i: (i // 2, 0))
    expected = np.concatenate([X[:8] + 1, X[:8] + 2, X[8:16] + 1, X[8:16] + 2])
    check(by_rows(body, in_specs=[halves]), [X], expected)


def test_a_new_output_block_has_no_contents():
    def body(x, out):
        out[...] += x[...]  # reads

    finding = run_failing(by_rows(body), X, arch="tpu")[0]
    assert (finding.rule, marks(finding)) == ("HB6", {"reads"})


def test_coming_back_to_an_output_block_is_an_error():
    alternating = pl.BlockSpec((8, 128), lambda i: (i % 2, 0))
    [finding] = run_failing(by_rows(out=X[:16], out_specs=alternating), X, arch="tpu")
    assert "comes back to a block of 'out'" in finding.message


def test_revisit_mode_any_fetches_the_block_again():
    def body(x, out):
        @pl.when(pl.program_id(0) < 2)
        def _():
            out[...] = jnp.zeros_like(out)

        out[...] += x[...]

    mode = pl.Buffered(2, revisit=pl.RevisitMode.ANY)
    alternating = pl.BlockSpec((8, 128), lambda i: (i % 2, 0), pipeline_mode=mode)
    check(by_rows(body, X[:16], out_specs=alternating), [X], X[:16] + X[16:])


@pytest.mark.parametrize("rows", [32, 30])
@pytest.mark.parametrize("offset", [-1, 1])
def test_a_block_outside_its_array(rows, offset):
    shifted = pl.BlockSpec((8, 128), lambda i: (i + offset, 0))
    findings = run_failing(by_rows(in_specs=[shifted]), X[:rows], arch="tpu")
    [finding] = [each for each in findings if each.rule == "MEM1"]
    assert finding.message.startswith("core 0 reaches outside 'x in HBM'")


def test_cores_that_share_an_output_block_race():
    call = by_rows(
        out=X[:8],
        out_specs=pl.BlockSpec((8, 128), lambda i: (0, 0)),
        compiler_params=semantics("parallel"),
    )
    check(call, [X], X[24:] + 1)
    megacore = jax.sharding.AbstractDevice(device_kind="TPU v5p", num_cores=2, platform="tpu")
    mesh = jax.sharding.AbstractMesh((), (), abstract_device=megacore)
    with jax.sharding.use_abstract_mesh(mesh):
        [finding] = run_failing(call, X, arch="tpu")
    assert finding.kind == "data-race"
    assert "'out in HBM'" in finding.message
    assert "'arbitrary'" in finding.fix


@pytest.mark.parametrize("rows", [32, 28])
def test_emit_pipeline(rows):
    def body(x, out):
        pltpu.emit_pipeline(
            increment,
            grid=(4,),
            in_specs=[ROWS],
            out_specs=[ROWS],
            core_axis_name="core",
            dimension_semantics=(pltpu.PARALLEL,),
        )(x, out)

    x, mesh = integers((rows, 128)), pltpu.TensorCoreMesh(axis_name="core", num_cores=2)
    with mgpu_interpret.interpret("tpu") as session:
        assert_same(pl.kernel(body, like(x), mesh=mesh)(x), x + 1)
    # The body reads the padding of a block at the edge.
    discards = "discarded-values" in [each.id for each in session.assumptions]
    assert (session.verdict, session.findings, discards) == ("verified", [], rows % 8 != 0)


@pytest.mark.parametrize(
    ("bounds", "start", "fits"), [("padded", 8, True), ("padded", 9, False), ("logical", 8, False)]
)
def test_buffer_bounds(bounds, start, fits):
    def body(x, out, short):
        rows = pl.ds(start + pl.program_id(0), 8)
        pltpu.sync_copy(x, short.at[rows])
        short[rows] += 1
        out[...] = short[rows]

    params = pltpu.InterpretParams(buffer_bounds=bounds)
    scratch = [pltpu.VMEM((10, 128), X.dtype)]
    call = by_rows(body, X[:8], 1, scratch_shapes=scratch, interpret=params)
    if fits:
        check_unwritten(call, [X], np.pad(X[:2] + 1, [(0, 6), (0, 0)], constant_values=np.nan))
    else:
        assert run_failing(call, X, arch="tpu")[0].rule == "MEM1"


def test_a_scope_does_not_keep_its_contents():
    def body(out):
        def scoped(fresh):
            @pl.when(pl.program_id(0) == 0)
            def _():
                fresh[...] = jnp.ones_like(fresh)

            out[...] = fresh[...]

        pl.run_scoped(scoped, pltpu.VMEM((8, 128), jnp.float32))

    expected = np.repeat(np.array([1, np.nan], np.float32), 1024).reshape(16, 128)
    check_unwritten(by_rows(body, expected, 2, in_specs=[]), [], expected)


def test_an_output_block_does_not_keep_its_contents():
    def body(x, out):
        @pl.when(pl.program_id(0) == 0)
        def _():
            out[...] = jnp.zeros_like(out)

        out[...] += x[...]

    expected = np.concatenate([X[:8], np.full((24, 128), np.nan, X.dtype)])
    check_unwritten(by_rows(body), [X], expected)


@pytest.mark.parametrize(
    "reading",
    [pl.BlockSpec((8, 128), lambda i: (jnp.maximum(i - 1, 0) + i // 3, 0)), IN_HBM],
    ids=["a block", "a DMA"],
)
def test_a_grid_that_reads_what_it_wrote_in_place_is_not_verified(reading):
    def body(x, out):
        pltpu.sync_copy(x.at[:8], out)

    check(by_rows(input_output_aliases={0: 0}), [X], X + 1)
    with mgpu_interpret.interpret("tpu") as session:
        by_rows(body, in_specs=[reading], input_output_aliases={0: 0})(X)
    [warning] = session.findings
    assert (session.verdict, "aliased" in warning.message) == ("passed", True)


def test_multiple_of_must_hold():
    def body(at, x, out):
        out[...] = x[pl.ds(pl.multiple_of(at[0], 8), 8)]  # promises

    specs = [pl.BlockSpec(memory_space=pltpu.SMEM), pl.BlockSpec()]
    call = pl.pallas_call(body, like(X[:8]), in_specs=specs)
    check(call, [np.int32([16]), X], X[16:24])
    [error] = run_failing(call, np.int32([12]), X, arch="tpu")
    assert (error.kind, marks(error)) == ("assertion", {"promises"})


def test_a_load_from_hbm_is_refused():
    with pytest.raises(ValueError, match="'x' is in HBM"), mgpu_interpret.interpret("tpu"):
        pl.pallas_call(increment, like(X), in_specs=[IN_HBM])(X)


def test_what_is_not_modelled_is_named():
    def body(x, out):
        out[...] = jnp.sort(x[...])  # sorts

    [finding] = run_failing(by_rows(body), X, arch="tpu", verdict="incomplete")
    assert (finding.kind, marks(finding)) == ("unsupported", {"sorts"})
    assert "'sort'" in finding.message


def test_interpret_params(caplog):
    beyond = pl.BlockSpec((8, 128), lambda i: (i + 1, 0))
    params = pltpu.InterpretParams(
        out_of_bounds_reads="uninitialized",
        uninitialized_memory="zero",
        logging_mode=LoggingMode.SHARED_MEMORY,
    )
    with caplog.at_level(logging.INFO), pltpu.force_tpu_interpret_mode(params):
        function = by_rows(in_specs=[beyond])
        with mgpu_interpret.interpret("tpu", on_error="warn") as session:
            assert_same(function(X), np.pad(X[8:], [(0, 8), (0, 0)]) + 1)
    # The block may lie outside, but its fill reaches the output.
    assert [(f.rule, f.severity) for f in session.findings] == [
        ("RUN3", "warning"),
        ("HB6", "error"),
    ]
    assert "out_of_bounds_reads" in session.findings[0].message
    assert "device 0 core 0: writes 'out'" in caplog.text


def test_an_option_without_a_meaning_here_warns():
    params = pltpu.InterpretParams(grid_point_recorder=lambda token, *_: token)
    with mgpu_interpret.interpret("tpu") as session:
        assert_same(by_rows(interpret=params)(X), X + 1)
    [finding] = session.findings
    assert finding.kind == "unsupported"


def test_host_code_sees_a_tpu_only_in_the_block():
    with mgpu_interpret.interpret("tpu"):
        assert jax.default_backend() == "tpu"
        [device, *_] = jax.devices("tpu")
        assert (pltpu.get_tpu_info().generation, device.num_cores) == (6, 1)
        assert not hasattr(device, "compute_capability")
        with mgpu_interpret.interpret():
            assert (jax.default_backend(), pltpu.is_tpu_device()) == ("gpu", False)
    assert (jax.default_backend(), pltpu.is_tpu_device()) == ("cpu", False)
    assert not hasattr(device, "num_cores")
    with pytest.raises(ValueError, match="Unsupported TPU"):
        pltpu.get_tpu_info()


def test_lower_and_run():
    text = mgpu_interpret.lower(lambda x: by_rows()(x * 2), X, arch="tpu")
    assert_same(mgpu_interpret.run(text, X, arch="tpu").outputs, [X * 2 + 1])


def test_the_pytest_flag(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "from test_tpu_grids import X, by_rows, jax\n"
        "def test_it():\n"
        "    assert jax.default_backend() == 'tpu'\n"
        "    assert (by_rows()(X) == X + 1).all()\n"
    )
    done = python("-m", "pytest", "-p", "no:cacheprovider", "--mgpu=tpu", cwd=tmp_path)
    assert "kernel launches: 1; verdicts of tests: 1 verified" in done.stdout
    assert done.returncode == 0
