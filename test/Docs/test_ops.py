import re
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[2] / "docs/ops.md").read_text()
SECTIONS = dict(re.findall(r"^### `(mgpu\.[\w.]+)`(.*?)(?=^###? )", PAGE, re.M | re.S))
# MLIR gives these no table.
REGIONS = {"kernel", "perWarp", "scoped"}


def read_attributes(op):
    table = SECTIONS[op].partition("#### Attributes:")[2].partition("####")[0]
    return dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", table, re.M))


def test_no_attribute_has_a_cxx_type():
    assert re.findall(r"::\w+Attr\b", PAGE) == []


def test_all_that_the_syntax_names_is_in_a_table():
    for op, section in SECTIONS.items():
        syntax = re.search(r"operation ::= .*?```", section, re.S)[0]
        listed = re.findall(r"^\| `(\w+)` \|", section, re.M)
        assert set(re.findall(r"\$(\w+)", syntax)) - set(listed) <= REGIONS, op


def test_values_are_as_the_syntax_has_them():
    assert read_attributes("mgpu.red") == {
        "reduction": "`add`, `min`, `max`, `inc`, `dec`, `and`, `or` or `xor`",
        "release": "`release`, or nothing",
        "scope": "`block`, `cluster`, `device` or `system`. The default is `device`",
    }
    assert read_attributes("mgpu.bulk.wait") == {
        "pending": "An integer, 0 or more",
        "readOnly": "`read`, or nothing",
    }
