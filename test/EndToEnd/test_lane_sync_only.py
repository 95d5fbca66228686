"""A sync-only run of lanes skips data, unless a finding may depend on it by any path."""

import numpy as np
import pytest
from lane_kernels import Words, run
from threads import ALL

SYNC_ONLY = ["--sync-only"]
X = np.arange(32, dtype=np.float32)


def twice(k):
    own = k.ptx("ld.global.f32", k.own, result="f32")
    return k.ptx("add.f32", own, own, result="f32")


def test_data_is_skipped_and_its_output_poisoned(tmp_path):
    def body(k):
        k.ptx("st.global.f32", k.own, twice(k))

    [full] = run(tmp_path, body, X).clean_outputs()
    assert np.array_equal(full.view(np.float32), 2 * X)
    for path in tmp_path.iterdir():
        path.unlink()
    done = run(tmp_path, body, X, flags=SYNC_ONLY)
    assert done.report["verdict"] == "verified"
    assert (done.clean_outputs()[0] == np.iinfo(np.int32).max).all()


def through_registers(k, value):
    return k.ptx("shfl.sync.idx.b32", value, k.thread, 31, ALL, result="f32")


def through_shared_memory(k, value):
    k.ptx("st.shared.f32", k.slot, value)
    return k.ptx("ld.shared.f32", k.slot, result="f32")


def through_global_memory(k, value):
    k.ptx("st.global.f32", k.own, value)
    return k.ptx("ld.global.f32", k.own, result="f32")


def through_an_atomic(k, value):
    k.ptx("st.shared.f32", k.slot, value)
    return k.ptx("atom.shared.add.f32", k.slot, k.value("0.0", "f32"), result="f32")


def through_a_matrix(k, value):
    row = k.element(k.smem, k.arith("andi", k.thread, 7), 16)
    k.ptx("stmatrix.sync.aligned.m8n8.x1.shared.b16", row, k.cast("bitcast", value, "i32"))
    k.sync()
    word = k.ptx("ldmatrix.sync.aligned.m8n8.x1.shared.b16", row, result="i32")
    return k.cast("bitcast", word, "f32")


def through_a_copy(k, value):
    k.ptx("st.global.f32", k.own, value)
    k.ptx("cp.async.ca.shared.global", k.slot, k.own, 4)
    k.ptx("cp.async.wait_all")
    return k.ptx("ld.shared.f32", k.slot, result="f32")


@pytest.mark.parametrize("races", [False, True])
@pytest.mark.parametrize(
    "path",
    [
        through_registers,
        through_shared_memory,
        through_global_memory,
        through_an_atomic,
        through_a_matrix,
        through_a_copy,
    ],
)
def test_data_that_becomes_an_address_is_computed(tmp_path, path, races):
    def body(k):
        index = k.ptx("cvt.rzi.s32.f32", path(k, twice(k)), result="i32")
        k.ptx("st.shared.b32", k.element(k.add(k.smem, 1024), index), k.thread)

    x = np.where(X == 31, 30, X) if races else X
    full, skipping = (run(tmp_path, body, x, flags=flags).report for flags in ([], SYNC_ONLY))
    assert full["verdict"] == skipping["verdict"] == ("failed" if races else "verified")
    assert full["findings"] == skipping["findings"]


def test_a_later_launch_gets_the_values(tmp_path):
    k = Words(tmp_path)
    x = k.address(k.output(X))
    with k.kernel():
        k.own = k.element(x, k.thread)
        k.ptx("st.global.f32", k.own, twice(k))
    with k.kernel(), k.only(0):
        last = k.ptx("ld.global.f32", k.element(x, 31), result="f32")
        k.call("printf", k.cast("fptosi", last, "i32"), text="%d")
    assert k.run(*SYNC_ONLY).stdout == "62"
