"""The README's example gives the finding that it shows, and the fix that it names works."""

import re
import runpy

import mgpu_interpret
import pytest
from kernels import ROOT, X

README = (ROOT / "README.md").read_text()
EXAMPLE, SHOWN = (
    re.search(rf"```{kind}\n(.*?)```", README, re.S)[1] for kind in ("python", "text")
)


def test_the_finding(tmp_path):
    (tmp_path / "example.py").write_text(EXAMPLE)
    with pytest.raises(mgpu_interpret.KernelError) as caught:
        runpy.run_path(str(tmp_path / "example.py"))
    lines = str(*caught.value.findings).replace(f"{tmp_path}/", "").splitlines()
    for line, shown in zip(lines, SHOWN.splitlines(), strict=True):
        assert line.startswith(shown.removesuffix(" ..."))


def test_the_fix(capsys):
    exec(EXAMPLE.replace("    plgpu.copy", "    plgpu.commit_smem()\n    plgpu.copy"), {})
    assert capsys.readouterr() == (f"{X + 1}\n", "")
