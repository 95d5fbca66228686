"""What Python shows and writes: findings, logs, reports and traces."""

import json
import subprocess

import jax
import mgpu_interpret
import numpy as np
import pytest
from cases import read_programs
from kernels import ROOT, X, handover, like, read_unwritten
from mgpu_interpret import Finding, KernelError, Location, _session, interpret, run
from mgpu_interpret._report import Advice, Merger, Report, show_findings
from schemas import load_report, load_sarif

RACE = ROOT / "test/Tool/race-report.mlir"
CORRECT, RACY = jax.jit(handover()), jax.jit(handover(True))
GATHER = """func.func @main(%big: memref<?xf32> {mgpu.name = "big"},
                 %at: memref<1xindex> {mgpu.name = "at"}) {
  mgpu.launch {
    %c0 = arith.constant 0 : index
    %index = memref.load %at[%c0] : memref<1xindex>
    %tile = mgpu.load %big[%index] : memref<?xf32> -> tensor<4xf32>
  }
  return
}"""
HUGE = 1 << 36


def finding(rule, severity="error", cause=None):
    return Finding(
        "data-race", severity, rule, "m", None, 1, (Location("f", 1, 1, "m"),), (), cause
    )


def merge(findings):
    merger = Merger()
    merger.add(Report("failed", "", tuple(findings), ran_to_end=True))
    return merger.whole.findings


def load_events(path):
    return json.loads(path.read_text())["traceEvents"]


def test_a_program_in_no_file_still_shows_both_lines():
    with pytest.raises(KernelError) as caught:
        run(RACE.read_text())
    assert "\n    %part = mgpu.load %s[%c1, %c1]" in str(caught.value)
    assert "\n    mgpu.store %ones to %s" in str(caught.value)


def test_a_finding_keeps_the_lines_that_it_was_found_in(tmp_path):
    source, findings = tmp_path / "k.mlir", []
    for name in ("%first", "%renamed"):
        source.write_text(RACE.read_text().replace("%part", name))
        findings += run(source, on_error="warn").findings
    assert "%first = " in str(findings[0])
    assert "%renamed = " in str(findings[1])


