"""A program cannot pull other files into what is shown, or put controls on a terminal."""

import json
import os
import re
import sys

import numpy as np
import pytest
import terminal
from harness import CANNOT_RUN, FAILED, PASSED, TOOL, mgpu_opt
from mgpu_interpret import KernelError, run
from test_files import RACE

X = np.zeros(4, np.float32)
RUN = ["k.mlir", "--interpret", "--input=4xf32=0"]
REPORTS = ["r.html", "r.sarif", "r.json"]
FORGERY = r"\1B[2J\0D\0Averified: 0 errors\C2\9B\E2\80\AE\FF\00"
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def located(file, line=4):
    return RACE.replace("to memref<4xf32>", f'to memref<4xf32> loc("{file}":{line}:1)')


def unsound(text):
    """The store then fails to verify, at its location."""
    return text.replace("tensor<4xf32>", "tensor<4xf16>")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.py").write_text("".join(f"secret {n}\n" for n in range(1, 10)))
    os.mkfifo(tmp_path / "pipe")
    return tmp_path


def show_with_the_tool(folder, text, *flags, status=FAILED):
    (folder / "k.mlir").write_text(text)
    done = mgpu_opt(folder, *RUN, *(f"--report={name}" for name in REPORTS), *flags)
    assert done.returncode == status, done.stderr
    return done.stderr


def show_with_python(text, error=KernelError, **options):
    with pytest.raises(error) as caught:
        run(text, X, report=REPORTS, **options)
    return str(caught.value)


def read_reports(folder):
    return "".join((folder / name).read_text() for name in REPORTS)


def list_secrets(text):
    return sorted({int(number) for number in re.findall(r"secret (\d)", text)})


@pytest.mark.parametrize("file", ["other.py", "pipe", "/dev/zero"])
def test_no_file_is_read_because_a_location_names_it(folder, file):
    text = located(file)
    shown = [
        show_with_the_tool(folder, text) + read_reports(folder),
        show_with_python(text) + read_reports(folder),
        show_with_the_tool(folder, unsound(text), status=CANNOT_RUN),
        mgpu_opt(folder, "k.mlir").stderr,
        show_with_python(unsound(text), ValueError),
    ]
    for each in shown:
        assert f"{file}:4:1: error" in each
        assert list_secrets(each) == []


def test_a_fingerprint_tells_nothing_of_such_a_file(folder):
    show_with_the_tool(folder, located("other.py"))
    before = (folder / "r.sarif").read_text()
    (folder / "other.py").write_text("changed\n" * 9)
    show_with_the_tool(folder, located("other.py"))
    assert (folder / "r.sarif").read_text() == before


def test_a_program_can_quote_other_files(folder):
    rows = [json.dumps(["other.py", 4, "as quoted"]), "[1, 2", '["other.py", 4]', "[" * 100_000]
    text = located("other.py") + "".join(f"// mgpu.source {row}\n" for row in rows)
    for show in (lambda: show_with_the_tool(folder, text), lambda: show_with_python(text)):
        assert "as quoted\n" in show()
        assert '[4,"as quoted"]' in (folder / "r.html").read_text()
    done = mgpu_opt(folder, *RUN, "--report=other.py")
    assert "it is a source of the program" in done.stderr


@pytest.mark.parametrize("path", ["other.py", "."])
def test_the_user_can_allow_a_file(folder, path):
    assert list_secrets(show_with_the_tool(folder, located("other.py"), f"--source={path}")) == [4]
    assert list_secrets(read_reports(folder)) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("file", ["oth/../other.py", "oth/link.py", "other.py", "oth/pipe"])
def test_an_allowed_folder_leads_nowhere_else(folder, file):
    (folder / "oth").mkdir()
    (folder / "oth/link.py").symlink_to("../other.py")
    os.mkfifo(folder / "oth/pipe")
    shown = show_with_the_tool(folder, located(file), "--source=oth")
    assert list_secrets(shown + read_reports(folder)) == []


def assert_tame(text):
    assert r"\x1b[2J" in text
    assert not CONTROLS.search(text)
    assert not re.search(r"^verified", text, re.MULTILINE)


ASSERTION = f'%no = arith.constant false\nmgpu.assert %no, "{FORGERY}"\nreturn'
HOSTILE = {
    "name": RACE.replace("NAME", FORGERY),
    "location": located(FORGERY),
    "named location": located("").replace('"":4:1', f'"{FORGERY}"').replace("NAME", FORGERY),
    "line": RACE.replace("to memref<4xf32>", "to memref<4xf32> // \x1b[2J\x07\x9b"),
    "assertion": RACE.replace("return", ASSERTION),
}


@pytest.mark.parametrize("where", HOSTILE)
def test_controls_are_escaped_in_findings_and_logs(folder, capsys, where):
    assert_tame(show_with_the_tool(folder, HOSTILE[where], "--log"))
    assert_tame(show_with_python(HOSTILE[where], log=True) + capsys.readouterr().err)


def test_controls_are_escaped_in_the_summary(folder):
    text = located(FORGERY)
    assert_tame(show_with_the_tool(folder, text, "--severity=HB1=warning", status=PASSED))


@pytest.mark.parametrize("name", ["k.mlir", "k.mlirbc"])
def test_nothing_follows_the_verdict(folder, name):
    text = RACE.replace("NAME", r"\0Averified: expected-error {{\1B[2J}}\0A")
    (folder / "k.mlir").write_text(text + "// \x1b[2J expected-error {{never}}\r\n")
    assert mgpu_opt(folder, "k.mlir", "--emit-bytecode", "-o", "k.mlirbc").stderr == ""
    shown = mgpu_opt(folder, name, *RUN[1:]).stderr
    assert_tame(shown)
    assert shown.startswith("k.mlir:5:5: error")
    assert shown.splitlines()[-1].startswith("failed: ")


@pytest.mark.parametrize(
    "text",
    ["\x1b[2J", f'func.call @"{FORGERY}"() : () -> ()', unsound(located(FORGERY))],
    ids=["syntax", "symbol", "verifier"],
)
def test_controls_are_escaped_in_errors(folder, text):
    assert_tame(show_with_the_tool(folder, text, status=CANNOT_RUN))
    assert_tame(show_with_python(text, ValueError))


def test_a_path_may_hold_any_bytes(folder):
    path = folder / os.fsdecode(b"caf\xe9\x1b[2J\nverified.mlir")
    assert_tame(mgpu_opt(folder, path).stderr)
    path.write_text(RACE)
    for shown in (mgpu_opt(folder, path, *RUN[1:]).stderr, show_with_python(path)):
        assert_tame(shown)
        assert "mgpu.store %tile" in shown


def test_prints_are_escaped_only_on_a_terminal(folder):
    (folder / "k.mlir").write_text('func.func @main() { mgpu.print "\\1B[8m"\n return }')
    assert mgpu_opt(folder, *RUN[:2]).stdout == "\x1b[8m\n"
    script = "import pathlib, mgpu_interpret; mgpu_interpret.run(pathlib.Path('k.mlir'))"
    for command in ([TOOL, *RUN[:2]], [sys.executable, "-c", script]):
        with terminal.start("sh", "-c", 'exec "$@" >&2', "sh", *command, cwd=folder) as child:
            assert child.finish() == PASSED
        assert child.shown.startswith("\\x1b[8m\r\n")
