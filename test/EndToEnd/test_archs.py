"""Each GPU has its own instructions, limits and sums, and a run says which one it simulated."""

import mgpu_interpret
import numpy as np
import pytest
from fragments import Fragments, fragment_of_a, fragment_of_b, fragment_of_c
from harness import DTYPES
from test_targets import in_lanes
from threads import Threads

SM80, SM89, SM90, SM100, SM103, SM120 = ARCHS = [
    f"sm_{number}" for number in ("80", "89", "90a", "100a", "103a", "120a")
]
OLD = [SM80, SM89]
EMPTY = "func.func @main() { mgpu.launch { } return }"


def check(source, *arrays, **options):
    """Returns the findings, even of a run that stops."""
    try:
        return mgpu_interpret.run(source, *arrays, on_error="warn", **options).findings
    except mgpu_interpret.KernelError as error:
        return error.findings


@pytest.mark.parametrize("arch", ARCHS)
def test_a_name_has_several_spellings(arch):
    for name in (arch, arch.upper(), arch.removesuffix("a"), arch.removesuffix("a").title()):
        assert mgpu_interpret.run(EMPTY, arch=name).arch == arch


@pytest.mark.parametrize("name", ["sm_80a", "sm_90aa", "sm_75", "90", "sm_", ""])
def test_a_wrong_name_lists_the_right_ones(name):
    with pytest.raises(ValueError, match=f"{', '.join(ARCHS)}, found '{name}'"):
        mgpu_interpret.run(EMPTY, arch=name)


def test_the_report_names_the_gpu(run):
    done = run(EMPTY)
    assert done.report["archs"] == [SM90]
    assert done.stderr.endswith(f"(GPU: {SM90})\n")


def in_module(chip, instruction):
    return f"""
    module attributes {{gpu.container_module}} {{
      gpu.module @kernels [#nvvm.target<chip = "{chip}">] {{
        gpu.func @kernel() kernel {{
          llvm.inline_asm has_side_effects "{instruction};", "" : () -> ()
          gpu.return
        }}
      }}
      func.func @main() {{
        %n = arith.constant 1 : index
        gpu.launch_func @kernels::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
        return
      }}
    }}"""


@pytest.mark.parametrize(
    ("chip", "instruction", "arch", "verdict"),
    [
        *((arch, "membar.gl", arch, "verified") for arch in ARCHS),
        ("sm_120", "membar.gl", SM120, "verified"),
        ("sm_86", "membar.gl", SM89, "verified"),
        ("sm_87", "membar.gl", SM80, "verified"),
        ("sm_50", "membar.gl", SM90, "verified"),
        ("sm_86", "fence.proxy.async", SM90, "verified"),
        ("sm_50", "tcgen05.fence::after_thread_sync", SM100, "verified"),
        ("sm_80", "fence.proxy.async", SM80, "failed"),
        ("sm_120a", "tcgen05.fence::after_thread_sync", SM120, "failed"),
    ],
)
def test_a_named_chip_is_the_default(run, chip, instruction, arch, verdict):
    report = run(in_module(chip, instruction)).report
    assert (report["archs"], report["verdict"]) == ([arch], verdict)


MMA = "mma.sync.aligned.m16n8k32.row.col"
OPERANDS = "{r0, r1, r2, r3}, {r, r, r, r}, {r, r}, {r, r, r, r}"
GATHER = "cp.async.bulk.tensor.2d.shared::{}.global.tile::gather4.mbarrier::complete_tx::bytes"
REGISTERS = ".reg .pred p; .reg .b16 h; .reg .b32 r, r<4>; .reg .b64 l;"

# Each instruction, and the targets for which ptxas 13.0 rejects it.
INSTRUCTIONS = [
    ("cp.async.cg.shared.global [r], [l], 16", []),
    ("mbarrier.arrive.shared.b64 l, [r]", []),
    ("mbarrier.test_wait.parity.shared.b64 p, [r], 0", []),
    ("fma.rn.bf16 h, h, h, h", []),
    ("max.xorsign.abs.f32 r, r, r", [SM80]),
    ("cvt.rn.satfinite.e4m3x2.f32 h, r, r", [SM80]),
    (f"{MMA}.f32.e4m3.e5m2.f32 {OPERANDS}", [SM80]),
    ("add.bf16 h, h, h", OLD),
    ("atom.global.add.noftz.bf16 h, [l], h", OLD),
    ("mbarrier.arrive.shared.b64 l, [r], 2", OLD),
    ("mbarrier.try_wait.parity.shared.b64 p, [r], 0", OLD),
    ("ld.shared::cluster.b32 r, [r]", OLD),
    ("fence.acq_rel.cluster", OLD),
    ("mov.u32 r, %cluster_ctarank; st.shared.u32 [r], r", OLD),
    ("stmatrix.sync.aligned.m8n8.x1.shared.b16 [r], {r}", OLD),
    ("cp.async.bulk.commit_group", OLD),
    ("add.f32x2 l, l, l", [*OLD, SM90]),
    (GATHER.format("cta") + " [r], [l, {r, r, r, r, r}], [r]", [*OLD, SM90]),
    (GATHER.format("cluster") + " [r], [l, {r, r, r, r, r}], [r]", [*OLD, SM90, SM120]),
    ("redux.sync.max.f32 r, r, r", [*OLD, SM90, SM120]),
    ("tcgen05.fence::after_thread_sync", [*OLD, SM90, SM120]),
    (f"{MMA}.kind::f8f6f4.f32.e2m1.e3m2.f32 {OPERANDS}", ARCHS[:-1]),
]


