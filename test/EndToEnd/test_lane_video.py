"""The video instructions give what the pseudocode of the PTX ISA does."""

import itertools
import operator

import numpy as np
import pytest
from fragments import Fragments
from harness import INCOMPLETE

EDGES = [0, 1, 31, 32, 33, 0x7F80_7F80, 0x8000_0000, 0x7FFF_FFFF, 0xFFFF_FFFF, 0x80FF_0001]
VERBS = {
    "add": operator.add,
    "sub": operator.sub,
    "absdiff": lambda a, b: abs(a - b),
    "min": min,
    "max": max,
    "avrg": lambda a, b: (a + b + 1) >> 1 if a + b >= 0 else (a + b) >> 1,
    "shl": lambda a, b: ((a << b) + 2**33) % 2**34 - 2**33,
    "shr": operator.rshift,
}
ORDERS = ["eq", "ne", "lt", "le", "gt", "ge"]
SIGNS = list(itertools.product(["u32", "s32"], repeat=3))
PARTS = ["", "", "b0", "b1", "b2", "b3", "h0", "h1"]


def field(word, bits, index, type):
    return int.from_bytes(
        word.to_bytes(8, "little")[index * bits // 8 :][: bits // 8], "little", signed=type == "s32"
    )


def locate(part):
    return ({"b": 8, "h": 16}[part[0]], int(part[1])) if part else (32, 0)


def clamp(value, bits, type):
    low = -(2 ** (bits - 1)) if type == "s32" else 0
    return min(max(value, low), low + 2**bits - 1)


def merge(word, bits, index, value):
    return word + ((value % 2**bits - field(word, bits, index, "u32")) << bits * index)


def spell(*words, selectors=()):
    chosen = [f"sel{i}::{part}" for i, part in enumerate(selectors) if part]
    return ".".join(filter(None, [*words, *chosen]))


def scalar(verb, types, mode, sat, second, parts):
    def compute(a, b, c):
        x, y = field(a, *locate(parts[1]), types[1]), field(b, *locate(parts[2]), types[2])
        if verb == "set":
            value = int(getattr(operator, mode)(x, y))
        else:
            value = VERBS[verb](x, {"clamp": min(y, 32), "wrap": y & 31, "": y}[mode])
        if sat:
            value = clamp(value, locate(parts[0])[0], types[0])
        if second:
            return VERBS[second](value, field(c, 32, 0, types[0]))
        return merge(c, *locate(parts[0]), value)

    opcode = spell(f"v{verb}", *types[verb == "set" :], sat, mode, second, selectors=parts)
    return opcode, 3 if second or parts[0] else 2, compute


def mad(types, negated, po, sat, shift, parts):
    def compute(a, b, c):
        flips = (1 in negated) != (2 in negated)
        type = "s32" if "s32" in types[1:] or flips or 3 in negated else "u32"
        product = field(a, *locate(parts[1]), types[1]) * field(b, *locate(parts[2]), types[2])
        product, c = ~product if flips else product, c ^ 0xFFFF_FFFF if 3 in negated else c
        value = (product + field(c, 32, 0, type) + (bool(po) or flips or 3 in negated)) >> shift
        return clamp(value, 32, type) if sat else value

    negations = [f"neg{i}" for i in negated]
    scale = f"shr{shift}" if shift else ""
    return spell("vmad", *types, po, sat, scale, *negations, selectors=parts), 3, compute


def simd(verb, count, types, order, suffix, parts):
    bits = 32 // count
    defaults = ["h10", "h10", "h32"] if count == 2 else ["b3210", "b3210", "b7654"]
    mask, left, right = (
        (part or usual)[:0:-1] for part, usual in zip(parts, defaults, strict=True)
    )

    def compute(a, b, c):
        for i in map(int, mask):
            x = field(b << 32 | a, bits, int(left[i]), types[1])
            y = field(b << 32 | a, bits, int(right[i]), types[2])
            value = int(getattr(operator, order)(x, y)) if order else VERBS[verb](x, y)
            value = clamp(value, bits, types[0]) if suffix == "sat" else value
            c = c + value if suffix == "add" else merge(c, bits, i, value)
        return c

    opcode = spell(f"v{verb}{count}", *types[verb == "set" :], order, suffix, selectors=parts)
    return opcode, 3, compute


def draw_scalars(pick):
    for verb, types in itertools.product([*sorted(VERBS.keys() - {"avrg"}), "set"], SIGNS * 2):
        shifts, second = verb in ("shl", "shr"), pick(["", "", "add", "min", "max"])
        types = ("u32" if verb == "set" else types[0], types[1], "u32" if shifts else types[2])
        mode = pick(ORDERS if verb == "set" else ["clamp", "wrap"] if shifts else [""])
        parts = ["" if second else pick(PARTS), pick(PARTS), pick(PARTS)]
        yield scalar(verb, types, mode, "" if verb == "set" else pick(["", "sat"]), second, parts)


def draw_mads(pick):
    for types, negated in itertools.product(SIGNS, [(), (), (1,), (2,), (3,), (1, 2, 3)]):
        po = "" if negated else pick(["", "po"])
        parts = ["", pick(PARTS), pick(PARTS)]
        yield mad(types, negated, po, pick(["", "sat"]), pick([0, 7, 15]), parts)


def draw_simds(pick):
    verbs = ["add", "sub", "avrg", "absdiff", "min", "max", "set"]
    for verb, count, types in itertools.product(verbs, (2, 4), SIGNS):
        masks = ["", "h0", "h1", "h10"] if count == 2 else ["", "b0", "b31", "b210", "b3210"]
        sources = ["", "h03", "h22", "h31"] if count == 2 else ["", "b0123", "b7070", "b4256"]
        order = pick(ORDERS) if verb == "set" else ""
        suffix = pick(["", "add"] if order else ["", "add", "sat"])
        yield simd(verb, count, types, order, suffix, [pick(masks), pick(sources), pick(sources)])


@pytest.mark.parametrize("draw", [draw_scalars, draw_mads, draw_simds])
def test_values(tmp_path, rng, draw):
    words = rng.integers(0, 2**32, (256, 3))
    words[:100, :2] = list(itertools.product(EDGES, repeat=2))
    words[::2, 2] = rng.choice(EDGES, 128)
    cases = list(draw(lambda choices: choices[rng.integers(len(choices))]))
    expected = [[compute(*row) % 2**32 for *_, compute in cases] for row in words.tolist()]
    lanes = Fragments(tmp_path)
    with lanes.kernel(len(words)):
        inputs = lanes.load(words.astype(np.int32))
        results = [lanes.ptx(opcode, *inputs[:count], result="i32") for opcode, count, _ in cases]
        lanes.expect_rows("results", results, np.zeros((len(words), len(cases)), np.int32))
    [actual] = lanes.run().clean_outputs()
    wrong = (actual.view(np.uint32) != expected).any(0)
    assert [cases[i][0] for i in np.flatnonzero(wrong)] == []


@pytest.mark.parametrize(
    "opcode",
    [
        "vadd.u32.u32.u32.add.sel0::b0",
        "vadd.u32.u32.u32.add.sel1::b4",
        "vadd.u32.u32.u32.add.sel1::b0.sel1::b1",
        "vadd.u32.u32.u32.add.sel3::b0",
        "vadd.u32.u32.u32.add.neg1",
        "vmad.s32.s32.s32.neg1.neg3",
        "vmad.u32.u32.u32.po.neg3",
        "vadd2.u32.u32.u32.sel1::h1",
        "vadd2.u32.u32.u32.sel0::h01",
        "vadd4.u32.u32.u32.sel2::b8765",
        "vadd4.u32.u32.u32.sel1::h10",
    ],
)
def test_a_wrong_selector_is_not_ignored(tmp_path, opcode):
    lanes = Fragments(tmp_path)
    with lanes.kernel():
        lanes.ptx(opcode, 1, 2, 3, result="i32")
    assert lanes.run().status == INCOMPLETE
