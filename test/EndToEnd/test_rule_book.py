"""The rules that the runtime reports, that the docs list and that lit tests are the same."""

import re
from pathlib import Path

import pytest
from cases import read_programs

ROOT = Path(__file__).resolve().parents[2]
DOCUMENTED = re.findall(r"^\| ([A-Z]+\d+) \|", (ROOT / "docs/rules.md").read_text(), re.M)
IN_PART = re.findall(r"\b([A-Z]+\d+)(?=[A-Z\d, ]*\))", (ROOT / "docs/modelled.md").read_text())
CHECKS = re.findall(
    r'^MGPU_CHECK\(\w+, (\w+), "(\w+)", (\w+)\)',
    (ROOT / "include/mgpu/Runtime/Checks.def").read_text(),
    re.M,
)


def test_each_rule_has_one_row_and_one_file():
    assert sorted(DOCUMENTED) == sorted(path.stem for path in ROOT.glob("test/Rules/*.mlir"))
    assert {rule for _, rule, _ in CHECKS} <= set(DOCUMENTED)
    assert set(IN_PART) <= set(DOCUMENTED)
    assert CHECKS


@pytest.mark.parametrize("rule", DOCUMENTED)
def test_rule_has_a_failing_and_a_passing_part(rule):
    parts = read_programs(ROOT / f"test/Rules/{rule}.mlir")
    assert {"expected-" in part for part in parts if "func.func" in part} == {True, False}


@pytest.mark.parametrize(
    ("kind", "rule", "severity"), sorted({check for check in CHECKS if check[2] != "Ignore"})
)
def test_some_test_expects_the_finding(kind, rule, severity):
    spelled = re.sub(r"(?<!^)([A-Z])", r"-\1", kind).lower()
    expectation = rf"expected-{severity.lower()}.*{spelled} \[{rule}\]"
    assert re.search(expectation, "".join(read_programs(ROOT / f"test/Rules/{rule}.mlir")))
