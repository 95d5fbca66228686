"""The source lines that findings show.

A location in MLIR can name any file, so none is read for its sake. A program brings the lines of
other files along as quotes: comments that lib/Report/Sources.cpp reads too.
"""

import contextlib
import functools
import json
import linecache
import os
import re
from collections.abc import Iterable

_PREFIX = "// mgpu.source "
_POSITION = re.compile(r'"([^"\n]+)":(\d+):\d')


def read_python_line(file: str, line: int) -> str:
    """Only for a place that comes from a frame of this process."""
    if os.path.exists(file) and not os.path.isfile(file):
        return ""
    linecache.checkcache(file)
    return linecache.getline(file, line)


def quote_python(places: Iterable[tuple[str, int]]) -> str:
    rows = ((file, line, read_python_line(file, line)) for file, line in sorted(set(places)))
    return "".join(
        f"{_PREFIX}{json.dumps([file, line, text.rstrip()])}\n" for file, line, text in rows if text
    )


def _unescape(literal: str) -> str:
    data = re.sub(
        rb"\\(\\|[0-9A-F]{2})",
        lambda found: found[1] if found[1] == b"\\" else bytes.fromhex(found[1].decode()),
        literal.encode(),
    )
    return data.decode(errors="replace")


def add_quotes(mlir: str) -> str:
    """Appends the lines that the locations name, to MLIR that this process has traced."""
    positions = set(_POSITION.findall(mlir))
    return mlir + quote_python((_unescape(file), int(line)) for file, line in positions)


class ProgramLines:
    """The lines of a program, and those that it quotes."""

    def __init__(self, source: bytes, name: str) -> None:
        self._source, self._name = source, name

    @functools.cached_property
    def _lines(self) -> dict[tuple[str, int], str]:
        own = [] if b"\0" in self._source else self._source.decode(errors="replace").split("\n")
        lines = {}
        for quote in (text.removeprefix(_PREFIX) for text in own if text.startswith(_PREFIX)):
            with contextlib.suppress(ValueError, RecursionError):
                match json.loads(quote):
                    case [str(file), int(line), str(text)]:
                        lines[file, line] = text
        return lines | {(self._name, line): text for line, text in enumerate(own, 1)}

    def read(self, file: str, line: int) -> str:
        return self._lines.get((file, line), "")