def test_mgpu_opt_shows_the_python_lines_of_a_lowered_kernel(tmp_path):
    (tmp_path / "k.mlir").write_text(mgpu_interpret.lower(RACY, X))
    command = [ROOT / "build/bin/mgpu-opt", "k.mlir", "--interpret", "--input=128xf32=0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "# produces" in done.stderr
    assert "# consumes" in done.stderr


def test_run_shows_them_too():
    with pytest.raises(KernelError, match="# consumes"):
        run(mgpu_interpret.lower(RACY, X), X)


def test_the_page_of_a_block_has_only_the_lines_that_it_shows(tmp_path):
    with interpret(on_error="warn", report=tmp_path / "r.html"):
        RACY(X)
    page = (tmp_path / "r.html").read_text()
    assert "# consumes" in page
    assert "if not buggy:" in page
    assert "import jax" not in page


def test_a_report_does_not_replace_python_code(tmp_path):
    (tmp_path / "test_kernel.py").write_text("pass")
    with pytest.raises(ValueError, match="it holds code or data"):
        interpret(report=tmp_path / "test_kernel.py")


def test_run_lists_its_assumptions():
    text = read_programs(ROOT / "test/Rules/MB11.mlir")[0]
    [assumption] = run(text).assumptions
    assert assumption.id == "cluster-scope"
    assert "mgpu.mbarrier.arrive" in text.splitlines()[assumption.line - 1]


def test_a_consequence_is_folded_unless_that_hides_an_error():
    findings = [
        finding("A1"),
        finding("B1", cause=0),
        finding("C1", "warning"),
        finding("D1", cause=2),
    ]
    first, *others = show_findings(findings, range(4))
    assert first.endswith("\nf:1:1: note: consequence: error: data-race [B1]: m")
    assert others == [str(findings[2]), str(findings[3])]


def test_causes_follow_their_findings_through_a_merge():
    findings = [finding("A1"), finding("A1"), finding("B1"), finding("C1", cause=2)]
    merged = merge(findings)
    assert [(each.rule, each.cause) for each in merged] == [("A1", None), ("B1", None), ("C1", 1)]
    assert [each.count for each in merged] == [2, 1, 1]
    # It has now also occurred without that cause.
    assert merge([*findings, finding("C1")])[2].cause is None
    report = Report("failed", "", merged, ran_to_end=True)
    assert [each.cause for each in KernelError.of(report, report).findings][2::3] == [1, 4]


def test_advice_must_hold_for_every_launch_of_its_line():
    first, second, third = (
        Advice("remove", Location("k.py", line, 1, "remove it")) for line in (1, 2, 3)
    )
    session = mgpu_interpret.Session()
    assert session.advice is None
    session._record_advice((first, second), lambda at: at.line < 3)
    session._record_advice(None, lambda at: False)
    assert session.advice == [first, second]
    session._record_advice((third,), lambda at: at.line == 3)
    session._record_advice((), lambda at: at.line == 2)
    assert session.advice == [third]


@pytest.mark.parametrize(
    "big",
    [jax.ShapeDtypeStruct((HUGE,), np.float32), np.broadcast_to(np.float32(1), (HUGE,))],
    ids=["shape", "view"],
)
def test_sync_only_needs_no_memory_for_unread_values(big):
    assert run(GATHER, big, np.array([HUGE - 4]), sync_only=True).verdict == "verified"
    with pytest.raises(KernelError, match="out-of-bounds"):
        run(GATHER, big, np.array([HUGE - 3]), sync_only=True)


def test_an_argument_without_values_comes_back_poisoned():
    text = "func.func @main(%x: memref<128xf32>) -> memref<128xf32> { return %x : memref<128xf32> }"
    [result] = run(text, like(X), sync_only=True).outputs
    assert result.shape == X.shape and np.isnan(result).all()


def test_missing_values_are_refused():
    at = np.array([0])
    with pytest.raises(ValueError, match=r"argument 1: it has no values, but an address.* 'at'"):
        run(GATHER, X, like(at), sync_only=True)
    with pytest.raises(ValueError, match=r"argument 0: .* only a sync-only run .* 'big'"):
        run(GATHER, like(X), at)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sync_only": True, "stop_at_nan": True}, ValueError, "stop_at_nan needs .* sync_only"),
        ({"checks": "false"}, TypeError, "checks takes True or False"),
        ({"log_block": (0, -1)}, ValueError, "log_block takes one to three indices"),
        ({"log_block": "0,0,0"}, TypeError, r"log_block takes \(x, y, z\)"),
        ({"log_buffer": 3}, TypeError, "log_buffer takes a name"),
        ({"report": 3}, TypeError, "report takes a path"),
        ({"report": "missing/r.json"}, ValueError, "cannot write 'missing/r.json': its folder"),
        ({"report": "."}, ValueError, "it is a directory"),
        ({"report": "r.json", "trace": "./r.json"}, ValueError, "named for two outputs"),
        ({"suppressions": "missing.txt"}, ValueError, "cannot read 'missing.txt'"),
        ({"suppressions": "bad.txt"}, ValueError, "bad.txt:2: 'HB1' must end in =error"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.txt").write_text("MB5=ignore\nHB1\n")
    with pytest.raises(error, match=message):
        interpret(**options)


def test_suppressions_come_before_severity(tmp_path):
    (known := tmp_path / "known.txt").write_bytes(b"\xef\xbb\xbfHB1@race-report.mlir=ignore\r\n")
    assert run(RACE, suppressions=known).findings == []
    [warning] = run(RACE, suppressions=[known], severity={"HB1": "warning"}).findings
    assert warning.severity == "warning"
    assert run(
        RACE, on_error="warn", suppressions=ROOT / "python/mgpu_interpret/jax_helpers.txt"
    ).findings


def test_run_writes_what_mgpu_opt_writes(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    flags = [f"--report={theirs}/r.json", f"--report={theirs}/r.sarif", f"--trace={theirs}/t.json"]
    subprocess.run([ROOT / "build/bin/mgpu-opt", RACE, "--interpret", *flags], capture_output=True)
    with pytest.raises(KernelError):
        run(RACE, report=[tmp_path / "r.json", tmp_path / "r.sarif"], trace=tmp_path / "t.json")
    for name in ("r.json", "r.sarif", "t.json"):
        expected = (
            (theirs / name).read_text().replace("--replay=seed:0", r"the option replay=\"seed:0\"")
        )
        assert json.loads((tmp_path / name).read_text()) == json.loads(expected)


def test_a_block_writes_one_file_however_it_ends(tmp_path):
    reports = [tmp_path / "r.json", tmp_path / "r.sarif", tmp_path / "r.html"]
    with (
        pytest.raises(KernelError),
        interpret(
            report=reports, trace=tmp_path / "t.json", severity={"HB6": "warning"}
        ) as session,
    ):
        CORRECT(X)
        read_unwritten()()
        RACY(X)
    report = load_report(reports[0])
    assert report["summary"].startswith("failed: 1 error, 1 warning; 3 launches ran")
    assert Report.parse(json.dumps(report)).findings == tuple(session.findings)
    assert [result["ruleId"] for result in load_sarif(reports[1])["results"]] == ["HB6", "HB1"]
    assert "# consumes" in reports[2].read_text()
    events = load_events(tmp_path / "t.json")
    blocks = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    assert list(blocks.values())[1:] == [f"launch {n}, block (0, 0, 0)" for n in range(3)]
    marked = {blocks[e["pid"]] for e in events if e["name"] == "error: data-race [HB1]"}
    assert marked == {"mgpu (logical time)", "launch 2, block (0, 0, 0)"}


def test_a_block_without_launches_has_checked_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), interpret(report=tmp_path / "r.json"):
        raise ZeroDivisionError
    assert load_report(tmp_path / "r.json")["verdict"] == "incomplete"


def test_clean_launches_leave_room_for_a_finding(tmp_path, monkeypatch):
    monkeypatch.setattr(_session, "_ROOM_FOR_ANY", 1)
    with interpret(on_error="warn", trace=tmp_path / "t.json"):
        for function in [CORRECT] * 5 + [RACY] * 2:
            function(X)
    events = load_events(tmp_path / "t.json")
    blocks = [e["args"]["name"] for e in events if e["name"] == "process_name"]
    assert blocks[1:] == ["launch 0, block (0, 0, 0)", "launch 5, block (0, 0, 0)"]
    assert any(e["name"].startswith("5 of the 7 launches are left out") for e in events)


def test_an_explanation_is_shown_before_the_fix():
    with pytest.raises(KernelError) as caught, interpret():
        RACY(X)
    [race] = caught.value.findings
    assert any("'ready'" in step.message for step in race.explanation)
    assert "\n    plgpu.barrier_arrive(ready)\nfix: " in str(caught.value)


def test_the_log_has_the_lines_of_the_chosen_buffer(capsys):
    with interpret(log_buffer="ready"):
        CORRECT(X)
    lines = capsys.readouterr().err.splitlines()
    assert any("arrive" in line for line in lines)
    assert all("kernels.py:" in line and "'ready'" in line for line in lines)
    run(RACE, on_error="warn", log_block=(1, 0, 0))
    assert capsys.readouterr().err == ""
    run(RACE, on_error="warn", log=True)
    assert f"{RACE}:14:7: " in capsys.readouterr().err
