"""A probe is a small kernel in PTX with its inputs, which runs on a GPU and in mgpu alike."""

import hashlib
import itertools
import re
import zlib
from dataclasses import dataclass, field

import numpy as np

# These start every kernel. `tid` counts the threads of a block, and `gid` those of the grid.
PRELUDE = """
.reg .pred p, q; .reg .b32 tid, bid, gid, x, y, z, turn; .reg .b64 from, to, wide;
mov.u32 tid, %tid.x; mov.u32 bid, %ctaid.x; mov.u32 x, %ntid.x; mad.lo.u32 gid, bid, x, tid;
"""
CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"


@dataclass(frozen=True)
class TensorMap:
    """The arguments of the driver's encoders, with the innermost dimension first."""

    type: int
    sizes: tuple
    strides: tuple
    # For im2col, the channels and the pixels.
    box: tuple
    steps: tuple
    swizzle: int = 0
    fills_nan: bool = False
    corners: tuple = ()
    is_of_output: bool = False

    def list_arguments(self, base):
        """Those after the map's own address. An array is passed by its address."""
        shape = [np.array([*values, 0], np.int64) for values in (self.sizes, self.strides)]
        if self.corners:
            box = [*(np.array(corner, np.int32) for corner in self.corners), *self.box]
        else:
            box = [np.array(self.box, np.int32)]
        modes = [np.array(self.steps, np.int32), 0, self.swizzle, 0, int(self.fills_nan)]
        return [self.type, len(self.sizes), base, *shape, *box, *modes]

    @property
    def encoder(self):
        return "cuTensorMapEncodeIm2col" if self.corners else "cuTensorMapEncodeTiled"


@dataclass
class Probe:
    """`code` may use the addresses IN, OUT, MAP and SMEM. Its result is what OUT holds at the end.

    `rows` names the rows of `output`. A probe of something that mgpu does not model has
    `is_modelled` off: its recording is there for whoever adds that.
    """

    name: str
    code: str
    input: np.ndarray
    output: np.ndarray
    threads: int = 32
    blocks: int = 1
    cluster: int = 1
    smem: int = 1024
    map: TensorMap | None = None
    rows: list = field(default_factory=list)
    assumption: str = ""
    is_modelled: bool = True

    @property
    def text(self):
        return " ".join((PRELUDE + self.code).split())

    @property
    def fingerprint(self):
        """Changes with anything that could change what a GPU gives."""
        launch = (self.text, self.threads, self.blocks, self.cluster, self.smem, self.map)
        return digest(repr(launch).encode(), self.input.tobytes(), self.output.tobytes())


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def make_random(seed, name):
    """NumPy promises that the streams of this older generator never change."""
    return np.random.RandomState([seed, zlib.crc32(name.encode())])


def expand(patterns):
    """Expands braces as a shell does."""
    choices = (
        [part.split(",") for part in re.split(r"[{}]", pattern)] for pattern in patterns.split()
    )
    return ["".join(words) for parts in choices for words in itertools.product(*parts)]


def as_bytes(*arrays):
    return np.concatenate([np.ascontiguousarray(a).reshape(-1).view(np.uint8) for a in arrays])


def registers(prefix, count):
    return "{" + ", ".join(f"{prefix}{i}" for i in range(count)) + "}"


def point(register, base, index, stride):
    return f"mad.wide.u32 {register}, {index}, {stride}, {base};"


def only(register, value, code):
    test = f".reg .pred other; setp.ne.u32 other, {register}, {value}; @other bra SKIP_{register};"
    return f"{{ {test} {code} SKIP_{register}: }}"


def repeat(start, end, step, code, counter="turn"):
    """Runs `code` at least once."""
    more = f"add.u32 {counter}, {counter}, {step}; setp.lt.u32 more, {counter}, {end};"
    first = f".reg .pred more; mov.u32 {counter}, {start};"
    return f"{{ {first} NEXT_{counter}: {code} {more} @more bra NEXT_{counter}; }}"


def _copy_smem(size, threads, memory, move):
    start = f"mul.lo.u32 z, tid, 16; .reg .b32 w<4>; add.u64 wide, {memory}, 0;"
    step = f"cvt.u64.u32 to, turn; add.u64 to, to, wide; add.u32 y, SMEM, turn; {move}"
    assert size % (16 * threads) == 0
    return f"{{ {start} {repeat('z', size, 16 * threads, step)} }}"


def fill_smem(size, threads, source="IN"):
    """The whole block copies from `source`, and then any proxy may use shared memory."""
    words = registers("w", 4)
    move = f"ld.global.v4.b32 {words}, [to]; st.shared.v4.b32 [y], {words};"
    return _copy_smem(size, threads, source, move) + "fence.proxy.async; bar.sync 0;"


def dump_smem(size, threads, target="OUT"):
    words = registers("w", 4)
    move = f"ld.shared.v4.b32 {words}, [y]; st.global.v4.b32 [to], {words};"
    return _copy_smem(size, threads, target, move)


def wait(barrier, parity=0):
    """Gives up in the end, so that a wrong guess about the hardware cannot hang it."""
    return f"""{{
        .reg .pred done; .reg .b32 tries; mov.u32 tries, 0;
        WAIT: mbarrier.test_wait.parity.shared.b64 done, [{barrier}], {parity}; @done bra DONE;
        add.u32 tries, tries, 1; setp.ge.u32 done, tries, {1 << 20}; @!done bra WAIT; DONE:
    }}"""
