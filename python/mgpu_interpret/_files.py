"""Writes the reports and the trace that a user has asked for."""

import contextlib
import dataclasses
import linecache
import os
import shutil
import sys
import uuid
from collections.abc import Mapping
from typing import Any

from mgpu_interpret import _native, _timeline
from mgpu_interpret._report import Report

type Name = str | os.PathLike[str]

_STANDARD_OUTPUT = "-"


def list_names(option: str, given: Any) -> list[str]:
    names = [] if given is None else given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise TypeError(f"{option} takes a path or a list of them, found {given!r}")
    return list(map(os.fspath, names))


def _is_stream(path: str) -> bool:
    return path == _STANDARD_OUTPUT or (os.path.exists(path) and not os.path.isfile(path))


def _find_obstacle(path: str) -> str | None:
    if os.path.isdir(path):
        return "it is a directory"
    if _is_stream(path):
        return None
    if not os.path.isdir(folder := os.path.dirname(path)):
        return "its folder does not exist"
    if not all(os.access(each, os.W_OK) for each in (folder, path) if os.path.exists(each)):
        return "it is read-only"
    return None


def _write(path: str, contents: bytes) -> None:
    if path == _STANDARD_OUTPUT:
        sys.stdout.write(contents.decode())
        return
    if _is_stream(path):
        with open(path, "wb") as stream:
            stream.write(contents)
        return
    temporary = os.path.join(os.path.dirname(path), f".mgpu-{uuid.uuid4().hex}")
    try:
        with open(temporary, "xb") as file:
            file.write(contents)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)


def _find_unsaved_sources(report: Report) -> dict[str, bytes]:
    """Only Python has the cells of a notebook."""
    files = {at.file for at in report.list_locations() if at.file and not os.path.exists(at.file)}
    return {file: "".join(linecache.getlines(file)).encode(errors="replace") for file in files}


@dataclasses.dataclass(frozen=True)
class Files:
    formats: Mapping[str, _native.Format]

    @staticmethod
    def check(report: Any, trace: Any) -> "Files":
        """Fails now, before any long run, if a file cannot be written."""
        wanted = [
            (name, _native.get_report_format(os.fsencode(name)))
            for name in list_names("report", report)
        ]
        wanted += [(name, _native.Format.TRACE) for name in list_names("trace", trace)]
        formats = {}
        for name, kind in wanted:
            path = name if _is_stream(name) else os.path.realpath(name)
            obstacle = "it is named for two outputs" if path in formats else _find_obstacle(path)
            if obstacle:
                raise ValueError(f"cannot write {name!r}: {obstacle}")
            formats[path] = kind
        return Files(formats)

    @property
    def need_timeline(self) -> bool:
        return not {_native.Format.HTML, _native.Format.TRACE}.isdisjoint(self.formats.values())

    def write(self, report: Report, sources: Mapping[str, bytes] | None = None) -> None:
        if not self.formats:
            return
        text = report.to_json()
        timeline = _timeline.join([report.timeline] if report.timeline else [])
        sources = _find_unsaved_sources(report) | dict(sources or {})
        for path, kind in self.formats.items():
            _write(path, _native.render(kind, text, timeline, sources))
