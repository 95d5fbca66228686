"""Works through docs/tutorial.md, and checks each output that it shows."""

import contextlib
import io
import json
import os
import re
import subprocess
from pathlib import Path

from kernels import ROOT, newest_jax

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)


def apply_diff(path, diff):
    def side(marks):
        return "".join(line[1:] or "\n" for line in diff.splitlines(True) if line[0] in marks)

    source, old = path.read_text(), side(" -\n")
    assert source.count(old) == 1, diff
    path.write_text(source.replace(old, side(" +\n")))


def assert_shows(shown, output):
    """`...` stands for any part of a line, or by itself for any lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*") + r"\n"
        for line in shown.splitlines()
    )
    assert re.fullmatch(pattern, output), f"the tutorial shows:\n{shown}\nbut it gives:\n{output}"


@newest_jax
def test_the_tutorial(tmp_path, monkeypatch, one_core):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(ROOT / "build/bin"), prepend=os.pathsep)
    kernel, session, output = Path("rows.py"), {"__name__": "__main__"}, ""
    for language, text in BLOCKS:
        if language == "text":
            assert_shows(text, output)
            output = ""
            continue
        assert output == "", "the tutorial leaves out an output"
        if language == "diff":
            apply_diff(kernel, text)
        elif language == "sh":
            output = subprocess.check_output(text, shell=True, stderr=subprocess.STDOUT, text=True)
        elif text.startswith(f"# {kernel}"):
            kernel.write_text(text)
        else:
            with (
                contextlib.redirect_stdout(io.StringIO()) as both,
                contextlib.redirect_stderr(both),
            ):
                exec(text, session)
            output = both.getvalue()
    assert output == ""
    assert "TMA8" in Path("report.html").read_text()
    assert Path("trace.json").stat().st_size > 0
    assert json.loads(Path("findings.sarif").read_text())["version"] == "2.1.0"
