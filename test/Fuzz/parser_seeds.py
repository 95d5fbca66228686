"""Writes valid inputs for Parsers.cpp to start from into the given folder."""

import io
import sys
from pathlib import Path

import numpy as np


def npy(dtype, order, version):
    stream = io.BytesIO()
    array = np.arange(12).astype(dtype).reshape((2, 3, 2), order=order)
    np.lib.format.write_array(stream, array, (version, 0))
    return stream.getvalue()


SUPPRESSIONS = "\ufeff# known\r\nMB5@a/b.py:12=ignore # why\r\ndata-race=warning\r\n"

PTX_MODULE = r""".version 8.8
.target sm_90a, debug
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.const .f32 rows[2][2] = {{1.5}, {0f3F800000, -2.0}};
.func (.param .b32 y) f(.param .align 4 .b8 x[8], .reg .v2 .b32 v);
.global .attribute(.managed) .u64 table[] = {f, generic(rows)+4, 0xFF00(rows)};
.func (.reg .b32 y) g(.reg .b32 x) { .local .u32 a[2]; st.local.u32 a[1], x; ld.u32 y, [a+4]; }
.func (.reg .b32 y) h(.reg .b32 x); .alias h, g;
.visible .entry k(.param .u64 .ptr .global .align 4 p) .maxntid 32, 1, 1 {
  .reg .b32 %r<4>; .reg .b64 a; .reg .pred q;
  .loc 1 2 3
  .loc 1 4 5, function_name $L__s+1, inlined_at 1 2 3
  ld.param.u64 a, [p]; mov.u32 %r0, %tid.x; add.cc.u32 %r1, %r0, -1; addc.u32 %r1, %r1, 0;
  vadd.u32.u32.u32 %r2, %r0.b1, %r1.h0; setp.eq.u32 q, %r0, 3; @q ret;
  and.b32 %r2, %r0, 1; t: .branchtargets A, B; brx.idx %r2, t;
A: { .param .b32 z; st.param.b32 [z], %r0; call.uni (%r1), h, (z); }
B: atom.global.add.u32 %r3, [a], %r1;
}
.file 1 "a\303\251.py", 1, 2
.section .debug_str { $L__s: .b8 1, 0 }
"""

# In the order of the parsers.
SEEDS = [
    [npy("<f4", "C", 1), npy(">f2", "F", 2), npy("?", "F", 3), npy(">i8", "C", 1)],
    [b"2x2xf32=1,2e9,-inf,nan", b"4x0xi4=-8", b"index=7", b"9xf8E4M3FN=random", b"3xi1=true"],
    [
        b"arch=sm_90a\nfill=zero\nsms=4\nmax-steps=9\nmax-memory=9\nmax-stack=2\nhost-threads=2",
        b"seed=0\nreplay=mirror\nlog-block=1,2,3\nlog-buffer=a\nseverity=MB5@a:1=error\nlog=true",
    ],
    [SUPPRESSIONS.encode("utf-8"), SUPPRESSIONS.encode("utf-16-le")],
    [b"seed:1", b"mirror", b"sample:7", b"path:3.1-8.2"],
    [b"", b"\x2c\x01\x00"],
    [b'#a = affine_map<(d) -> (d mod 2 + 1)> // (\n"x\\""() ({ }) {a = [#a]} : !b<4xf32>'],
    [
        b"{ .reg .pred p; .reg .b32 r<4>; L: ld.b32 r1, [r0+-8]; @!p bra L; } // end",
        b".reg .v2 .b128 v; shfl.b32 _|v.x, {%tid.x, 0f3F800000, -1e3}, (1 << 4) ^ ~0xaU ? 1 : 2;",
    ],
    [PTX_MODULE.encode()],
    [b"struct(i8=1; tensormap(x.npy; box=8x64; swizzle=128; fill=nan); struct(a))", b"grid=3,1"],
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for parser, seeds in enumerate(SEEDS):
        for number, seed in enumerate(seeds):
            (folder / f"seed-{parser}-{number}").write_bytes(bytes([parser]) + seed)
