"""Regions of MLIR, as lists of lines."""


def block(header, lines):
    return [f"{header} {{", *(f"  {line}" for line in lines), "}"]


def switch(header, cases, default=()):
    """Each case is a number and its lines, which end in a yield."""
    regions = [line for number, lines in cases for line in block(f"case {number}", lines)]
    return [header, *regions, *block("default", default)]


def spin(lines):
    """Repeats the lines until they answer `%_yes`."""
    again = ["%_again = arith.xori %_yes, %true : i1", "scf.condition(%_again)"]
    return [*block("scf.while : () -> ()", [*lines, *again]), *block("do", ["scf.yield"])]
