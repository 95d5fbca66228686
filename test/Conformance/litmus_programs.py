"""Writes a litmus test as an mgpu program.

Its `main` takes the locations, the registers that are to be outputs, and a switch. If that is
set, it asserts that the outcome is not the test's witness.
"""

import itertools
from collections.abc import Iterator

from litmus_format import (
    ACCESSES,
    BARRIERS,
    SCOPES,
    Condition,
    InexpressibleError,
    Instruction,
    Litmus,
    Value,
)

WITNESS_MESSAGE = "the outcome is the witness"


def _find_seats(test: Litmus) -> list[int]:
    """Returns the index of each thread in its block."""
    places = [(thread.device, thread.block) for thread in test.threads]
    return [places[:index].count(place) for index, place in enumerate(places)]


class _Writer:
    def __init__(self, test: Litmus, outputs: list[str]) -> None:
        self._test, self._outputs, self._seats = test, outputs, _find_seats(test)
        self._blocks = 1 + max(thread.block for thread in test.threads)
        self._memory_type = f"memref<1x{len(test.locations)}xi32>"
        self._outputs_type = f"memref<{len(outputs)}xi32>"
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def _define(self, text: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {text}")
        return name

    def _constant(self, value: int, element: str = "index") -> str:
        return self._define(f"arith.constant {value} : {element}")

    def _index(self, location: str) -> str:
        return self._constant(list(self._test.locations).index(location))

    def _match(self, ids: dict[str, int]) -> str:
        tests = [
            self._define(f"arith.cmpi eq, {n}, {self._constant(v)} : index") for n, v in ids.items()
        ]
        return self._join("and", tests)

    def _join(self, operation: str, tests: list[str]) -> str:
        result = tests[0]
        for test in tests[1:]:
            result = self._define(f"arith.{operation}i {result}, {test} : i1")
        return result

    def _read_final(self, value: Value) -> str:
        if isinstance(value, int):
            return self._constant(value, "i32")
        if value in self._test.locations:
            return self._define(
                f"memref.load %memory[%zero, {self._index(value)}] : {self._memory_type}"
            )
        index = self._constant(self._outputs.index(value))
        return self._define(f"memref.load %outputs[{index}] : {self._outputs_type}")

    def _evaluate(self, condition: Condition) -> str:
        if condition.operation in ("and", "or"):
            return self._join(condition.operation, list(map(self._evaluate, condition.operands)))
        left, right = map(self._read_final, condition.operands)
        return self._define(f"arith.cmpi {condition.operation}, {left}, {right} : i32")

    def _write_launch(self) -> None:
        raise NotImplementedError

    def write(self) -> str:
        self._lines += [
            f'func.func @main(%memory: {self._memory_type} {{mgpu.name = "memory"}}, '
            f'%outputs: {self._outputs_type} {{mgpu.name = "outputs"}}, %asserts: i1) {{',
            "%zero = arith.constant 0 : index",
            "%one = arith.constant 1 : index",
            f"%blocks = arith.constant {self._blocks} : index",
        ]
        self._write_launch()
        fails = self._join("and", ["%asserts", self._evaluate(self._test.witness)])
        holds = self._define(f"arith.xori {fails}, {self._constant(1, 'i1')} : i1")
        self._lines += [f'cf.assert {holds}, "{WITNESS_MESSAGE}"', "return", "}"]
        return "\n".join(self._lines)


class _PtxWriter(_Writer):
    """Each thread is inline PTX, which a lane runs."""

    def _spell(self, op: Instruction) -> Iterator[str]:
        operands = list(map(str, op.operands))
        if op.kind in ACCESSES:
            address = f"[$0+{4 * list(self._test.locations).index(op.location)}]"
            operation = op.operation
            if operation == "sub":
                yield f"neg.s32 scratch, {operands[0]}"
                operation, operands = "add", ["scratch"]
            element = "s32" if operation == "add" else "b32"
            opcode = filter(None, (op.kind, op.order, op.scope, "global", operation, element))
            result = op.result or ("scratch" if op.kind == "atom" else None)
            yield f"{'.'.join(opcode)} {', '.join(filter(None, (result, address, *operands)))}"
        elif op.kind == "compute":
            opcode = "mul.lo" if op.operation == "mul" else op.operation
            yield f"{opcode}.s32 {op.result}, {', '.join(operands)}"
        elif op.kind == "branch" and op.operands == (0, 0) and op.operation == "eq":
            yield f"bra L{op.target}"
        elif op.kind == "branch":
            yield f"setp.{op.operation}.s32 taken, {', '.join(operands)}"
            yield f"@taken bra L{op.target}"
        elif op.kind == "fence":
            yield f"fence.{op.order}.{op.scope}"
        elif op.kind == "alias fence":
            yield "fence.proxy.alias"
        else:
            yield f"barrier.{op.kind} {op.operands[0]}, {32 * op.operands[1]}"

    def _write_thread(self, index: int) -> str:
        code, registers = self._test.threads[index].code, self._test.list_registers(index)
        targets = {op.target for op in code if op.kind == "branch"}
        words = [".reg .pred taken;", f".reg .b32 {', '.join(['scratch', *registers])};"]
        words += [f"mov.b32 {name}, {self._test.registers[name]};" for name in registers]
        for position, op in enumerate((*code, None)):
            words += [f"L{position}:"] if position in targets else []
            words += [f"{text};" for text in self._spell(op)] if op else []
        for slot, name in enumerate(self._outputs):
            words += [f"st.global.b32 [$1+{4 * slot}], {name};"] if name in registers else []
        return " ".join(words)

    def _take_address(self, name: str, memref: str) -> str:
        pointer = self._define(
            f"memref.extract_aligned_pointer_as_index {name} : {memref} -> index"
        )
        return self._define(f"arith.index_cast {pointer} : index to i64")

    def _write_launch(self) -> None:
        # A barrier counts whole warps, so each thread then needs one of its own.
        stride = 32 if any(op.kind in BARRIERS for op in self._test.instructions) else 1
        size = self._constant(stride * (1 + max(self._seats)))
        memory = self._take_address("%memory", self._memory_type)
        outputs = self._take_address("%outputs", self._outputs_type)
        self._lines.append(
            "gpu.launch blocks(%block, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one) "
            f"threads(%thread, %ty, %tz) in (%sx = {size}, %sy = %one, %sz = %one) {{"
        )
        for index, thread in enumerate(self._test.threads):
            is_own = self._match({"%block": thread.block, "%thread": stride * self._seats[index]})
            self._lines += [
                f"scf.if {is_own} {{",
                f'llvm.inline_asm has_side_effects "{{ {self._write_thread(index)} }}", "l,l" '
                f"{memory}, {outputs} : (i64, i64) -> ()",
                "}",
            ]
        self._lines += ["gpu.terminator", "}"]


class _DialectWriter(_Writer):
    """Each thread is a warpgroup. An alias is a multimem view, of a mesh with one device."""

    def _write_access(self, op: Instruction, operands: list[str]) -> str | None:
        ref, index = self._memory_type, self._index(op.location)
        cell, scope = f"%memory[%zero, {index}]", f"scope {SCOPES.get(op.scope)}"
        if op.is_aliased:
            if op.order != "weak" or any(thread.device for thread in self._test.threads):
                raise InexpressibleError("an alias that is used atomically or by several devices")
            ref = f"!mgpu.gmem<{len(self._test.locations)}xi32>"
            cell = (
                self._define(f"mgpu.multimem %memory : {self._memory_type} -> {ref}") + f"[{index}]"
            )
        if op.kind == "ld" and op.order == "weak":
            name = "multimem.load_reduce add" if op.is_aliased else "load"
            return self._define(f"mgpu.{name} {cell} : {ref} -> i32")
        if op.kind == "ld":
            return self._define(f"mgpu.atomic.load {op.order} {cell} {scope} : {ref} -> i32")
        value, operation, types = operands[-1], op.operation, f": i32 to {ref}"
        if operation == "sub":
            operation, value = (
                "add",
                self._define(f"arith.subi {self._constant(0, 'i32')}, {value} : i32"),
            )
        if op.kind == "st" and op.order == "weak":
            self._lines.append(f"mgpu.store {value} to {cell} {types}")
        elif op.kind == "st":
            self._lines.append(f"mgpu.atomic.store {op.order} {value} to {cell} {scope} {types}")
        elif op.kind == "red":
            order = "release" if op.order == "release" else ""
            self._lines.append(f"mgpu.red {operation} {order} {value} to {cell} {scope} {types}")
        else:
            name = "exchange" if operation in ("exch", "cas") else f"rmw {operation}"
            cell += f" if_equal {operands[0]}" if operation == "cas" else ""
            return self._define(f"mgpu.atomic.{name} {op.order} {value} to {cell} {scope} {types}")
        return None

    def _write_op(self, op: Instruction, state: dict[str, str]) -> None:
        operands = [
            state[v] if isinstance(v, str) else self._constant(v, "i32") for v in op.operands
        ]
        if op.kind in ACCESSES:
            result = self._write_access(op, operands)
            if op.result:
                state[op.result] = result
        elif op.kind == "compute":
            state[op.result] = self._define(f"arith.{op.operation}i {', '.join(operands)} : i32")
        elif op.kind == "branch":
            predicate = op.operation if op.operation in ("eq", "ne") else f"s{op.operation}"
            taken = self._define(f"arith.cmpi {predicate}, {', '.join(operands)} : i32")
            target = self._constant(op.target, "i32")
            state["next"] = self._define(f"arith.select {taken}, {target}, {state['next']} : i32")
        elif op.kind == "fence":
            self._lines.append(f"mgpu.fence {op.order} scope {SCOPES[op.scope]}")
        elif op.kind == "alias fence":
            self._lines.append("mgpu.fence.proxy_alias")
        else:
            number, count = self._constant(op.operands[0]), self._constant(128 * op.operands[1])
            self._lines.append(f"mgpu.barrier.{op.kind} id {number} threads {count}")

    def _open(self, text: str, state: dict[str, str]) -> dict[str, str]:
        """Starts an op whose results are a new state."""
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name}:{len(state)} = {text}")
        return {key: f"{name}#{index}" for index, key in enumerate(state)}

    def _write_thread(self, index: int) -> None:
        """The dialect has no jumps. So a loop offers each instruction in turn, and runs it if it
        is the next one. Only a jump back takes another iteration."""
        code = self._test.threads[index].code
        first = {"next": 0} | {n: self._test.registers[n] for n in self._test.list_registers(index)}
        types = ", ".join(["i32"] * len(first))
        state = {key: f"%{key}" for key in first}
        starts = ", ".join(f"%{key} = {self._constant(v, 'i32')}" for key, v in first.items())
        final = self._open(f"scf.while ({starts}) : ({types}) -> ({types}) {{", state)
        for position, op in enumerate(code):
            here = self._constant(position, "i32")
            is_next = self._define(f"arith.cmpi eq, {state['next']}, {here} : i32")
            merged = self._open(f"scf.if {is_next} -> ({types}) {{", state)
            after = state | {"next": self._constant(position + 1, "i32")}
            self._write_op(op, after)
            for values, end in ((after, "} else {"), (state, "}")):
                self._lines += [f"scf.yield {', '.join(values.values())} : {types}", end]
            state = merged
        end = self._constant(len(code), "i32")
        goes_on = self._define(f"arith.cmpi ne, {state['next']}, {end} : i32")
        self._lines += [
            f"scf.condition({goes_on}) {', '.join(state.values())} : {types}",
            "} do {",
            f"^bb0({', '.join(f'%{key}: i32' for key in first)}):",
            f"scf.yield {', '.join(f'%{key}' for key in first)} : {types}",
            "}",
        ]
        for slot, name in enumerate(self._outputs):
            if name in final:
                cell = f"%outputs[{self._constant(slot)}]"
                self._lines.append(
                    f"mgpu.store {final[name]} to {cell} : i32 to {self._outputs_type}"
                )

    def _write_launch(self) -> None:
        devices = 1 + max(thread.device for thread in self._test.threads)
        self._lines += [
            f"mgpu.launch grid(%blocks) warpgroups({1 + max(self._seats)}) devices [{devices}] {{",
            "%device = mgpu.device_id",
            "%block = mgpu.block_id x",
            "%seat = mgpu.warpgroup_id",
        ]
        for index, thread in enumerate(self._test.threads):
            ids = {"%device": thread.device, "%block": thread.block, "%seat": self._seats[index]}
            self._lines.append(f"scf.if {self._match(ids)} {{")
            self._write_thread(index)
            self._lines.append("}")
        self._lines.append("}")


def write_program(test: Litmus, outputs: list[str]) -> str:
    """Writes thread code, unless the test needs several devices or an alias, which that lacks."""
    has_alias = any(op.is_aliased for op in test.instructions)
    needs_dialect = has_alias or any(thread.device for thread in test.threads)
    return (_DialectWriter if needs_dialect else _PtxWriter)(test, outputs).write()
