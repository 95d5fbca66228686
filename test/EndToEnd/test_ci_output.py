"""The JSON report, SARIF and suppressions files."""

import json
import re

import pytest
from harness import CANNOT_RUN, FAILED, MATMUL, PASSED, ROOT, mgpu_opt
from schemas import REPORT_SCHEMA, load_report, load_sarif
from test_files import ASSUMING, RACE, UNMODELLED, UNWRITTEN

CLEAN = RACE.replace("constant 3", "constant 1")
TWO_LINES = (ROOT / "test/Tool/race-report.mlir").read_text()


@pytest.fixture
def check(tmp_path):
    """Returns the report and the SARIF run, once both have been validated."""

    def run(text, *flags, name="k.mlir"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        inputs = ["--input=4xf32=0"] if "@main(%" in text else []
        reports = ["--report=r.txt", "--report=r.SARIF"]
        done = mgpu_opt(tmp_path, name, "--interpret", *inputs, *reports, *flags)
        assert done.returncode != CANNOT_RUN, done.stderr
        return load_report(tmp_path / "r.txt"), load_sarif(tmp_path / "r.SARIF")

    return run


@pytest.mark.parametrize(
    ("text", "verdict"),
    [(CLEAN, "verified"), (UNWRITTEN, "passed"), (UNMODELLED, "incomplete"), (RACE, "failed")],
    ids=lambda value: value if value.isalpha() else "",
)
def test_both_formats_are_valid_and_agree(check, text, verdict):
    report, run = check(text, "--severity=uninitialized-read=warning")
    assert report["verdict"] == run["properties"]["verdict"] == verdict
    [invocation] = run["invocations"]
    assert invocation["executionSuccessful"] == (verdict != "incomplete")
    assert len(invocation["toolExecutionNotifications"]) == len(report["unverified"])
    rules = run["tool"]["driver"]["rules"]
    assert [
        (each["ruleId"], rules[each["ruleIndex"]]["id"], each["level"], each["occurrenceCount"])
        for each in run["results"]
    ] == [(f["rule"], f["rule"], f["severity"], f["count"]) for f in report["findings"]]


def test_the_schema_has_every_kind_and_rule():
    checks = (ROOT / "include/mgpu/Runtime/Checks.def").read_text()
    kinds, rules = zip(*re.findall(r'^MGPU_CHECK\(\w+, (\w+), "(\w+)"', checks, re.M), strict=True)
    fields = json.loads(REPORT_SCHEMA.read_text())["$defs"]["finding"]["properties"]
    assert {kind.title().replace("-", "") for kind in fields["kind"]["enum"]} == set(kinds)
    assert all(re.match(fields["rule"]["pattern"], rule) for rule in rules)


def test_a_result_has_both_places_and_the_fix(check):
    report, run = check(TWO_LINES)
    [finding], [result] = report["findings"], run["results"]
    assert result["message"]["text"] == f"data-race: {finding['message']}\nFix: {finding['fix']}"
    own, other = (
        at["physicalLocation"] for at in (*result["locations"], result["relatedLocations"][0])
    )
    assert own["artifactLocation"] == {"uri": "k.mlir", "uriBaseId": "SRCROOT"}
    for at, op in [(own, "mgpu.load"), (other, "mgpu.store")]:
        line = TWO_LINES.splitlines()[at["region"]["startLine"] - 1]
        assert line[at["region"]["startColumn"] - 1 :].startswith(op)


def test_a_consequence_is_listed_in_full_and_names_its_cause(check):
    broken = MATMUL.read_text().replace("mgpu.wgmma.wait 1", "")
    report, run = check(broken, "--input=128x320xf16=0", "--input=320x256xf16=0")
    assert [finding.get("cause") for finding in report["findings"]] == [None, 0]
    root, consequence = run["results"]
    related = [at["message"]["text"] for at in root["relatedLocations"]]
    assert related[1:] == [step["message"] for step in report["findings"][0]["explanation"]]
    assert (
        consequence["relatedLocations"][-1]["physicalLocation"]
        == root["locations"][0]["physicalLocation"]
    )


def test_advice_is_in_both_formats(check):
    report, run = check(
        CLEAN.replace("    mgpu.store", "    mgpu.barrier.sync\n    mgpu.store"), "--advise"
    )
    assert [(item["action"], item["line"]) for item in report["advice"]] == [("remove", 5)]
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("remove", "note")
    ]


