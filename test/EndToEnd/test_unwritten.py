"""Unwritten memory is an error if it reaches an output, an address or a branch (HB6)."""

import ptx_kernels
import pytest

LOAD = "ld.shared.u32 x, [SMEM];"
PADDING = "ld.shared.u32 y, [SMEM+4]; setp.gt.u32 q, t, 99; selp.u32 y, y, 1, q;"
KEEP = "st.global.u32 [OUT], x;"


@pytest.mark.parametrize(
    ("use", "reached"),
    [
        (KEEP, "an output"),
        ("mul.f32 x, x, 0f00000000;" + KEEP, "an output"),
        # Neither a NaN nor a zero would show.
        ("max.f32 x, x, 0f42C80000;" + KEEP, "an output"),
        ("min.f32 x, x, 0fC2C80000;" + KEEP, "an output"),
        ("and.b32 x, x, 4; cvt.u64.u32 g, x; add.u64 g, g, OUT; ld.global.u32 y, [g];", "a branch"),
        ("setp.eq.u32 p, x, 0; @p st.global.u32 [OUT], 0;", "an address or a branch"),
    ],
)
def test_a_value_that_matters_is_an_error(tmp_path, use, reached):
    [error] = ptx_kernels.run(tmp_path, LOAD, use, threads=1).errors
    assert (error["kind"], error["rule"]) == ("uninitialized-read", "HB6")
    assert error["message"].endswith(reached)


@pytest.mark.parametrize("fill", ["nan", "zero"])
def test_only_the_read_that_matters_is_blamed(tmp_path, fill):
    lines = [PADDING, LOAD, "add.u32 x, x, y;", KEEP]
    [error] = ptx_kernels.run(tmp_path, *lines, threads=1, flags=[f"--fill={fill}"]).errors
    assert "[0:4]" in error["message"]


def test_discarded_padding_is_verified_with_the_first_runs_values(tmp_path):
    done = ptx_kernels.run(tmp_path, PADDING, "st.global.u32 [OUT], y;", threads=1)
    assert done.clean_outputs()[0][0] == 1
    assert done.report["verdict"] == "verified"


@pytest.mark.parametrize(("guard", "expected"), [("", ["HB6"]), ("@p ", [])])
def test_a_value_from_an_absent_lane_is_judged_alike(tmp_path, guard, expected):
    lines = [
        "shfl.sync.down.b32 x, t, 1, 31, 0xffffffff; setp.lt.u32 p, t, 19;",
        f"mul.wide.u32 g, t, 4; add.u64 g, g, OUT; {guard}st.global.u32 [g], x;",
    ]
    assert ptx_kernels.judge(tmp_path, *lines, threads=20)[1] == expected


def tiles(result):
    return f"""
func.func @main() -> memref<2x4xf32> {{
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %scratch = memref.alloc() {{mgpu.name = "scratch"}} : memref<4xf32>
  %out = memref.alloc() {{mgpu.name = "out"}} : memref<2x4xf32>
  mgpu.launch {{
    %stale = mgpu.load %scratch : memref<4xf32> -> tensor<4xf32>
    mgpu.store {result} to %out[%c0, %c0] : tensor<4xf32> to memref<2x4xf32>
  }}
  return %out : memref<2x4xf32>
}}"""


def test_global_memory_counts_too(run):
    [error] = run(tiles("%stale"), outputs=1).errors
    assert (error["rule"], "'scratch'" in error["message"]) == ("HB6", True)


def test_an_unwritten_output_caps_the_verdict_and_blames_no_read(run):
    report = run(tiles("%ones"), outputs=1).report
    assert report["verdict"] == "passed"
    assert [finding["rule"] for finding in report["findings"]] == ["MEM6"]
    assert "MEM6" in report["unverified"][0]["message"]


def test_a_sync_only_run_cannot_tell(run):
    report = run(tiles("%stale"), flags=["--sync-only"]).report
    assert report["verdict"] == "passed"
    assert {finding["severity"] for finding in report["findings"]} == {"warning"}
