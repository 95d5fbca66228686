"""The expander behind `%check` drops no line by mistake, and names the case that fails."""

import pytest
from cases import list_failures, read_cases
from harness import TOOL

FAMILY = """first
// -----
// [a] The first case,
//   with a long title.
//   WITH size=8 type=f16
// [b-2] The second.
//   WITH size=16 type=f32
// ALSO-REVERSED: b-2
<${size}x${type}> $0 {{.*}}
  [a] in a
  [a]     continued
  [except a] not in a
  [a, b-2] [except reversed] forwards
  [reversed] backwards
"""


def write(folder, text):
    (folder / "rule.mlir").write_text(text)
    return folder / "rule.mlir"


def test_a_case_has_its_own_lines_and_values(tmp_path):
    cases = read_cases(write(tmp_path, FAMILY))
    assert [(case.name, case.line, case.is_reversed) for case in cases] == [
        ("kernel", 1, False),
        ("a", 3, False),
        ("b-2", 6, False),
        ("b-2", 6, True),
    ]
    assert [[line for line in case.text.splitlines() if line[0] != "/"] for case in cases] == [
        ["first"],
        ["<8xf16> $0 {{.*}}", "  in a", "      continued", "  forwards"],
        ["<16xf32> $0 {{.*}}", "  not in a", "  forwards"],
        ["<16xf32> $0 {{.*}}", "  not in a", "  backwards"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[a] in", "[c] in", "no case is called c"),
        ("[except reversed]", "[except revresed]", "no case is called revresed"),
        ("REVERSED: b-2", "REVERSED: b", "no case is called b"),
        ("// ALSO-REVERSED: b-2\n", "", "no case is called reversed"),
        ("// [b-2]", "// [a]", "each case needs a name of its own"),
        (" type=f32", "", r"the case b-2 gives no value to \${type}"),
    ],
)
def test_a_slip_is_refused(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"rule.mlir:3: {message}"):
        read_cases(write(tmp_path, FAMILY.replace(old, new)))


def test_the_cases_that_fail_are_named(tmp_path):
    text = """// [unexpected] A finding that the case does not expect.
// [right] No finding.
// [absent] An expected finding that does not come.
func.func @main() {
  mgpu.launch {
    %ready = mgpu.mbarrier.alloc "ready" arrivals 1
    [except unexpected] mgpu.mbarrier.arrive %ready
    [absent] // expected-error @below {{deadlock}}
    mgpu.mbarrier.wait %ready
  }
  return
}
"""
    unexpected, absent = list_failures(TOOL, write(tmp_path, text), tmp_path / "cases", [])
    assert "rule.mlir:1: [unexpected] fails" in unexpected
    assert "unexpected error: deadlock" in unexpected
    assert "rule.mlir:3: [absent] fails" in absent
    assert "was not produced" in absent
