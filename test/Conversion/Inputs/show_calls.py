"""Filters converted IR so that each runtime call can be matched on one line.

Constants, strings, index casts and arrays of words are written in place, and a
call loses its context and site: `mgpui_transpose(%arg1, [1, 0])`.
"""

import re
import sys

VALUE = re.compile(r"%[\w-]+")


class Filter:
    def __init__(self):
        self.strings = {}
        self.texts = {}
        self.arrays = {}
        self.elements = {}

    def spell(self, match):
        name = match[0]
        if words := self.arrays.get(name):
            return f"[{', '.join(words[i] for i in sorted(words))}]"
        return self.texts.get(name, name)

    def absorb(self, line):
        """Remembers a line that only prepares an argument, and says if it was one."""
        if found := re.match(r'llvm.mlir.global .*(@\w+)\("(.*)\\00"\)', line):
            self.strings[found[1]] = f'"{found[2]}"'
        elif found := re.match(r"(\S+) = arith.constant (\S+) : (i64|f64|index)$", line):
            self.texts[found[1]] = found[2]
        elif found := re.match(r"(\S+) = arith.index_cast (\S+) : index to i64", line):
            self.texts[found[1]] = VALUE.sub(self.spell, found[2])
        elif found := re.match(r"(\S+) = llvm.mlir.addressof (\S+)", line):
            self.texts[found[1]] = self.strings[found[2]]
        elif found := re.match(r"(\S+) = llvm.mlir.zero", line):
            self.texts[found[1]] = "null"
        elif found := re.match(r"(\S+) = llvm.alloca", line):
            self.arrays[found[1]] = {}
            self.elements[found[1]] = (found[1], 0)
        elif found := re.match(r"(\S+) = llvm.getelementptr (\S+)\[(\d+)\]", line):
            self.texts[found[1]] = f"{found[2]}[{found[3]}]"
            self.elements[found[1]] = (found[2], int(found[3]))
        elif found := re.match(r"llvm.store (\S+), (\S+) ", line):
            array, index = self.elements[found[2]]
            self.arrays[array][index] = VALUE.sub(self.spell, found[1])
        else:
            return line.startswith("llvm.func")
        return True

    def show(self, line):
        if line.startswith("func.func"):
            self.texts, self.arrays, self.elements = {}, {}, {}
        if self.absorb(line):
            return
        # Sibling regions reuse names.
        self.texts.pop(line.partition(" = ")[0], None)
        line = re.sub(r"llvm.call @(\w+)\(%arg0, [^,)]+(?:, )?(.*?)\) : .*", r"\1(\2)", line)
        print(VALUE.sub(self.spell, line))


if __name__ == "__main__":
    calls = Filter()
    for text in sys.stdin:
        calls.show(text.strip())
