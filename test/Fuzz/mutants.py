"""Makes odd programs out of those that the lit tests run."""

import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from cases import read_programs

TESTS = Path(__file__).resolve().parents[1]
MAIN = "func.func @main()"

POWERS = [2**power for power in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 16, 20, 31, 32, 40, 48, 61, 62)]
EDGES = [0, -1, 2**63 - 1, -(2**63), *POWERS, *(n - 1 for n in POWERS), *(-n for n in POWERS[-6:])]
ELEMENTS = [
    *(f"{sign}i{bits}" for sign in ("", "u") for bits in (4, 8, 16, 32, 64)),
    *("i1", "i128", "index", "f16", "bf16", "tf32", "f32", "f64"),
    *("f4E2M1FN", "f6E2M3FN", "f8E4M3FN", "f8E5M2", "f8E8M0FNU"),
]

NUMBER = r"(?<![\w%.#-])-?\d+(?![\w.])"
SHAPE = r"(?<=<)(?:\d+x)+"
ELEMENT = rf"(?<=[x< ])(?:{'|'.join(ELEMENTS)})\b"
VALUE = r"%\w+"
OP = r"\b(?:mgpu|arith|math)\.[\w.]+(?= )"
KEYWORD = r"(?<= )[a-z_]+(?=[ \n])"
CONSTANT = r"arith\.constant (-?\d+) : (index|i32|i64)\b"


def list_programs():
    """Returns the parts of the tests whose `main` takes no arguments."""
    folders = ("Rules", "Explanations", "Tool")
    files = sorted(file for name in folders for file in (TESTS / name).rglob("*.mlir"))
    parts = [part for file in files for part in read_programs(file)]
    return [re.sub(r"(?m)^ *//.*\n", "", part) for part in parts if MAIN in part]


def pick_number(rng, old):
    return rng.choice([rng.choice(EDGES), rng.randrange(9), old + 1, old - 1, old * 2, old // 2])


def _replace(rng, text, pattern, make, everywhere=False):
    """Changes one match, or all that are spelled like it."""
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    chosen = rng.choice(matches)
    new = make(chosen)
    if everywhere:
        return re.sub(pattern, lambda each: new if each[0] == chosen[0] else each[0], text)
    return text[: chosen.start()] + new + text[chosen.end() :]


class Mutator:
    def __init__(self, rng, programs):
        self.rng = rng
        self.programs = programs
        self.ops = sorted(set(re.findall(OP, "".join(programs))))
        self.keywords = sorted(set(re.findall(KEYWORD, "".join(programs))))

    def mutate(self, text):
        edits = [self.number, self.shape, self.element, self.operand, self.op, self.keyword]
        return self.rng.choice([*edits, self.number, self.shape, self.line, self.line])(text)

    def number(self, text):
        def make(old):
            return str(pick_number(self.rng, int(old[0])))

        return _replace(self.rng, text, NUMBER, make, everywhere=self.rng.random() < 0.2)

    def shape(self, text):
        def make(old):
            sizes = old[0].split("x")[:-1]
            dim = self.rng.randrange(len(sizes))
            other = str(abs(pick_number(self.rng, int(sizes[dim]))))
            sizes[dim : dim + 1] = self.rng.choice([[other]] * 4 + [[], ["0"], ["1", sizes[dim]]])
            return "".join(f"{size}x" for size in sizes)

        return _replace(self.rng, text, SHAPE, make, everywhere=True)

    def element(self, text):
        return _replace(self.rng, text, ELEMENT, lambda _: self.rng.choice(ELEMENTS), True)

    def operand(self, text):
        def make(old):
            return self.rng.choice(re.findall(VALUE, text[: old.end()]))

        return _replace(self.rng, text, VALUE, make)

    def op(self, text):
        def make(old):
            family = old[0].rpartition(".")[0]
            return self.rng.choice([op for op in self.ops if op.startswith(family)] or [old[0]])

        return _replace(self.rng, text, OP, make)

    def keyword(self, text):
        def make(old):
            other = self.rng.choice(self.keywords)
            return self.rng.choice(["", other, f"{old[0]} {other}"])

        return _replace(self.rng, text, KEYWORD, make)

    def line(self, text):
        """Drops, moves or repeats a line, wraps it in a region, or takes one from elsewhere."""
        lines = text.splitlines()
        source, target = (self.rng.randrange(len(lines)) for _ in range(2))
        match self.rng.randrange(5):
            case 0:
                del lines[source]
            case 1:
                lines.insert(target, lines.pop(source))
            case 2:
                lines.insert(target, lines[source])
            case 3:
                region = self.rng.choice(["mgpu.warps", "mgpu.scope", "mgpu.launch"])
                lines[source] = f"{region} {{\n{lines[source]}\n}}"
            case 4:
                lines.insert(target, self.rng.choice(self.rng.choice(self.programs).splitlines()))
        return "\n".join(lines) + "\n"


def lift_constants(text):
    """Makes arguments of the integer constants in `main`, so that one compilation serves many runs.

    Returns the program, and the value and the type of each constant.
    """
    before, _, rest = text.partition(MAIN)
    body, end, after = rest.partition("\n}")
    constants = []

    def lift(constant):
        constants.append((int(constant[1]), constant[2]))
        name = f"%lifted{len(constants) - 1}"
        return f"arith.ori {name}, {name} : {constant[2]}"

    body = re.sub(CONSTANT, lift, body)
    parameters = ", ".join(f"%lifted{n}: {kind}" for n, (_, kind) in enumerate(constants))
    return f"{before}func.func @main({parameters}){body}{end}{after}", constants
