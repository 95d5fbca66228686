"""Makes text fit for a terminal: with no controls but our own colours."""

import os
import re
import sys

# As in lib/Report/Escape.cpp. A surrogate stands for a byte of a path that is not UTF-8.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape(text: str, kept: str = "\t") -> str:
    """Spells out whatever a terminal would act on, except for the characters in `kept`."""

    def spell(found: re.Match[str]) -> str:
        code = ord(found[0])
        return (
            found[0] if found[0] in kept else f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"
        )

    return _CONTROLS.sub(spell, text)


def for_stdout(printed: str) -> str:
    """What a program prints is data to a pipe or a file, and goes there as it is."""
    return escape(printed, kept="\t\n") if printed and sys.stdout.isatty() else printed


def suits_stderr() -> bool:
    """Whether to colour what goes there."""
    is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return bool(is_wanted and sys.stderr and sys.stderr.isatty())
