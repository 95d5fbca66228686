"""Writes the reports and the trace that a user has asked for."""

import contextlib
import dataclasses
import json
import os
import stat
import sys
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from mgpu_interpret import _native, _quotes
from mgpu_interpret._report import Report

type Name = str | os.PathLike[str]

_STANDARD_OUTPUT = "-"
# Which of these a process has read, or will read, cannot be told.
_CODE_AND_DATA = (".py", ".ipynb", ".mlir", ".npy")
_LINES_OF_CONTEXT = 2

# Those of the discarded reports, for their successors.
_modes: dict[str, int] = {}


def list_names(option: str, given: Any) -> list[str]:
    names = [] if given is None else given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise TypeError(f"{option} takes a path or a list of them, found {given!r}")
    return list(map(os.fspath, names))


def _is_same_file(first: str | int, second: str) -> bool:
    try:
        return os.path.samestat(os.stat(first), os.stat(second))
    except OSError:
        return False


def _find_standard_stream(path: str) -> TextIO | None:
    """To replace the file behind a standard stream would lose what goes there."""
    if path == _STANDARD_OUTPUT or _is_same_file(1, path):
        return sys.stdout
    return sys.stderr if _is_same_file(2, path) else None


def _is_stream(path: str) -> bool:
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return is_special or _find_standard_stream(path) is not None


def _replaces(path: str, other: str) -> bool:
    return path != _STANDARD_OUTPUT and os.path.isfile(path) and _is_same_file(other, path)


def discard_reports(names: Iterable[str]) -> None:
    """Removes the files of an earlier run, which would pass for this one's if it wrote none."""
    for path in (os.path.realpath(name) for name in names if not _is_stream(name)):
        if not _find_obstacle(path) and os.path.exists(path):
            with contextlib.suppress(FileNotFoundError):
                if _native.holds_report(os.fsencode(path)):
                    _modes[path] = os.stat(path).st_mode
                    os.remove(path)


def _find_obstacle(path: str) -> str | None:
    if os.path.isdir(path):
        return "it is a directory"
    if _is_stream(path):
        return None
    if not os.path.isdir(folder := os.path.dirname(path)):
        return "its folder does not exist"
    if not all(os.access(each, os.W_OK) for each in (folder, path) if os.path.exists(each)):
        return "it is read-only"
    if path.endswith(_CODE_AND_DATA) and os.path.exists(path):
        return "it holds code or data"
    return None


def _write(path: str, contents: bytes) -> None:
    if standard := _find_standard_stream(path):
        standard.write(contents.decode())
        return
    if _is_stream(path):
        with open(path, "wb") as stream:
            stream.write(contents)
        return
    temporary = os.path.join(os.path.dirname(path), f".mgpu-{uuid.uuid4().hex}")
    try:
        with open(temporary, "xb") as file:
            file.write(contents)
        if mode := os.stat(path).st_mode if os.path.exists(path) else _modes.pop(path, None):
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)


def _quote_session(report: Report) -> bytes:
    """Returns a program that only quotes the lines which a page can show."""
    places = [
        (at.file, at.line + offset)
        for at in report.list_locations()
        if at.file and at.line
        for offset in range(-_LINES_OF_CONTEXT, _LINES_OF_CONTEXT + 1)
    ]
    sites = json.loads(report.timeline)["sites"] if report.timeline else []
    places += [(at["file"], at["line"]) for at in sites if at["file"]]
    return _quotes.quote_python(places).encode()


@dataclasses.dataclass(frozen=True)
class Files:
    formats: Mapping[str, _native.Format]

    @staticmethod
    def check(report: Any, trace: Any, suppressions: Any = None) -> "Files":
        """Fails now, before any long run, if a file cannot be written."""
        wanted = [
            (name, _native.get_report_format(os.fsencode(name)))
            for name in list_names("report", report)
        ]
        wanted += [(name, _native.Format.TRACE) for name in list_names("trace", trace)]
        discard_reports(name for name, _ in wanted)
        formats: dict[str, _native.Format] = {}
        for name, kind in wanted:
            path = name if _is_stream(name) else os.path.realpath(name)
            is_taken = any(path == other or _replaces(path, other) for other in formats)
            if obstacle := "it is named for two outputs" if is_taken else _find_obstacle(path):
                raise ValueError(f"cannot write {name!r}: {obstacle}")
            formats[path] = kind
        files = Files(formats)
        if script := getattr(sys.modules.get("__main__"), "__file__", None):
            files.protect(script, "the running script")
        for name in list_names("suppressions", suppressions):
            files.protect(name, "a suppressions file")
        return files

    def protect(self, name: Name, role: str) -> None:
        """Fails if one of the files is this one, under any of its names."""
        for path in self.formats:
            if _replaces(path, os.fspath(name)):
                raise ValueError(f"cannot write {path!r}: it is {role}")

    @property
    def need_timeline(self) -> bool:
        return not {_native.Format.HTML, _native.Format.TRACE}.isdisjoint(self.formats.values())

    def write(self, report: Report, programs: Mapping[str, bytes] | None = None) -> None:
        """Without `programs`, all locations must come from frames of this process."""
        if not self.formats:
            return
        text = report.to_json()
        programs = programs or {"": _quote_session(report)}
        for path, kind in self.formats.items():
            _write(path, _native.render(kind, text, report.timeline, programs))
