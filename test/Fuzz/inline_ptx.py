"""Checks that odd inline PTX is either refused as unsupported or becomes ops that verify."""

import argparse
import random
import re
import sys
import time

from mgpu_interpret._program import compile_program
from mgpu_interpret._translate import ptx
from mgpu_interpret._translate.ir import UnsupportedError

SEEDS = [
    "bar.sync 0;",
    "barrier.cta.sync.aligned $0, 128;",
    "{ bar.arrive 1, $1; } // done",
    "barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.acquire;",
    "fence.proxy.async.shared::cta; fence.sc.gpu;",
    "tcgen05.fence::before_thread_sync; tcgen05.wait::ld.sync.aligned;",
    "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 1;",
    "cp.async.bulk.wait_group.read 2; cp.async.wait_group 0;",
    "bar.warp.sync 0xffffffff; nanosleep.u32 $0;",
]
TOKEN = r"\w+|\W"
ODD = ["9" * 19, "9" * 5000, "4294967296", "08", "010", "0x10", "\u0663", "$99", "\\1", "\0", "/*"]
TOKENS = sorted({*re.findall(TOKEN, "".join(SEEDS))})


def mutate(rng, text):
    tokens = re.findall(TOKEN, text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randrange(len(tokens) + 1)
        new = [rng.choice(rng.choice([TOKENS, ODD]))]
        tokens[at : at + rng.randrange(2)] = new * rng.randrange(2)
    return "".join(tokens)


def to_program(text):
    lines = []
    for instruction in ptx.translate(text, 2):
        names = [f"%v{len(lines)}_{n}" for n in range(len(instruction.operands))]
        for name, operand in zip(names, instruction.operands, strict=True):
            number = operand if isinstance(operand, int) else operand.position
            lines.append(f"{name} = arith.constant {number} : index")
        lines.append(instruction.op.format(*names))
    return "func.func @main() {\nmgpu.launch {\n" + "\n".join(lines) + "\n}\nreturn\n}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    deadline = time.monotonic() + parser.parse_args().seconds
    rng = random.Random()
    tried, accepted, failures = 0, set(), set()
    while time.monotonic() < deadline:
        text = mutate(rng, rng.choice(SEEDS))
        tried += 1
        try:
            if (program := to_program(text)) not in accepted:
                accepted.add(program)
                compile_program(program.encode())
        except UnsupportedError:
            pass
        except Exception as error:
            failures.add(f"{text[:80]!r}: {error!r:.120}")
    print(*sorted(failures), f"{tried} texts, {len(accepted)} distinct translations", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
