"""Lets a test of JAX's interpreter accept mgpu's words for the error that it expects.

The exception must still have the expected type and be about the same defect, so that an unrelated
error or `unsupported` fails the test. What has no row here is checked as the test wrote it.
"""

import re
import unittest
from unittest import mock

# From a part of the pattern that a test expects to one for mgpu's message. The first match wins.
_ERRORS = {
    "RACE DETECTED": r"error: (data-race|missing-fence) ",
    "Out-of-bounds": r"error: out-of-bounds ",
    "Not all copy_smem_to_gmem read-side": r"error: lifetime \[CL4\]",
    "alias group": r"error: lifetime \[MEM2\]",
    # On a GPU a collective run_scoped starts with a block barrier, which one such kernel hangs on.
    r"id=0\\\) allocated a barrier after": r"error: (barrier-phase|deadlock) ",
    "no threads observed|allocated a barrier|waiting at barrier|warp_id=": "error: barrier-phase ",
}
# The same, for kernels that are refused before they run.
_REFUSALS = {
    "while already mpmd_mapped": "WarpMesh cannot be nested",
    "`inline_mgpu` with a return value": "cannot ignore a body that returns a value",
    "does not support `inline_mgpu`": "the kernel uses inline_mgpu",
    "barrier without indexing": r"holds \d+ barriers",
    "must have the thread axis": "needs collective_axes",
    "[Cc]ollective (allocations|axis)": "collective only over the thread axis",
}
# The same, for what a test looks for in a message that it has caught.
_DETAILS = {
    "Computation failed on": r"warpgroup \d",
    r"^warpgroup_id=(\d+)$": r"warpgroup \1 ",
}


def _translate(table, expected):
    for theirs, ours in table.items():
        if isinstance(expected, str) and (match := re.search(theirs, expected)):
            return ours.replace(r"\1", match[1]) if match.groups() else ours
    return None


def install(undo):
    raises, matches, contains = (
        getattr(unittest.TestCase, name)
        for name in ("assertRaisesRegex", "assertRegex", "assertIn")
    )

    def assert_raises(self, kind, expected, *args, **kwargs):
        expected = _translate(_ERRORS | _REFUSALS, expected) or expected
        return raises(self, kind, expected, *args, **kwargs)

    def assert_matches(self, text, expected, msg=None):
        matches(self, text, _translate(_DETAILS, expected) or expected, msg)

    def assert_contains(self, member, container, msg=None):
        if ours := _translate(_DETAILS, member):
            matches(self, container, ours, msg)
        else:
            contains(self, member, container, msg)

    undo.enter_context(
        mock.patch.multiple(
            unittest.TestCase,
            assertRaisesRegex=assert_raises,
            assertRegex=assert_matches,
            assertIn=assert_contains,
        )
    )
