"""The rules that the runtime reports, that the docs list and that lit tests are the same."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DOCUMENTED = re.findall(r"^\| ([A-Z]+\d+) \|", (ROOT / "docs/rules.md").read_text(), re.M)
IN_PART = re.findall(r"\b([A-Z]+\d+)(?=[A-Z\d, ]*\))", (ROOT / "docs/modelled.md").read_text())
CHECKS = re.findall(
    r'^MGPU_CHECK\(\w+, (\w+), "(\w+)", (\w+)\)',
    (ROOT / "include/mgpu/Runtime/Checks.def").read_text(),
    re.M,
)


def describe_tests(rule):
    """The rule's row of docs/rule-tests.md."""
    own = ROOT / f"test/Rules/{rule}.mlir"
    parts = [part for part in own.read_text().split("// -----") if "func.func" in part]
    faulty = sum("expected-" in part for part in parts)
    bugs = [
        f"[{path.stem}](../test/PublicBugs/{path.name})"
        for path in sorted(ROOT.glob("test/PublicBugs/*.mlir"))
        if re.search(rf"expected-.*\[{rule}\]", path.read_text())
    ]
    cells = [
        f"[{rule}](../test/Rules/{rule}.mlir)",
        faulty,
        len(parts) - faulty,
        ", ".join(bugs),
        "[In part](modelled.md)" if rule in IN_PART else "",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def test_the_table_of_tests_is_true():
    rows = re.findall(r"^\| \[.*", (ROOT / "docs/rule-tests.md").read_text(), re.M)
    assert rows == list(map(describe_tests, DOCUMENTED))


def test_each_rule_has_one_row_and_one_file():
    assert sorted(DOCUMENTED) == sorted(path.stem for path in ROOT.glob("test/Rules/*.mlir"))
    assert {rule for _, rule, _ in CHECKS} <= set(DOCUMENTED)
    assert set(IN_PART) <= set(DOCUMENTED)
    assert CHECKS


@pytest.mark.parametrize("rule", DOCUMENTED)
def test_rule_has_a_failing_and_a_passing_part(rule):
    parts = (ROOT / f"test/Rules/{rule}.mlir").read_text().split("// -----")
    assert {"expected-" in part for part in parts if "func.func" in part} == {True, False}


@pytest.mark.parametrize(
    ("kind", "rule", "severity"), sorted({check for check in CHECKS if check[2] != "Ignore"})
)
def test_some_test_expects_the_finding(kind, rule, severity):
    spelled = re.sub(r"(?<!^)([A-Z])", r"-\1", kind).lower()
    expectation = rf"expected-{severity.lower()}.*{spelled} \[{rule}\]"
    assert re.search(expectation, (ROOT / f"test/Rules/{rule}.mlir").read_text())
