"""Writes the ops of one of jaxlib's modules in generic form."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered import bounds, dialects
from mgpu_interpret._lowered.dialects import Op
from mgpu_interpret._lowered.notes import list_frames
from mgpu_interpret._translate.ir import Block, Builder, Text, UnsupportedError, quote

_CAST = "builtin.unrealized_conversion_cast"
_TOKEN = "!gpu.async.token"


class UnsupportedOpError(UnsupportedError):
    def __init__(self, what: str, frame: Frame | None = None) -> None:
        super().__init__(what)
        self.frame = frame


def explain_rejection(diagnostic: str, text: str) -> UnsupportedOpError:
    """jaxlib has verified the module, so MLIR 22 can only lack one of its ops, or differ in it."""
    found = re.search(r"^(.*):(\d+):(\d+): error: (.*)", diagnostic, re.MULTILINE)
    if found is None:
        return UnsupportedOpError(f"a lowered kernel that MLIR 22 rejects ({diagnostic.strip()})")
    what, frame = "an op", Frame(found[1], int(found[2]), int(found[3]))
    if frame.file == "<mlir>":
        line = text.split("\n")[frame.line - 1]
        name, alias = re.search(r'"([\w.]+)"\(', line), re.search(r"loc\((#loc\d+)\)$", line)
        what = f"the op '{name[1]}'" if name else what
        defined = alias and re.search(rf"^{alias[1]} = .*", text, re.MULTILINE)
        frames = list(list_frames(defined[0])) if defined else []
        return UnsupportedOpError(f"{what}, as jaxlib has it ({found[4]})", *frames[:1])
    return UnsupportedOpError(f"{what}, as jaxlib has it ({found[4]})", frame)


def _is_parameter_block(type_: str) -> bool:
    """Mosaic GPU loads its tensor maps as one array, and casts that to a pointer in the kernel."""
    return type_.startswith("!llvm.array<") and type_.endswith(" x i8>")


def allocates_parameters(op: Any) -> bool:
    return bool(op.name == "llvm.alloca") and _is_parameter_block(str(op.attributes["elem_type"]))


class Writer:
    def __init__(
        self,
        b: Builder,
        locate: Callable[[Any], Sequence[Frame]],
        find_origin: Callable[[Any], str],
        launch_attributes: Mapping[str, str],
    ) -> None:
        self._b = b
        self._locate = locate
        self._find_origin = find_origin
        self._launch_attributes = launch_attributes
        self._names: dict[Any, str] = {}
        self._texts: dict[Any, str] = {}
        self._locations: dict[Any, str] = {}
        # The symbols that the ops written so far refer to.
        self.symbols: set[str] = set()

    def bind(self, value: Any, name: str) -> None:
        self._names[value] = name

    def forget(self, op: Any) -> None:
        """Makes the results of an op get new names when it is written again."""
        for value in op.results:
            self._names.pop(value, None)

    def start_kernel(self) -> None:
        """Writes what comes first in the body of a launch."""

    def name(self, value: Any) -> str:
        if (name := self._names.get(value)) is None:
            name = self._names[value] = self._b.new_name()
        return name

    def _spell(self, type_or_attribute: Any) -> str:
        if (text := self._texts.get(type_or_attribute)) is None:
            text = self._texts[type_or_attribute] = dialects.respell(str(type_or_attribute))
            if text.startswith("@"):
                self.symbols.add(text[1:].strip('"'))
        return text

    def _read(self, op: Any) -> Op:
        operands, attributes = list(op.operands), op.attributes
        named = (attributes[i] for i in range(len(attributes)))
        return Op(
            op.name,
            [self.name(value) for value in op.results],
            [self.name(value) for value in operands],
            [self._spell(value.type) for value in operands],
            [self._spell(value.type) for value in op.results],
            {each.name: self._spell(each.attr) for each in named},
        )

    def _write_region(self, region: Any) -> Block:
        with self._b.inside() as written:
            for block in region.blocks:
                listed = ", ".join(
                    f"{self.name(a)}: {self._spell(a.type)}" for a in block.arguments
                )
                written.append([f"^bb{self.name(block)[1:]}({listed}):"])
                if region.owner.name == "gpu.launch" and block == region.blocks[0]:
                    self.start_kernel()
                for inner in block.operations:
                    self.write(inner.operation)
        return written

    def _emit(self, op: Op, between: Sequence[Text | Block]) -> None:
        attributes = ", ".join(f"{quote(name)} = {text}" for name, text in op.attributes.items())
        self._b.op(
            f'"{op.name}"({", ".join(op.operands)})',
            *between,
            f" {{{attributes}}}" if attributes else "",
            f" : ({', '.join(op.operand_types)}) -> ({', '.join(op.result_types)})",
            results=op.results,
        )

    def _is_elided(self, source: Any, op: Op) -> bool:
        if op.name == _CAST and op.result_types == [_TOKEN]:
            return True
        if op.name == "llvm.load" and _is_parameter_block(op.result_types[0]):
            is_alias = all(use.owner.operation.name == _CAST for use in source.result.uses)
        else:
            is_alias = op.name == _CAST and len(op.operands) == len(op.result_types) == 1
            is_alias = is_alias and (
                op.operand_types == op.result_types or _is_parameter_block(op.operand_types[0])
            )
        if is_alias:
            self.bind(source.result, op.operands[0])
        return is_alias

    def write(self, source: Any) -> None:
        b, op = self._b, self._read(source)
        if self._is_elided(source, op):
            return
        # The kernel gets a copy of it, and so reaches no memory of the host.
        if allocates_parameters(source):
            op.attributes["mgpu.parameter"] = "unit"
        if op.name == "gpu.launch":
            op.attributes.update(self._launch_attributes)
        try:
            *leading, last = dialects.downgrade(op, b.new_name)
        except UnsupportedError as error:
            raise UnsupportedOpError(str(error), *self._locate(source.location)[:1]) from None
        between: list[Text | Block] = []
        if successors := [f"^bb{self.name(block)[1:]}" for block in source.successors]:
            between.append(f"[{', '.join(successors)}]")
        for index, region in enumerate(source.regions):
            between += [", " if index else " (", self._write_region(region)]
        between += [")"] if len(source.regions) else []

        if (location := self._locations.get(source.location)) is None:
            with b.at(*self._locate(source.location), metadata=self._find_origin(source.location)):
                location = self._locations[source.location] = b.location
        outer, b.location = b.location, location
        for each in leading:
            self._emit(each, ())
        if (text := op.attributes.get("asm_string", "").strip('"')).startswith(bounds.MARKER):
            b.report("MEM1", text.removeprefix(bounds.MARKER))
        else:
            self._emit(last, between)
        b.location = outer