@pytest.mark.parametrize("arch", ARCHS)
def test_instructions_of_each_target(arch):
    source = in_lanes(*(text for text, _ in INSTRUCTIONS), declarations=REGISTERS)
    findings = check(source, np.array(False), arch=arch)
    assert {finding.rule for finding in findings} <= {"CAP5"}
    assert {INSTRUCTIONS[finding.locations[0].line - 2][0] for finding in findings} == {
        text for text, archs in INSTRUCTIONS if arch in archs
    }


TILE_OPS = [
    ("mgpu.cp_async.commit", []),
    ("mgpu.mbarrier.arrive %bar", []),
    ("mgpu.mbarrier.expect_tx %bar, %n", OLD),
    ("mgpu.bulk.commit", OLD),
    ("mgpu.cluster.arrive", OLD),
    ("mgpu.fence.proxy_async smem", OLD),
    ("mgpu.wgmma.fence", [*OLD, SM100, SM103, SM120]),
    ("mgpu.tmem.wait_load", [*OLD, SM90, SM120]),
]


@pytest.mark.parametrize("arch", ARCHS)
def test_tile_ops_of_each_target(arch):
    head = (
        "func.func @main(%p: i1) { %n = arith.constant 16 : index mgpu.launch { "
        '%bar = mgpu.mbarrier.alloc "bar" arrivals 1 scf.if %p {'
    )
    source = "\n".join([head, *(text for text, _ in TILE_OPS), "} } return }"])
    findings = check(source, np.array(False), arch=arch)
    assert sorted(TILE_OPS[finding.locations[0].line - 2][0] for finding in findings) == sorted(
        text for text, archs in TILE_OPS if arch in archs
    )


def rules_of_launch(tmp_path, arch, **sizes):
    program = Threads(tmp_path)
    with program.kernel(**sizes):
        pass
    return [finding.rule for finding in check(program.text(), arch=arch)]


@pytest.mark.parametrize(("arch", "kib"), [(SM80, 163), (SM89, 99), (SM90, 227), (SM120, 99)])
def test_shared_memory(tmp_path, arch, kib):
    assert rules_of_launch(tmp_path, arch, smem=1024 * kib) == []
    assert rules_of_launch(tmp_path, arch, smem=1024 * kib + 1) == ["CAP1"]


@pytest.mark.parametrize("arch", ARCHS)
def test_clusters_and_dependent_launches(tmp_path, arch):
    assert rules_of_launch(tmp_path, arch, blocks=2, cluster=2) == ["CAP3"] * (arch in OLD)
    assert rules_of_launch(tmp_path, arch, attributes="mgpu.dependent") == ["CAP5"] * (arch in OLD)


@pytest.mark.parametrize(
    ("arch", "sms", "warps"), [(SM80, 108, 64), (SM89, 128, 48), (SM120, 170, 48)]
)
def test_sizes_of_the_gpu(tmp_path, arch, sms, warps):
    program = Threads(tmp_path)
    out = program.address(program.output(np.zeros(2, np.int32)))
    with program.kernel(1):
        for i, name in enumerate(["%nsmid", "%nwarpid"]):
            program.ptx("st.global.b32", program.element(out, i), program.ptx(name, result="i32"))
    result = mgpu_interpret.run(program.text(), np.zeros(2, np.int32), arch=arch)
    assert result.outputs[0].tolist() == [sms, warps]


def sum_products(tmp_path, arch, name, factors, numerics="exact"):
    """Returns the sum of the squares of `factors` from an mma, and the run's rules."""
    dtype = DTYPES["f16" if name == "f16" else "f8E5M2"]
    a = np.zeros((16, 32 // dtype.itemsize), dtype)
    a[:, : len(factors)] = factors
    sums = fragment_of_c(np.zeros((16, 8), np.float32), "f32")
    program = Fragments(tmp_path)
    with program.kernel():
        inputs = np.hstack([fragment_of_a(a, name), fragment_of_b(a[:8].T, name), sums])
        opcode = f"mma.sync.aligned.m16n8k{a.shape[1]}.row.col.f32.{name}.{name}.f32"
        results = program.ptx(opcode, *program.load(inputs), result=["i32"] * 4)
        program.expect_rows("sums", results, sums)
    arrays = [buffer.array for buffer in program.inputs]
    result = mgpu_interpret.run(program.text(), *arrays, arch=arch, numerics=numerics)
    return result.outputs[0].view(np.float32)[0, 0], [finding.rule for finding in result.findings]


@pytest.mark.parametrize(
    ("arch", "expected"), [(SM80, 1), (SM89, 1), (SM90, 1 + 2**-23), (SM100, 1 + 2**-23)]
)
def test_older_tensor_cores_keep_one_bit_less(tmp_path, arch, expected):
    """Each small square is 2.25 / 2**26, so it keeps 2**-25 or nothing."""
    assert sum_products(tmp_path, arch, "f16", [1, *[1.5 * 2**-13] * 4]) == (expected, [])


@pytest.mark.parametrize("numerics", ["exact", "fast"])
@pytest.mark.parametrize(("arch", "expected"), [(SM89, 1), (SM90, 1 + 2**-12)])
def test_ada_keeps_13_bits_of_8_bit_floats(tmp_path, arch, expected, numerics):
    assert sum_products(tmp_path, arch, "e5m2", [1, *[2**-7] * 4], numerics) == (expected, [])


def test_the_bits_of_sm_120a_are_not_known(tmp_path):
    assert sum_products(tmp_path, SM120, "f16", [1, 2]) == (5, ["RUN6"])
    assert sum_products(tmp_path, SM120, "f16", [1, 2], "fast") == (5, [])
