"""The rules of tcgen05 at lane grain: kernels that break one, and kernels that just keep it."""

import pytest
from tensor_lanes import LANE, TensorMemory, matrix_descriptor

SMEM = 16384
OPERAND = matrix_descriptor(0, stride=1024, swizzle=128)
# f16 into f32, with an M of 128 and an N of 32.
SHAPE = 1 << 4 | 4 << 17 | 8 << 24
SCALED_SHAPE = 4 << 17 | 1 << 23 | 1 << 27
SPARE = 64


def multiply(k, tmem, shape=SHAPE, a=None, b=OPERAND, accumulates=False):
    opcode = f"tcgen05.mma.{k.group}.kind::f16"
    k.ptx(opcode, tmem, a or k.descriptor(OPERAND), k.descriptor(b), shape, accumulates)


def finish(k):
    with k.where(k.block, 0), k.only(0):
        k.commit()
    k.await_commit()


@pytest.fixture
def check(tmp_path):
    """Runs `body(kernel, address)`, and compares its findings. A warning is in lower case."""
    shown = ["--severity=tcgen05-fences=error,discarded-values=warning"]

    def run(body, *expected, **options):
        kernel = TensorMemory(tmp_path)
        with kernel.tmem(128, smem=SMEM, **options) as tmem:
            kernel.fill_smem(SMEM)
            kernel.sync()
            body(kernel, tmem)
        done = kernel.run(*shown)
        assert done.report, done.stderr
        findings = done.report["findings"]
        rules = {f["rule"] if f["severity"] == "error" else f["rule"].lower() for f in findings}
        assert rules == set(expected), done.stderr
        return " ".join(finding["message"] for finding in findings)

    return run


@pytest.mark.parametrize(
    ("offset", "rules"),
    [(124, []), (125, ["TC1"]), (600, ["TC1"]), (128 * LANE, ["TC1"]), (32 * LANE, ["TC5"])],
)
def test_a_store_stays_in_its_columns_and_lanes(check, offset, rules):
    def body(k, tmem):
        with k.where(k.warp, 2):
            k.store(k.add(tmem, offset), 1, 2, 3, 4)
            k.wait("st")

    check(body, *rules)


def test_all_lanes_give_one_address(check):
    def body(k, tmem):
        k.store(k.add(tmem, k.arith("remui", k.thread, 2)), 1)
        k.wait("st")

    check(body, "LN1")


def test_an_allocation_is_freed(check):
    check(lambda *_: None, "TC4", frees=False)


def test_unwritten_cells_are_not_accumulated_into(check):
    def body(k, tmem):
        with k.only(0):
            multiply(k, tmem, accumulates=True)
        finish(k)

    assert "nothing has written" in check(body, "hb6")


@pytest.mark.parametrize(
    ("committer", "fences", "rules"), [(3, True, []), (4, True, ["TC6"]), (3, False, ["TC8"])]
)
def test_a_load_follows_the_commit_of_the_issuing_lane(check, committer, fences, rules):
    def body(k, tmem):
        with k.only(3):
            multiply(k, tmem)
        k.sync()
        with k.only(committer):
            k.commit()
        k.await_commit(fences=fences)
        k.load(tmem, 4)
        k.wait("ld")
        with k.only(3):
            k.commit(1)
        k.await_commit(1)

    check(body, *rules)


@pytest.mark.parametrize(("waits", "rules"), [(True, []), (False, ["TC6"])])
def test_an_operand_is_in_use_until_the_commit(check, waits, rules):
    def body(k, tmem):
        with k.only(0):
            multiply(k, tmem)
            k.commit()
            if waits:
                k.await_commit()
            k.ptx("st.shared.b32", k.smem, 1)
        k.await_commit()

    check(body, *rules)


@pytest.mark.parametrize(
    ("waits", "fences", "issuer", "rules"),
    [
        (True, True, 128, []),
        (False, True, 128, ["TC7"]),
        (True, False, 128, ["TC8"]),
        (True, False, 0, ["TC8"]),
    ],
)
def test_stores_are_handed_to_an_mma(check, waits, fences, issuer, rules):
    def body(k, tmem):
        a = k.add(tmem, SPARE)
        with k.where(k.arith("divui", k.thread, 128), 0):
            k.store(a, *[0] * 8)
            if waits:
                k.wait("st")
        k.sync(before=fences)
        with k.only(issuer):
            multiply(k, tmem, a=a)
            k.commit()
        k.await_commit()
        k.wait("st")

    check(body, *rules, threads=160)


@pytest.mark.parametrize(
    ("second", "sync", "shape", "rules"),
    [
        (0, None, SHAPE, []),
        (0, None, SHAPE + (1 << 17), ["TC9"]),
        (1, None, SHAPE, ["TC9"]),
        (1, "barrier", SHAPE, ["TC8"]),
        (1, "fences", SHAPE, []),
        (32, None, SHAPE, ["TC10"]),
        (32, "barrier", SHAPE, ["TC8", "tc11"]),
        (32, "fences", SHAPE, ["tc11"]),
    ],
)
def test_mmas_of_one_thread_and_shape_are_pipelined(check, second, sync, shape, rules):
    def body(k, tmem):
        with k.only(0):
            multiply(k, tmem)
        if sync:
            k.sync(before=sync == "fences", after=sync == "fences")
        with k.only(second):
            multiply(k, tmem, shape)
            k.commit(1)
        finish(k)
        k.await_commit(1)

    check(body, *rules)


