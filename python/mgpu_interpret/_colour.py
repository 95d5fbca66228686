"""Colours the parts of a finding, on a terminal only."""

import os
import sys
from collections.abc import Callable

# Takes the role of a text, and the text.
type Paint = Callable[[str, str], str]

_CODES = {"error": "1;31", "warning": "1;35", "note": "1;36", "fix": "1;32", "advice": "1;34"}


def plain(_: str, text: str) -> str:
    return text


def _coloured(role: str, text: str) -> str:
    return f"\x1b[{_CODES.get(role, '1')}m{text}\x1b[0m"


def for_stderr() -> Paint:
    is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return _coloured if is_wanted and sys.stderr and sys.stderr.isatty() else plain
