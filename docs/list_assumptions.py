"""Prints assumptions.md from the runtime's tables."""

import ast
import re
from pathlib import Path

TABLES = Path(__file__).resolve().parents[1] / "include/mgpu/Runtime"
HEAD = """\
<!-- Generated from include/mgpu/Runtime/Assumptions.def by ./dev format. -->
# Assumptions

Some kernels break the letter of PTX in a way that compilers ship and hardware is known to tolerate.
mgpu accepts those, and the verdict names each assumption that the run relied on. `--strict` makes
them errors, and [`--severity`](findings.md#assumptions) sets one at a time.

**mgpu has tried none of them on a GPU.** Where the evidence says "ptxv reports", it comes from the
hardware runs of [meta-pytorch/ptxv](https://github.com/meta-pytorch/ptxv), whose labels are in
brackets. Those marked *warning* are also shown as findings.

| Id | [Rule](rules.md) | What is taken to hold | Evidence |
|---|---|---|---|"""


def read_rows(table: str, macro: str) -> dict[str, str]:
    """Returns the rest of each row, by the name of its check."""
    text = (TABLES / table).read_text()
    return dict(re.findall(rf"^{macro}\(\s*(\w+),(.*?)\)$", text, re.M | re.S))


def main() -> None:
    checks = read_rows("Checks.def", "MGPU_CHECK")
    print(HEAD)
    for check, row in read_rows("Assumptions.def", "MGPU_ASSUMPTION").items():
        name, claim, evidence = ast.literal_eval(f"({row})")
        _, rule, severity = (cell.strip(' "') for cell in checks[check].split(","))
        mark = ", *warning*" if severity == "Warning" else ""
        print(f"| `{name}` | {rule}{mark} | That {claim}. | {evidence} |")


if __name__ == "__main__":
    main()
