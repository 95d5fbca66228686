"""wgmma through matrix descriptors and fragments, and its rules for registers that are values."""

import dataclasses
import itertools
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
from fragments import Fragments, fragment_of_a, fragment_of_c, random_matrix, width
from threads import names_of, types_of

SWIZZLE_CODES = {0: 0, 128: 1, 64: 2, 32: 3}
IMAGE_BYTES = 32768


@dataclasses.dataclass(frozen=True)
class Descriptor:
    start: int
    leading: int
    stride: int
    swizzle: int
    transposed: bool = False

    def encode(self, kernel, base):
        bits = self.leading >> 4 << 16 | self.stride >> 4 << 32 | SWIZZLE_CODES[self.swizzle] << 62
        address = kernel.arith("andi", kernel.add(base, self.start), 0x3FFFF)
        low = kernel.arith("shrui", address, 4)
        return kernel.add(low, int(np.uint64(bits).view(np.int64)))

    def read(self, image, rows, name):
        """Evaluates the ISA's table of canonical layouts, for 32 bytes of K."""
        size = image.itemsize
        t, w = 16 // size, max(self.swizzle // 16, 1)
        lbo, sbo = self.leading // size, self.stride // size
        mn, k = np.indices((rows, 32 // size))
        if self.transposed:
            outer, down = (lbo, sbo) if self.swizzle else (sbo, lbo)
            offset = (
                mn % t + mn // t % w * t + mn // (t * w) * outer + k % 8 * w * t + k // 8 * down
            )
        else:
            offset = mn % 8 * w * t + mn // 8 * sbo + k % t + k // t * (t if self.swizzle else lbo)
        address = self.start + offset * size
        matrix = image[(address ^ (address >> 7 & w - 1) << 4) // size]
        return np.unpackbits(matrix, axis=1, bitorder="little") if name == "b1" else matrix


def tiles(start, rows, swizzle, transposed, steps):
    """Descriptors of consecutive steps along K, with atoms that lie without gaps."""
    atom = 8 * max(swizzle, 16)
    across = -(-rows * 2 * 8 // atom)
    for step in range(steps):
        if transposed:
            offsets = (atom, across * atom) if swizzle else (across * atom, atom)
            yield Descriptor(start + 2 * step * across * atom, *offsets, swizzle, True)
        elif swizzle:
            column, within = divmod(32 * step, swizzle)
            yield Descriptor(start + column * rows * swizzle + within, 16, atom, swizzle)
        else:
            yield Descriptor(start + 32 * step * rows, 16 * rows, atom, 0)


def over_warps(fragment, matrix, name):
    return np.vstack([fragment(rows, name) for rows in np.split(matrix, 4)])


def add_product(kernel, types, a_descriptors, b_descriptors, *, n=16, scales=(1, 1, 1), blocks=1):
    """Runs a chain of wgmmas on random shared memory. An A of None is in registers."""
    rng = np.random.default_rng(len(kernel.results))
    d_type, a_type, b_type = types.split(".")[:3]
    images = [
        random_matrix(rng, IMAGE_BYTES * 4 // max(width(name), 8), "u8" if name == "b1" else name)
        for name in (a_type, b_type)
    ]
    image = np.hstack([half.view(np.uint8) for half in images])
    with kernel.staged(image, 128, blocks) as base:
        c = random_matrix(rng, (64, n), d_type)
        if d_type == "s32":
            c += 2**31 - 100
        sums, expected = kernel.load(over_warps(fragment_of_c, c, d_type)), c.astype(np.float64)
        k = 256 // width(a_type)
        steps = []
        for step, (a, b) in enumerate(zip(a_descriptors, b_descriptors, strict=True)):
            if a:
                left = a.read(image.view(images[0].dtype), 64, a_type)
                operands = [a.encode(kernel, base)]
            else:
                left = random_matrix(rng, (64, k), a_type)
                operands = kernel.load(over_warps(fragment_of_a, left, a_type))
            right = b.read(image.view(images[1].dtype), n, b_type)
            keeps = int(step > 0 or scales[0])
            operands += [b.encode(kernel, base), keeps, *(() if d_type == "s32" else scales[1:])]
            if width(a_type) == 16:
                operands += [int(side.transposed) for side in (a, b) if side]
            steps.append(operands)
            product = left.astype(np.float64) @ right.astype(np.float64).T
            expected = keeps * expected + scales[1] * scales[2] * product
            if "satfinite" in types:
                expected = np.clip(expected, -(2**31), 2**31 - 1)

        opcode = f"wgmma.mma_async.sync.aligned.m64n{n}k{k}.{types}"
        kernel.ptx("wgmma.fence.sync.aligned")
        for operands in steps:
            # One location lets the steps be joined.
            sums = kernel.ptx(
                opcode, *sums, *operands, result=["i32"] * len(sums), loc='loc("chain")'
            )
        kernel.ptx("wgmma.commit_group.sync.aligned")
        kernel.ptx("wgmma.wait_group.sync.aligned", 0)
        expected = expected.astype(np.int64).astype(c.dtype)
        is_last = kernel.cast("trunci", kernel.ptx("%cluster_ctarank", result="i32"), "i1")
        with kernel.when(is_last) if blocks > 1 else nullcontext():
            label = f"{opcode} on {a} and {b}"
            kernel.expect_rows(label, sums, over_warps(fragment_of_c, expected, d_type))
    return expected


def operands(swizzle=128, transposes=(False, False), steps=2, n=16):
    a = [None] * steps if transposes[0] is None else tiles(0, 64, swizzle, transposes[0], steps)
    return list(a), list(tiles(IMAGE_BYTES // 2, n, swizzle, transposes[1], steps))


@pytest.fixture
def program(tmp_path):
    return Fragments(tmp_path)


def test_layouts(program):
    for swizzle, transposed in itertools.product(SWIZZLE_CODES, (False, True)):
        descriptors = operands(swizzle, (transposed, not transposed), steps=3, n=72)
        add_product(program, "f16.f16.f16", *descriptors, n=72)
    add_product(program, "f32.f16.f16", *operands(), blocks=2)
    program.check()


def test_a_chain_crosses_swizzled_rows(program):
    for swizzle in (32, 64, 128):
        a, b = operands(swizzle, steps=8)
        add_product(program, "f32.f16.f16", a, b)
        # These do not lie as one matrix does.
        add_product(program, "f32.f16.f16", a[1:], b[:-1])
        add_product(program, "f32.f16.f16", a[4:] + a[:4], b)
    program.check()


def test_types(program):
    for types, in_registers in itertools.product(
        ("f32.bf16.bf16", "f32.tf32.tf32", "f16.e4m3.e5m2", "s32.s8.u8", "s32.b1.b1.and.popc"),
        (False, None),
    ):
        add_product(program, types, *operands(64, (in_registers, False), n=8), n=8)
    add_product(program, "s32.u8.s8.satfinite", *operands())
    for scales in ((0, 1, 1), (1, -1, 1), (1, -1, -1)):
        add_product(program, "f32.f16.f16", *operands(), scales=scales)
    program.check()


def test_a_wrong_stride_gives_the_wrong_values_of_hardware(tmp_path):
    [a], [b] = operands(steps=1)
    products = []
    for stride in (a.stride, a.stride // 2, 0):
        program = Fragments(tmp_path)
        wrong = dataclasses.replace(a, stride=stride)
        products.append(add_product(program, "f32.f16.f16", [wrong], [b]))
        program.check()
    right, *wrongs = products
    for product in wrongs:
        assert np.array_equal(product[:8], right[:8])
        assert np.mean(product[8:] != right[8:]) > 0.9


def test_overlapping_atoms_without_a_swizzle(program):
    for leading, stride in ((0, 0), (16, 32), (128, 0)):
        descriptor = Descriptor(0, leading, stride, 0)
        add_product(
            program, "f32.f16.f16", [descriptor], [dataclasses.replace(descriptor, transposed=True)]
        )
    program.check()


class Script(Fragments):
    """A warpgroup whose wgmmas have four registers for the accumulator."""

    @contextmanager
    def warpgroup(self, image=None):
        image = np.zeros(IMAGE_BYTES, np.uint8) if image is None else image
        with self.staged(image, 128) as self.base:
            self.a, self.b = (side.encode(self, self.base) for [side] in operands(steps=1))
            self.zeros = [self.value(0)] * 4
            self.out = self.element(self.address(self.input(np.zeros(128, np.int32))), self.thread)
            yield

    def mma(self, sums, a=None, b=None, types="k16.f32.f16.f16"):
        immediates = [1, 1, 1] + [0] * (0 if "tf32" in types else 1 if a else 2)
        opcode = f"wgmma.mma_async.sync.aligned.m64n8{types}"
        return self.ptx(
            opcode, *sums, *(a or [self.a]), b or self.b, *immediates, result=["i32"] * 4
        )

    def fence(self):
        self.ptx("wgmma.fence.sync.aligned")

    def commit(self):
        self.ptx("wgmma.commit_group.sync.aligned")

    def wait(self, pending=0):
        self.ptx("wgmma.wait_group.sync.aligned", pending)

    def finish(self):
        self.commit()
        self.wait()

    def compute(self, values):
        return [self.add(value, self.thread) for value in values]

    def use(self, values):
        self.ptx("st.global.b32", self.out, values[-1])

    def is_below(self, threads):
        return self.compare("ult", self.thread, threads)

    def end_region(self, terminator, values, rest=""):
        self.emit(f"{terminator} {names_of(values)} : {types_of(values)} }} {rest}")

    def repeat(self, initial, body, kind="for"):
        """Runs `body` three times, on what it last returned."""
        if kind == "while":
            initial = [*initial, self.value(0)]
        values = [self.fresh("i32") for _ in initial]
        carried = ", ".join(map("{} = {}".format, values, initial))
        types, results = f"({types_of(values)})", ["i32"] * len(values)
        if kind == "for":
            bounds = "{} to {} step {}".format(*map(self.index, (0, 3, 1)))
            head = f"scf.for {self.fresh('index')} = {bounds} iter_args({carried}) -> {types} {{"
            last = self.emit(head, results)
            self.end_region("scf.yield", body(values))
            return last
        last = self.emit(f"scf.while ({carried}) : {types} -> {types} {{", results)
        arguments = ", ".join(f"{value}: i32" for value in values)
        more = self.compare("ult", values[-1], 3)
        self.end_region(f"scf.condition({more})", values, f"do {{ ^bb0({arguments}):")
        self.end_region("scf.yield", [*body(values[:-1]), self.add(values[-1], 1)])
        return last[:-1]

    def branch(self, condition, then, otherwise):
        results = self.emit(f"scf.if {condition} -> (i32, i32, i32, i32) {{", ["i32"] * 4)
        self.end_region("scf.yield", then(), "else {")
        self.end_region("scf.yield", otherwise())
        return results


@pytest.mark.parametrize("kind", ["for", "while"])
def test_a_loop_may_keep_its_old_sums(tmp_path, kind):
    """Its other registers are updated in place."""
    script = Script(tmp_path)
    with script.warpgroup(np.ones(IMAGE_BYTES // 2, np.float16).view(np.uint8)):

        def add_and_keep(carried):
            script.fence()
            sums = script.mma(carried[:4])
            script.finish()
            return [*sums, carried[0]]

        results = script.repeat([script.value(0)] * 5, add_and_keep, kind)
        expected = np.tile(np.float32([48, 48, 48, 48, 32]).view(np.int32), (128, 1))
        script.expect_rows("sums", results, expected)
    script.check()


def one_warp_skips(s, broken):
    s.fence()
    s.branch(s.is_below(96 if broken else 128), lambda: s.mma(s.zeros), lambda: s.zeros)
    s.finish()


def one_warp_has_another_descriptor(s, broken, threads=96):
    other = s.select(s.is_below(threads if broken else 128), s.b, s.a)
    s.fence()
    s.mma(s.zeros, b=other)
    s.finish()


def one_lane_has_another_descriptor(s, broken):
    one_warp_has_another_descriptor(s, broken, 127)


def no_fence_at_all(s, broken):
    if not broken:
        s.fence()
    s.mma(s.zeros)
    s.finish()


def a_is_computed_after_the_fence(s, broken):
    s.fence()
    a = s.compute(s.zeros)
    if not broken:
        s.fence()
    s.mma(s.zeros, a)
    s.finish()


def a_is_a_result(s, broken):
    s.fence()
    a = s.mma(s.zeros)
    s.finish()
    if not broken:
        s.fence()
    s.mma(s.zeros, a)
    s.finish()


def the_next_a_is_computed_early(s, broken):
    def step(a):
        s.fence()
        following = s.compute(a)
        s.mma(s.zeros, following if broken else a)
        s.finish()
        return following

    s.use(s.repeat(s.zeros, step))


def the_loop_rescales(s, broken):
    def step(sums):
        if not broken:
            s.fence()
        sums = s.mma(sums)
        s.finish()
        return s.compute(sums)

    s.fence()
    s.use(s.repeat(s.zeros, step))


def the_shape_changes(s, broken):
    s.fence()
    sums = s.mma(s.zeros)
    s.mma(sums, types="k8.f32.tf32.tf32" if broken else "k16.f32.bf16.bf16")
    s.finish()


def a_group_stays_pending(s, broken):
    s.fence()
    first = s.mma(s.zeros)
    s.commit()
    second = s.mma(s.zeros)
    s.commit()
    s.wait(1)
    s.use(second if broken else first)
    s.wait()


def moves_are_no_uses(s, broken):
    s.fence()
    sums = s.mma(s.zeros)
    half = s.cast("trunci", s.arith("shrui", sums[0], 16), "i16")
    if not broken:
        s.finish()
    s.ptx("st.global.b16", s.out, half)
    s.finish()


def the_loop_ends_in_flight(s, broken, kind="for"):
    def step(sums):
        sums = s.branch(s.is_below(128), lambda: s.mma(sums), lambda: sums)
        s.commit()
        s.wait(1)
        return sums

    s.fence()
    sums = s.repeat(s.zeros, step, kind)
    s.wait(int(broken))
    s.use(sums)
    s.wait()


def the_while_loop_ends_in_flight(s, broken):
    the_loop_ends_in_flight(s, broken, "while")


def a_software_pipeline(s, broken):
    """One op's results of two rounds are in use while those of the third are in flight."""

    def step(carried):
        s.fence()
        latest = s.mma(s.zeros)
        s.commit()
        s.wait(2)
        s.use(carried[:4] if broken else carried[4:])
        return latest + carried[:4]

    s.repeat(s.zeros * 2, step)
    s.wait()


def an_operand_is_overwritten(s, broken):
    s.fence()
    s.mma(s.zeros)
    s.ptx("bar.sync", 0)
    s.finish()
    if not broken:
        s.ptx("bar.sync", 0)
    s.ptx("st.shared.b32", s.element(s.add(s.base, IMAGE_BYTES // 2), s.thread), 1)


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize(
    ("write", "rule"),
    [
        (one_warp_skips, "WG1"),
        (one_warp_has_another_descriptor, "WG1"),
        (one_lane_has_another_descriptor, "LN1"),
        (no_fence_at_all, "WG2"),
        (a_is_computed_after_the_fence, "WG2"),
        (a_is_a_result, "WG2"),
        (the_next_a_is_computed_early, "WG2"),
        (the_loop_rescales, "WG2"),
        (the_shape_changes, "WG2"),
        (a_group_stays_pending, "WG3"),
        (moves_are_no_uses, "WG3"),
        (the_loop_ends_in_flight, "WG3"),
        (the_while_loop_ends_in_flight, "WG3"),
        (a_software_pipeline, "WG3"),
        (an_operand_is_overwritten, "WG4"),
    ],
)
def test_rules(tmp_path, write, rule, broken):
    script = Script(tmp_path)
    with script.warpgroup():
        write(script, broken)
    assert {finding["rule"] for finding in script.find()} == ({rule} if broken else set())


@pytest.mark.parametrize(
    ("change", "rule"),
    [(1 << 13, "MEM1"), (0x3000 << 32, "MEM1"), (128 >> 4, "SW2"), (1 << 49, "RUN3")],
    ids=["start", "stride", "phase", "base offset"],
)
def test_bad_descriptors(tmp_path, change, rule):
    script = Script(tmp_path)
    with script.warpgroup():
        script.fence()
        script.mma(script.zeros, [script.zeros[0]] * 4)
        script.a = script.add(script.a, change)
        script.mma(script.zeros)
        script.finish()
    assert {finding["rule"] for finding in script.find()} == {rule}
