"""What the checks of installed trees and wheels share."""

import os
import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).parents[2]
MATMUL = SOURCE / "examples" / "hopper_matmul.mlir"
MATMUL_FLAGS = ["--interpret", "--input=128x512xf16=random", "--input=512x256xf16=random"]


def run(*command, status=0, cwd=None, stdin="", **variables):
    """Returns what the command printed. Nothing of this checkout is on its search paths."""
    hidden = {"PYTHONPATH", "LD_LIBRARY_PATH"}
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment | {name: str(value) for name, value in variables.items()},
        input=stdin.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output = done.stdout.decode(errors="replace")
    assert done.returncode == status, output
    return output


def list_symbols(binary, which):
    lines = run("nm", "--dynamic", "--format=just-symbols", which, binary)
    return lines.splitlines()


def find_example(page, language):
    """Returns the first block of that language in a page of the documentation."""
    return re.search(rf"^```{language}\n(.*?)^```", (SOURCE / page).read_text(), re.M | re.S)[1]


def write_broken_matmul(folder):
    path = folder / "broken.mlir"
    path.write_text(MATMUL.read_text().replace("mgpu.wgmma.wait 1", ""))
    return path
