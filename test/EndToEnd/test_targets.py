"""What a target cannot compile is an error, whether or not it runs."""

import mgpu_interpret
import numpy as np
import pytest
from harness import FAILED, INCOMPLETE, PASSED

HOPPER, SM100, SM103 = ARCHS = ["sm_90a", "sm_100a", "sm_103a"]
REGISTERS = ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 l;"
WGMMA = "wgmma.mma_async.sync.aligned"

# Each instruction, its rule, and the targets for which ptxas 13.0 rejects it.
INSTRUCTIONS = [
    ("tcgen05.fence::after_thread_sync", "CAP5", [HOPPER]),
    ("tcgen05.shift.cta_group::1.down [r]", "CAP5", [HOPPER]),
    ("tcgen05.mma.cta_group::1.kind::i8 [r], l, l, r, p", "CAP5", [HOPPER, SM103]),
    ("tcgen05.ld.red.sync.aligned.32x32b.x2.max.f32 {r, r}, r, [r]", "CAP5", [HOPPER, SM100]),
    ("wgmma.fence.sync.aligned", "WG9", [SM100, SM103]),
    ("add.f32x2 l, l, l", "CAP5", [HOPPER]),
    ("max.f32 r, r, r, r", "CAP5", [HOPPER]),
    ("max.f32 r, r, r", "", []),
    ("cvt.rn.satfinite.tf32.f32 r, r", "CAP5", [HOPPER]),
    ("ld.global.v4.b64 {l, l, l, l}, [l]", "CAP5", [HOPPER]),
    ("ld.shared.v4.b64 {l, l, l, l}, [r]", "CAP5", ARCHS),
    ("ld.nc.global.b32 r, [l]", "", []),
    ("ld.shared.nc.b32 r, [r]", "CAP5", ARCHS),
    ("cvt.f16.f32 h, r", "CAP5", ARCHS),
    ("cvt.f32.f16 r, h", "", []),
    ("add.b32 r, r, r", "CAP5", ARCHS),
    ("fma.f32 r, r, r, r", "CAP5", ARCHS),
    ("shfl.up.b32 r, r, r, r", "CAP5", ARCHS),
    ("atom.global.add.s64 l, [l], l", "HB2", ARCHS),
    ("atom.global.add.u64 l, [l], l", "", []),
    ("red.shared.add.v2.f32 [r], {r, r}", "HB2", ARCHS),
    ("mma.sync.aligned.m16n8k8.col.row.f16.f16.f16.f16 {r, r}, {r, r}, {r}, {r, r}", "CAP5", ARCHS),
    ("cvt.rn.e4m3x2.f32 h, r, r", "CAP5", ARCHS),
    ("tcgen05.cp.cta_group::1.64x128b [r], l", "CAP5", ARCHS),
    ("tcgen05.st.sync.aligned.32x32b.x3.b32 [r], {r, r, r}", "CAP5", ARCHS),
    (
        "tcgen05.mma.cta_group::1.kind::mxf4.block_scale.block16 [r], l, l, r, [r], [r], p",
        "TC14",
        ARCHS,
    ),
    ("cp.async.bulk.global.global.bulk_group [l], [l], 16", "CAP5", ARCHS),
    ("cp.async.bulk.shared::cta.global.bulk_group [r], [l], 16", "CAP5", ARCHS),
    ("cp.async.bulk.prefetch.tensor.6d.L2.global [l, {r, r, r, r, r, r}]", "CAP5", ARCHS),
    ("cp.reduce.async.bulk.global.shared::cta.bulk_group.min.f32 [l], [r], 16", "TMA14", ARCHS),
    ("bar.sync 16", "NB1", ARCHS),
    ("bar.sync 15, 48", "NB1", ARCHS),
    ("bar.sync 15, 1056", "", []),
    ("setmaxnreg.inc.sync.aligned.u32 100", "CAP4", ARCHS),
    ("setmaxnreg.inc.sync.aligned.u32 %tid.x", "CAP5", ARCHS),
    ("mbarrier.try_wait.parity.shared.b64 p, [r], 2", "MB6", ARCHS),
    ("cp.async.cg.shared.global [r], [l], 8", "MEM3", ARCHS),
    ("cp.async.ca.shared.global [r], [l], 8", "", []),
    ("cp.async.bulk.global.shared::cta.bulk_group [l], [r], 24", "TMA5", ARCHS),
]


def get_line(finding):
    return finding["locations"][0]["line"]


def in_lanes(*instructions, condition="%p", declarations=REGISTERS):
    """The instruction at position i is in line i + 2."""
    head = (
        "func.func @main(%p: i1) { %n = arith.constant 1 : index %no = arith.constant false "
        "gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) "
        f"threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {{ scf.if {condition} {{"
    )
    lines = [
        f'llvm.inline_asm has_side_effects "{{ {declarations} {text}; }}", "" : () -> ()'
        for text in instructions
    ]
    return "\n".join([head, *lines, "} gpu.terminator } return }"])


@pytest.mark.parametrize("arch", ARCHS)
def test_instructions_that_no_lane_reaches(run, arch):
    done = run(in_lanes(*(row[0] for row in INSTRUCTIONS)), "i1=0", flags=[f"--arch={arch}"])
    assert done.status == FAILED
    assert sorted(
        (INSTRUCTIONS[get_line(error) - 2][0], error["rule"]) for error in done.errors
    ) == (sorted((text, rule) for text, rule, archs in INSTRUCTIONS if arch in archs))