def test_an_assumption_is_a_notification(check):
    report, run = check(ASSUMING)
    [assumption] = report["assumptions"]
    [note] = run["invocations"][0]["toolExecutionNotifications"]
    assert note["descriptor"] == {"id": "cluster-scope"}
    assert note["message"]["text"] == f"assumes cluster-scope: {assumption['message']}"
    assert note["locations"][0]["physicalLocation"]["region"]["startLine"] == assumption["line"]


def test_uris_are_escaped_and_relative_where_they_can_be(check, tmp_path):
    def find_uri(text, name="k.mlir"):
        [result] = check(text, name=name)[1]["results"]
        return result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]

    assert (
        find_uri(RACE, str(tmp_path / "my dir/a#é%?:.mlir")) == "my%20dir/a%23%C3%A9%25%3F%3A.mlir"
    )
    elsewhere = RACE.replace("to memref<4xf32>", 'to memref<4xf32> loc("/else where/k.py":0:0)')
    assert find_uri(elsewhere) == "file:///else%20where/k.py"
    [result] = check(RACE.replace("to memref<4xf32>", "to memref<4xf32> loc(unknown)"))[1][
        "results"
    ]
    assert "locations" not in result


def test_columns_count_characters(check):
    text = RACE.replace("    mgpu.store", '    mgpu.print "éé" mgpu.store')
    [result] = check(text)[1]["results"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert text.splitlines()[4][region["startColumn"] - 1 :].startswith("mgpu.store")


def test_a_name_becomes_neither_a_link_nor_a_placeholder(check):
    [result] = check(RACE.replace("NAME", "[a](b){0}"))[1]["results"]
    assert r"'\[a\](b){{0}}'" in result["message"]["text"]


def test_a_fingerprint_follows_the_defect(check):
    def find_fingerprint(text, *flags):
        [result] = check(text, *flags)[1]["results"]
        return result["partialFingerprints"]

    first = find_fingerprint(TWO_LINES)
    assert find_fingerprint("\n\n" + TWO_LINES.replace("  ", "   "), "--seed=3") == first
    assert find_fingerprint(TWO_LINES.replace("%s[%c1, %c1]", "%s[%c0, %c1]")) != first


@pytest.mark.parametrize(
    ("lines", "flags", "status", "severities"),
    [
        ("data-race=ignore", [], PASSED, []),
        ("# Known.\n\n  HB1=warning  # For now.", [], PASSED, ["warning"]),
        ("HB1@k.mlir:5=ignore", [], PASSED, []),
        ("HB1@k.mlir:4=ignore\nMB5=ignore", [], FAILED, ["error"]),
        ("HB1=ignore\nHB1@k.mlir=warning", [], PASSED, ["warning"]),
        ("HB1=ignore", ["--severity=HB1=error"], FAILED, ["error"]),
        ("", [], FAILED, ["error"]),
    ],
)
def test_suppressions(run, tmp_path, lines, flags, status, severities):
    (tmp_path / "k.mlir").write_text(RACE)
    (tmp_path / "known.txt").write_text(lines)
    done = run(tmp_path / "k.mlir", "4xf32=0", flags=[*flags, "--suppressions=known.txt"])
    assert done.status == status
    assert [finding["severity"] for finding in done.report["findings"]] == severities


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_a_bad_suppression_is_refused_with_its_line(run, tmp_path, encoding, newline):
    text = "MB5=ignore\n# é\n\nHB99=ignore\n".replace("\n", newline)
    (tmp_path / "known.txt").write_bytes(text.encode(encoding))
    done = run(RACE, "4xf32=0", flags=["--suppressions=known.txt"])
    assert (done.status, done.report) == (CANNOT_RUN, None)
    assert "known.txt:4: no finding has the kind or rule 'HB99'" in done.stderr