@pytest.mark.parametrize(
    ("first", "a", "rules"),
    [("fill", OPERAND, []), ("discard", OPERAND, ["TC14"]), ("fill", OPERAND + 2, ["TC14"])],
)
def test_the_collector_holds_the_operand_that_is_reused(check, first, a, rules):
    def body(k, tmem):
        with k.only(0):
            for usage, operand in [(first, OPERAND), ("lastuse", a)]:
                opcode = f"tcgen05.mma.{k.group}.kind::f16.collector::a::{usage}"
                k.ptx(opcode, tmem, k.descriptor(operand), k.descriptor(OPERAND), SHAPE, False)
        finish(k)

    check(body, *rules)


def test_a_copy_is_pipelined_with_the_mma_that_reads_it(check):
    def body(k, tmem):
        with k.only(0):
            k.ptx("tcgen05.cp.cta_group::1.128x256b", k.add(tmem, SPARE), k.descriptor(OPERAND))
            multiply(k, tmem, a=k.add(tmem, SPARE))
        finish(k)

    check(body)


@pytest.mark.parametrize(("group", "rules"), [(2, []), (1, ["TC12"])])
def test_a_kernel_has_one_cta_group(check, group, rules):
    def body(k, _):
        with k.where(k.warp, 0):
            k.ptx(f"tcgen05.relinquish_alloc_permit.cta_group::{group}.sync.aligned")

    check(body, *rules, blocks=2, paired=True)


@pytest.mark.parametrize(("waits", "rules"), [(True, []), (False, ["TC7"])])
def test_a_paired_mma_follows_the_stores_of_the_peer(check, waits, rules):
    def body(k, tmem):
        with k.where(k.block, 1):
            k.store(tmem, 0)
            if waits:
                k.wait("st")
        k.sync()
        with k.where(k.block, 0), k.only(0):
            multiply(k, tmem, SHAPE + (8 << 24))
        finish(k)
        k.wait("st")

    check(body, *rules, blocks=2, paired=True)


@pytest.mark.parametrize(
    ("changes", "rule", "words"),
    [
        ({"shape": SHAPE - (5 << 24)}, "TC14", "64 or 128 rows in each block, found 48"),
        ({"shape": SHAPE - (4 << 17)}, "TC14", "N of 0"),
        ({"shape": SHAPE | 1 << 6}, "TC14", "sets bit 6"),
        ({"shape": SHAPE | 1 << 2}, "TC14", "says that A is sparse"),
        ({"shape": SHAPE | 7 << 10}, "TC14", "gives B the type 7"),
        ({"shape": SHAPE | 1 << 7}, "TC14", "found bf16 and f16"),
        ({"b": OPERAND | 1 << 61}, "SW4", "found 3"),
        ({"b": OPERAND | 1 << 55}, "SW4", "reserved bit 55"),
        ({"b": OPERAND + 8}, "SW2", "first row of its swizzle pattern"),
        ({"b": OPERAND + (SMEM >> 4)}, "MEM1", "outside"),
        ({"b": OPERAND ^ 3 << 61}, "run3", "atoms of 32"),
    ],
)
def test_descriptors_are_checked(check, changes, rule, words):
    def body(k, tmem):
        with k.only(0):
            multiply(k, tmem, **changes)
        finish(k)

    assert words in check(body, rule)


@pytest.mark.parametrize(("differ", "rules"), [(False, []), (True, ["TC15"])])
def test_scales_are_repeated_in_each_quarter(check, differ, rules):
    def body(k, tmem):
        scales = k.add(tmem, SPARE)
        k.store(scales, *[k.warp if differ else 127] * 4)
        k.wait("st")
        k.sync()
        with k.only(0):
            operand = k.descriptor(OPERAND)
            opcode = "tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale"
            k.ptx(opcode, tmem, operand, operand, SCALED_SHAPE, scales, scales, False)
        finish(k)

    check(body, *rules)


@pytest.mark.parametrize(("nibbles", "rules"), [(0x44444444, []), (0x44444544, ["TC16"])])
def test_metadata_has_a_meaning(check, nibbles, rules):
    def body(k, tmem):
        metadata = k.add(tmem, SPARE)
        k.store(metadata, nibbles)
        k.wait("st")
        k.sync()
        with k.only(0):
            operand = k.descriptor(OPERAND)
            opcode = "tcgen05.mma.sp.cta_group::1.kind::f16"
            k.ptx(opcode, tmem, operand, operand, metadata, SHAPE | 4, False)
        finish(k)

    check(body, *rules)


@pytest.mark.parametrize(
    ("opcode", "inputs", "words"),
    [
        ("tcgen05.mma.ws.cta_group::1.kind::f16", 7, "tcgen05.mma.ws"),
        ("tcgen05.st.sync.aligned.32x32b.x4.b32", 4, "x4"),
    ],
)
def test_other_forms_are_unsupported(check, opcode, inputs, words):
    assert words in check(lambda k, tmem: k.ptx(opcode, *[tmem] * inputs), "run3")
