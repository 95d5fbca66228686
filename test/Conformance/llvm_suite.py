"""Runs the tests in llvm-project's mlir/test/Integration/GPU/CUDA that launch a kernel.

A test runs unedited. It passes if its output matches its CHECK lines and all of it is modelled.
With MGPU_LOWERS_TO_PTX set, it first goes through the passes of its own RUN line.
"""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from llvm_tools import BUILD, find_tool
from worker import serve

TOOL = Path(os.environ.get("MGPU_OPT", BUILD / "bin/mgpu-opt")).absolute()
# Tests print shared memory that nothing has written, and a fresh GPU has zeros there.
# Two have races whose outcome depends on warps that keep roughly in step.
FLAGS = ["--interpret", "--entry=main", "--fill=zero", "--lockstep"]


def find_command(path):
    """Returns the first RUN line that ends up in mlir-runner, or None."""
    lines = re.findall(r"^// RUN:(.*)$", path.read_text(), re.M)
    commands = "\n".join(lines).replace("\\\n", " ").splitlines()
    return next((command for command in commands if "mlir-runner" in command), None)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def stop_at_ptx(flag):
    """Makes a flag that would call ptxas keep the PTX."""
    flag = flag.replace("%gpu_compilation_format", "isa")
    # LLVM 22 refuses that chip with the version of PTX that the pipeline asks for by default.
    if "cubin-chip=sm_80" in flag and "cubin-features" not in flag:
        flag += " cubin-features=+ptx70"
    name, _, options = flag.partition("=")
    for compiler, key in (("nvvm-pipeline", "cubin-format"), ("module-to-binary", "format")):
        if name.endswith(compiler) and "format=" not in options:
            return f"{name}={options} {key}=isa"
    return flag


def lower(path, command):
    """Returns what a test gives mlir-runner."""
    text = path.read_text()
    for stage in re.split(r"\|[^|]*mlir-runner", command)[0].split("|"):
        _, *flags = shlex.split(stage.replace("%s", ""))
        # Only LLVM's own test build has that pass, and what it erases is never run.
        kept = [stop_at_ptx(flag) for flag in flags if "erase-schedule" not in flag]
        done = run(find_tool("mlir-opt"), *kept, input=text)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        text = done.stdout
    assert "assembly = " in text
    return text


def check(path, command):
    start = time.monotonic()
    script = ["--transform-interpreter"] if "-transform-interpreter" in command else []
    with tempfile.TemporaryDirectory() as folder:
        file, program = Path(folder, "report.json"), path
        if os.environ.get("MGPU_LOWERS_TO_PTX"):
            program, script = Path(folder, path.name), []
            program.write_text(lower(path, command))
        done = run(TOOL, program, *script, *FLAGS, f"--report={file}")
        report = json.loads(file.read_bytes()) if file.exists() else None
    findings = [
        {key: finding[key] for key in ("rule", "kind", "severity")} | {"text": finding["message"]}
        for finding in (report["findings"] if report else [])
    ]
    if not report:
        problem = done.stderr
    elif report["verdict"] == "incomplete":
        problem = "\n".join(finding["text"] for finding in findings)
    elif "FileCheck" in command:
        problem = run(find_tool("FileCheck"), path, "--dump-input=never", input=done.stdout).stderr
    else:
        problem = done.stderr if "stopped early" in done.stderr else ""
    yield {
        "case": path.name,
        "problem": problem,
        "skipped": False,
        "findings": findings,
        "seconds": round(time.monotonic() - start, 2),
    }


if __name__ == "__main__":
    root = Path(sys.argv[1])
    serve(
        {
            path.relative_to(root).as_posix(): functools.partial(check, path, command)
            for path in sorted(root.rglob("*.mlir"))
            if (command := find_command(path)) and "gpu.launch" in path.read_text()
        }
    )
