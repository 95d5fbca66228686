"""Lists the mutants of a kernel and runs them, with mgpu-opt."""

import hashlib
import json
import linecache
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("MGPU_OPT", ROOT / "build/bin/mgpu-opt")).absolute()


@dataclass(frozen=True)
class Kernel:
    name: str
    program: Path
    inputs: tuple[str, ...]
    flags: tuple[str, ...] = ()
    results: int = 1


@dataclass(frozen=True)
class Mutant:
    number: int
    kind: str
    op: str
    passed: str | None
    # The innermost `file:line:column` of the op.
    place: str

    @property
    def key(self):
        """Says what changes, in words that outlive the numbers of mutants and lines."""
        file, line, _ = self.place.rsplit(":", 2)
        source = linecache.getline(file, int(line)).partition("#")[0].strip()
        past = f" past {self.passed}" if self.passed else ""
        return f"{self.kind} {self.op}{past} @ {source or Path(file).name}"


@dataclass(frozen=True)
class Run:
    report: dict
    stderr: str
    # A hash of the results, or None if the run stopped.
    digest: str | None

    def findings(self, severity):
        return [found for found in self.report["findings"] if found["severity"] == severity]


def _call(*arguments):
    return subprocess.run(
        [TOOL, *arguments], capture_output=True, text=True, timeout=300, check=False
    )


def list_mutants(kernel):
    done = _call(kernel.program, "--mgpu-mutate-sync", "-o", os.devnull)
    if done.returncode:
        raise RuntimeError(done.stderr)
    rows = (line.replace("\tmgpu.", "\t").split("\t") for line in done.stdout.splitlines())
    return [
        Mutant(int(number), kind, op, None if passed == "-" else passed, places[-1])
        for number, kind, op, passed, *places in rows
    ]


def run(kernel, mutant=None, host_threads=1, sync_only=False):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        outputs = [Path(folder, f"{i}.npy") for i in range(kernel.results)]
        done = _call(
            kernel.program,
            *([f"--mgpu-mutate-sync=mutant={mutant.number}"] if mutant else []),
            "--interpret",
            "--mlir-disable-threading",
            f"--host-threads={host_threads}",
            f"--report={report}",
            *(f"--input={given}" for given in kernel.inputs),
            *(f"--output={path}" for path in outputs),
            *kernel.flags,
            *(["--sync-only"] if sync_only else []),
        )
        if done.returncode not in (0, 2, 3):
            raise RuntimeError(f"{kernel.name}, {mutant}: status {done.returncode}\n{done.stderr}")
        fields, digest = json.loads(report.read_bytes()), None
        if not fields["stopped"]:
            digest = hashlib.sha256(b"".join(map(Path.read_bytes, outputs))).hexdigest()
        return Run(fields, done.stderr, digest)
