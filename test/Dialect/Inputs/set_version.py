"""Prints a small file of bytecode with another version of the dialect. Zero means none."""

import sys
from pathlib import Path

DIALECT_SECTION, VERSION_SECTION = 1, 7


def varint(number):
    return number << 1 | 1


data, version = bytearray(Path(sys.argv[1]).read_bytes()), int(sys.argv[2])
# The dialects come first, after the name of the producer.
section = data.index(bytes([0, DIALECT_SECTION])) + 1
at = data.index(bytes([VERSION_SECTION, varint(1), varint(2)]), section)
if version:
    data[at + 2] = varint(version)
else:
    data[at - 1] &= ~0b10  # The dialect's flag for a version.
    data[section + 1] -= 3 << 1
    del data[at : at + 3]
sys.stdout.buffer.write(data)
