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
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for parser, seeds in enumerate(SEEDS):
        for number, seed in enumerate(seeds):
            (folder / f"seed-{parser}-{number}").write_bytes(bytes([parser]) + seed)
