"""Runs kernels that are a few lines of PTX."""

import numpy as np
from threads import Threads

PRELUDE = """
.reg .pred p, q; .reg .b16 h; .reg .b32 t, c, x, y, z, a, b; .reg .b64 g, d, state;
mov.u32 t, %tid.x; mov.u32 c, %ctaid.x;
"""
CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
BULK_STORE = "cp.async.bulk.global.shared::cta.bulk_group [OUT], [SMEM+128], 16;"
BULK_DRAIN = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"


def only(register, value, *lines):
    """Runs `lines` where `t`, the thread, or `c`, the block, has `value`."""
    body = " ".join(lines)
    return (
        f"{{ .reg .pred other; setp.ne.u32 other, {register}, {value}; "
        f"@other bra END_{register}; {body} END_{register}: }}"
    )


def thread(index, *lines):
    return only("t", index, *lines)


def block(index, *lines):
    return only("c", index, *lines)


def fill_128_bytes(start, word):
    """Stores `word` all over SMEM from byte `start` on."""
    words = ", ".join([word] * 4)
    return "".join(f"st.shared.v4.u32 [SMEM+{start + 16 * i}], {{{words}}};" for i in range(8))


def wait(parity=0, modifiers="", barrier="SMEM"):
    test = f"mbarrier.try_wait.parity{modifiers}.shared.b64 q, [{barrier}], {parity};"
    return f"{{ AGAIN: {test} @!q bra AGAIN; }}"


def poll(predicate, bound, order="acquire", flag="OUT"):
    """Repeats a load for as long as `predicate` holds."""
    load = f"ld.{order}.gpu.global.u32 x, [{flag}];"
    return f"{{ AGAIN: {load} setp.{predicate}.u32 q, x, {bound}; @q bra AGAIN; }}"


def run(folder, *lines, threads=64, blocks=1, cluster=1, flags=()):
    """OUT is the address of 256 words of zeros, which are the result, and SMEM that of 4 KiB."""
    text = " ".join([PRELUDE, *lines]).replace("\n", " ").replace("OUT", "$0").replace("SMEM", "$1")
    k = Threads(folder)
    smem = "memref<4096xi8, 3>"
    k.symbols.append(f'memref.global "private" @smem : {smem} {{alignment = 1024}}')

    def start_of(memref, type):
        extract = f"memref.extract_aligned_pointer_as_index {memref} : {memref.type} -> index"
        return k.cast("index_cast", k.emit(extract, "index"), type)

    out = start_of(k.output(np.zeros(256, np.int32), "out"), "i64")
    with k.gpu_kernel(threads=threads, blocks=blocks, cluster=cluster):
        shared = start_of(k.emit(f"memref.get_global @smem : {smem}", smem), "i32")
        k.assembly(f"{{ {text} }}", "l,r", out, shared)
    done = k.run(*flags)
    assert done.report, done.stderr
    return done


def judge(folder, *lines, **options):
    """Returns the verdict, the rules of the errors, and the ids of the assumptions."""
    done = run(folder, *lines, **options)
    rules = sorted({error["rule"] for error in done.errors})
    return done.report["verdict"], rules, sorted({a["id"] for a in done.report["assumptions"]})
