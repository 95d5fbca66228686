"""The forms and the rows of the table of instructions cover each other."""

import random
import re

from mgpu_interpret import _native
from ptxas_forms import TABLE, draw_form

# The parser and the conversion take these by themselves.
WITHOUT_FORMS = {"alloca", "bra", "brx.idx", "call", "ret", "stackrestore", "stacksave"}


def test_each_form_has_a_row_and_each_row_a_form():
    rng, named = random.Random(0), set()
    for pattern in re.findall(r'^MGPU_FORM\(\w+, "([^%].*)"', TABLE, re.MULTILINE):
        for text in {".".join(draw_form(rng, pattern)[0]) for _ in range(60)}:
            [instruction] = _native.parse_ptx(f"{text};", 0)
            assert instruction.opcode.name, f"{text} has no row"
            named.add(instruction.opcode.name)
    rows = re.findall(r'^MGPU_INSTRUCTION\(\w+, "(.*)"(?!.*Internal)', TABLE, re.MULTILINE)
    assert set(rows) - named == WITHOUT_FORMS