@pytest.mark.parametrize(
    ("text", "rule", "words"),
    [
        (f"{WGMMA}.m64n12k16.f16.f16.f16 {{r, r, r}}, l, l, p, 1, 1, 0, 0", "WG5", "found 12"),
        (f"{WGMMA}.m64n8k32.f16.f16.f16 {{r, r}}, l, l, p, 1, 1, 0, 0", "WG5", ".m64nNk16"),
        (f"{WGMMA}.m64n8k16.f16.bf16.bf16 {{r, r}}, l, l, p, 1, 1, 0, 0", "WG6", "into f16"),
        (f"{WGMMA}.m64n8k16.f16.f16.f16 {{r, r}}, l, l, p, 2, 1, 0, 0", "CAP5", "1 or -1"),
        ("ex2.f32 r, r", "CAP5", "it needs .approx"),
        ("popc.ftz.b32 r, r", "CAP5", "it cannot have .ftz"),
        ("tcgen05.alloc.cta_group::1.sync.aligned.b32 [l], 96", "TC2", "found 96"),
    ],
)
def test_a_finding_names_the_flaw(run, text, rule, words):
    [finding] = run(in_lanes(text), "i1=0").report["findings"]
    assert finding["rule"] == rule
    assert words in finding["message"]


def test_an_instruction_that_runs_is_no_better(run):
    source = in_lanes("mov.b32 r, 0; ex2.approx.f64 l, l")
    assert [error["rule"] for error in run(source, "i1=1").errors] == ["CAP5"]


def test_one_kernel_has_one_size_of_group(run):
    permit = "tcgen05.relinquish_alloc_permit.cta_group::{}.sync.aligned"
    [error] = run(in_lanes(permit.format(1), permit.format(2)), "i1=0").errors
    assert (error["rule"], get_line(error)) == ("TC12", 3)


@pytest.mark.parametrize("text", ["addc.u32 r, r, r", "ld.later.b32 r, [l]"])
def test_what_may_compile_is_only_not_modelled(run, text):
    assert run(in_lanes(text), "i1=1").status == INCOMPLETE


def test_a_constant_removes_an_instruction(run):
    done = run(in_lanes("bar.sync 16", "add.f32x2 l, l, l", condition="%no"), "i1=0")
    assert done.report["verdict"] == "verified"


MODULES = """
module attributes {{gpu.container_module}} {{
  gpu.module @old {0} {{
    gpu.func @kernel() kernel {{
      nvvm.wgmma.fence.aligned
      gpu.return
    }}
  }}
  gpu.module @new {1} {{
    gpu.func @kernel() kernel {{
      nvvm.tcgen05.fence #nvvm.tcgen05_fence<after>
      gpu.return
    }}
  }}
  func.func @hopper() {{
    %n = arith.constant 1 : index
    %t = arith.constant 128 : index
    gpu.launch_func @old::@kernel blocks in (%n, %n, %n) threads in (%t, %n, %n)
    return
  }}
  func.func @blackwell() {{
    %n = arith.constant 1 : index
    gpu.launch_func @new::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }}
}}
"""


@pytest.mark.parametrize("entry", ["hopper", "blackwell"])
@pytest.mark.parametrize("is_named", [False, True])
def test_only_an_entrys_own_kernels_choose_its_target(run, entry, is_named):
    targets = [f'[#nvvm.target<chip = "{arch}">]' if is_named else "" for arch in ARCHS]
    done = run(MODULES.format(*targets), flags=[f"--entry={entry}"])
    assert done.report["verdict"] == "verified", done.stderr


def test_an_argument_of_a_kernel_is_no_constant(run):
    source = """
    module attributes {gpu.container_module} {
      gpu.module @kernels {
        gpu.func @kernel(%p: i1) kernel {
          scf.if %p {
            llvm.inline_asm has_side_effects "bar.sync 16;", "" : () -> ()
          }
          gpu.return
        }
      }
      func.func @main() {
        %n = arith.constant 1 : index
        %no = arith.constant false
        gpu.launch_func @kernels::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
            args(%no : i1)
        return
      }
    }
    """
    assert [error["rule"] for error in run(source).errors] == ["NB1"]


UNREACHED = """
func.func @main(%p: i1) {
  mgpu.launch {
    scf.if %p {
      mgpu.tmem.relinquish
      mgpu.tmem.relinquish paired
    }
  }
  return
}
"""


def test_the_cache_keeps_the_findings_of_each_target(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MGPU_CACHE_DIR", str(tmp_path / "cache"))
    runs = [run(UNREACHED, "i1=0", flags=[f"--arch={arch}"]) for arch in (SM100, HOPPER, SM100)]
    assert len(list((tmp_path / "cache/kernels").iterdir())) == 1
    assert [(error["rule"], get_line(error)) for error in runs[0].errors] == [("TC12", 6)]
    assert sorted(error["rule"] for error in runs[1].errors) == ["CAP5", "CAP5", "TC12"]
    assert runs[2].errors == runs[0].errors


@pytest.mark.parametrize(
    ("setting", "verdict", "severities"),
    [
        ("TC12=warning", "passed", ["warning"]),
        ("TC12@program.mlir:6=ignore", "passed", []),
        ("TC12@program.mlir:3=ignore", "failed", ["error"]),
    ],
)
def test_severities_hold(run, setting, verdict, severities):
    done = run(UNREACHED, "i1=0", flags=[f"--severity={setting}"])
    assert done.status == (FAILED if verdict == "failed" else PASSED)
    assert done.report["verdict"] == verdict
    assert [finding["severity"] for finding in done.report["findings"]] == severities


def test_python_gets_the_finding():
    result = mgpu_interpret.run(UNREACHED, np.array(False), on_error="warn")
    assert (result.verdict, [finding.rule for finding in result.findings]) == ("failed", ["TC12"])
