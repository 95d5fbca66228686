"""applypriority and discard, which take a line of 128 bytes."""

import numpy as np
import pytest
from lane_kernels import rules, values

PRIORITY, DISCARD = "applypriority.global.L2::evict_normal", "discard.global.L2"
WORDS = np.arange(96)


def test_a_priority_changes_nothing(tmp_path):
    assert values(tmp_path, lambda k: k.ptx(PRIORITY, k.x, 128)) == list(range(32))


def test_a_discard_loses_its_line_alone(tmp_path):
    def body(k):
        k.ptx(DISCARD, k.add(k.x, 128), 128)

    kept = values(tmp_path, body, "passed", x=WORDS, block=1) == WORDS
    assert kept.tolist() == [True] * 32 + [False] * 32 + [True] * 32


@pytest.mark.parametrize(
    ("opcode", "syncs", "races"),
    [(DISCARD, False, True), (DISCARD, True, False), (PRIORITY, False, False)],
)
def test_only_a_discard_counts_as_a_write(tmp_path, opcode, syncs, races):
    def body(k):
        k.ptx("st.shared.b32", k.slot, k.load(k.own))
        if syncs:
            k.sync()
        with k.only(40):
            k.ptx(opcode, k.x, 128)

    assert set(rules(tmp_path, body, block=64)) == ({"HB1"} if races else set())


@pytest.mark.parametrize("opcode", [PRIORITY, DISCARD])
def test_a_line_is_aligned_global_memory(tmp_path, opcode):
    def check(get_address):
        return rules(tmp_path, lambda k: k.ptx(opcode, get_address(k), 128), x=WORDS, block=1)

    assert check(lambda k: k.add(k.x, 64)) == ["MEM7"]
    assert check(lambda k: k.generic_smem) == ["MEM1"]
