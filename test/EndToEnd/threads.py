"""Builds programs whose kernels are written for one thread."""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass

from tiles import Program

WARP = 32
ALL = 0xFFFFFFFF


@dataclass(frozen=True)
class Value:
    name: str
    type: str

    def __str__(self):
        return self.name


def names_of(values):
    return ", ".join(value.name for value in values)


def types_of(values):
    return ", ".join(value.type for value in values)


class Threads(Program):
    """Each method appends ops to the host code, or to the open `kernel`.

    An operand that is a Python number becomes a constant, by default an i32.
    """

    def __init__(self, folder):
        super().__init__(folder)
        self.numbers = itertools.count()
        self.lines = self.body

    def fresh(self, type):
        return Value(f"%v{next(self.numbers)}", type)

    def emit(self, text, result=None):
        """Returns a value if `result` is a type, and a list of values if it is a list of types."""
        if isinstance(result, str):
            return self.emit(text, [result])[0]
        values = [self.fresh(type) for type in result or []]
        self.lines.append(f"{names_of(values)} = {text}" if values else text)
        return values

    def value(self, given, type="i32"):
        if isinstance(given, Value):
            return given
        if isinstance(given, bool):
            return self.emit(f"arith.constant {str(given).lower()}", "i1")
        return self.emit(f"arith.constant {given} : {type}", type)

    def wide(self, given):
        return self.value(given, "i64")

    def arith(self, op, left, right):
        right = self.value(right, left.type)
        return self.emit(f"arith.{op} {left}, {right} : {left.type}", left.type)

    def cast(self, op, value, type):
        return self.emit(f"arith.{op} {value} : {value.type} to {type}", type)

    def compare(self, predicate, left, right):
        right = self.value(right, left.type)
        return self.emit(f"arith.cmpi {predicate}, {left}, {right} : {left.type}", "i1")

    def select(self, condition, then, otherwise):
        return self.emit(f"arith.select {condition}, {then}, {otherwise} : {then.type}", then.type)

    def add(self, left, right):
        """Extends a narrower `right`, such as an offset from an address."""
        if isinstance(right, Value) and right.type != left.type:
            right = self.cast("extui", right, left.type)
        return self.arith("addi", left, right)

    def element(self, base, index, size=4):
        """The address of an element of an array that starts at `base`."""
        is_known = isinstance(index, int)
        return self.add(base, index * size if is_known else self.arith("muli", index, size))

    def _apply(self, op, operands, result, clause="", loc=""):
        values = [self.value(operand) for operand in operands]
        results = result if isinstance(result, str) else ", ".join(result or [])
        types = f"({types_of(values)}) -> ({results})"
        return self.emit(f"{op}({names_of(values)}) {clause} : {types} {loc}", result)

    def ptx(self, opcode, *operands, result=None, retried=False, loc=""):
        return self._apply(f'mgpu.ptx "{opcode}"', operands, result, "retried" * retried, loc)

    def call(self, function, *operands, result=None, text=None):
        callee = f'mgpu.extern_call "{function}"' + (f' text "{text}"' if text else "")
        return self._apply(callee, operands, result)

    def assembly(self, text, constraints, *operands, results=(), has_side_effects=True):
        """Runs inline PTX in a `gpu_kernel`, and returns a value for each type in `results`."""
        packed = results[0] if len(results) == 1 else f"!llvm.struct<({', '.join(results)})>"
        text = text.replace("\n", "\\0A")
        values = self.emit(
            f'llvm.inline_asm {"has_side_effects" * has_side_effects} "{text}", "{constraints}" '
            f"{names_of(operands)} : ({types_of(operands)}) -> {packed if results else '()'}",
            [packed] if results else [],
        )
        if len(results) <= 1:
            return values
        return [
            self.emit(f"llvm.extractvalue {values[0]}[{position}] : {packed}", type)
            for position, type in enumerate(results)
        ]

    def address(self, buffer, clause=""):
        """The host takes it, even if a kernel is open."""
        address = self.fresh("i64")
        self.body.append(f"{address} = mgpu.address_of {buffer} {clause} : {buffer.type}")
        return address

    def sync_cluster(self):
        self.ptx("barrier.cluster.arrive")
        self.ptx("barrier.cluster.wait")

    @contextmanager
    def when(self, condition):
        self.lines.append(f"scf.if {condition} {{")
        yield
        self.lines.append("}")

    @contextmanager
    def otherwise(self):
        """Must come straight after the end of a `when`."""
        self.lines[-1] += " else {"
        yield
        self.lines.append("}")

    def where(self, value, wanted):
        return self.when(self.compare("eq", value, wanted))

    def below(self, value, bound):
        return self.when(self.compare("ult", value, bound))

    def only(self, thread):
        return self.where(self.thread, thread)

    @contextmanager
    def loop(self, start, end, step=1, type="i32"):
        start, end, step = (self.value(bound, type) for bound in (start, end, step))
        index = self.fresh(type)
        self.lines.append(f"scf.for {index} = {start} to {end} step {step} : {type} {{")
        yield index
        self.lines.append("}")

    def spin(self, body):
        """Repeats the ops that `body` appends for as long as the i1 that it returns is true."""
        self.lines.append("scf.while : () -> () {")
        again = body()
        self.lines += [f"scf.condition({again})", "} do { scf.yield }"]

    @contextmanager
    def _kernel_lines(self):
        self.lines = []
        yield self.lines
        self.lines = self.body

    @contextmanager
    def kernel(self, threads=WARP, blocks=1, cluster=1, smem=0, attributes=""):
        """A launch of lanes. `threads` may be a triple.

        It sets `thread` and `block` to the indices along x, and `smem` and `generic_smem` to the
        shared and the generic address of `smem` bytes of dynamic shared memory.
        """
        with self._kernel_lines() as lines:
            self.thread = self.ptx("%tid.x", result="i32")
            self.block = self.ptx("%ctaid.x", result="i32")
            self.generic_smem = self.emit("mgpu.dynamic_smem", "i64")
            self.smem = self.ptx("cvta.to.shared.u64", self.generic_smem, result="i32")
            yield
        grid, block, cluster = (
            ", ".join(map(self.index, sizes if isinstance(sizes, tuple) else (sizes, 1, 1)))
            for sizes in (blocks, threads, cluster)
        )
        sizes = f"grid({grid}) block({block}) cluster({cluster}) smem({self.index(smem)})"
        self.body += [f"mgpu.launch_lanes {sizes} {{", *lines, f"}} {{{attributes}}}"]

    @contextmanager
    def gpu_kernel(self, **sizes):
        """A launch in the upstream dialect, whose ops are converted to instructions."""
        with self._kernel_lines() as lines:
            yield
        self.body.append(launch("\n".join(lines), **sizes))


def launch(body, threads=1, blocks=1, cluster=None, clauses=""):
    """The text of a `gpu.launch`, in which %t is the thread and %b the block."""
    clusters = "clusters(%k, %ky, %kz) in (%nk = %cluster, %nky = %single, %nkz = %single)"
    return f"""scf.execute_region {{
      %single = arith.constant 1 : index
      %threads = arith.constant {threads} : index
      %blocks = arith.constant {blocks} : index
      {f"%cluster = arith.constant {cluster} : index" if cluster else ""}
      gpu.launch {clusters if cluster else ""}
                 blocks(%b, %by, %bz) in (%nb = %blocks, %nby = %single, %nbz = %single)
                 threads(%t, %ty, %tz) in (%nt = %threads, %nty = %single, %ntz = %single)
                 {clauses} {{
        {body}
        gpu.terminator
      }}
      scf.yield
    }}"""
