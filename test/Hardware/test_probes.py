"""The probes are safe to run on a GPU, and mgpu gives what GPUs have given for them."""

import dataclasses
import re
import shutil
import subprocess
from pathlib import Path

import comparison
import in_mgpu
import numpy as np
import pytest
from assumed import WITHOUT_PROBES
from catalogue import list_ptx_probes
from on_gpu import write_module
from recording import Recording

PTX_PROBES = list_ptx_probes(0)


def each(probes):
    return pytest.mark.parametrize("probe", probes, ids=lambda probe: probe.name)


def find(name):
    return next(probe for probe in PTX_PROBES if probe.name == name)


@pytest.mark.parametrize(
    ("probe", "recording"),
    [
        pytest.param(probe, recording, id=probe.name)
        for recording in [*map(Recording.load, comparison.RECORDINGS)] or [None]
        for probe in comparison.list_probes(recording.about["seed"] if recording else 0)
    ],
)
def test_mgpu_runs_it_and_agrees_with_each_recording(probe, recording):
    label, problems = comparison.judge(probe, recording)
    assert problems == []
    assert (label == "not modelled") != getattr(probe, "is_modelled", True)


@each([probe for probe in PTX_PROBES if probe.assumption])
def test_it_relies_on_its_assumption(probe):
    _, result = in_mgpu.run(probe)
    assert probe.assumption in {used.id for used in result.assumptions}


def test_each_assumption_has_a_probe_or_a_reason():
    table = (Path(__file__).parents[2] / "docs/assumptions.md").read_text()
    probed = [probe.assumption for probe in PTX_PROBES if probe.assumption]
    excused = " ".join(WITHOUT_PROBES.values()).split()
    assert sorted(probed + excused) == sorted(re.findall(r"^\| `([\w-]+)` \|", table, re.M))


@each([probe for probe in PTX_PROBES if probe.name.startswith("approximations/")])
def test_approximations_keep_to_the_bounds_and_special_cases_of_ptx(probe):
    output = comparison.simulate(probe)
    assert comparison.describe_differences(probe, output, output) == []
    assert (
        comparison.find_breaches_of_table(probe, output ^ (1 << 5 * output.itemsize)).any(1).all()
    )


@pytest.mark.skipif(not shutil.which("ptxas"), reason="CUDA's ptxas is not on PATH")
def test_ptxas_compiles_every_probe(tmp_path):
    for probe in PTX_PROBES:
        (tmp_path / "probe.ptx").write_text(write_module(probe))
        command = ["ptxas", "-arch=sm_90a", "-O1", "probe.ptx"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{probe.name}: {done.stderr}"


def test_one_wrong_bit_in_a_recording_is_found(tmp_path):
    probe = find("floats/f32-f32-to-b32")
    recording, output = Recording({"seed": 0}), comparison.simulate(probe)
    output[probe.rows.index("mul.rz.f32"), 7] ^= 1
    recording.add(probe, output)
    recording.save(tmp_path / "gpu.npz")
    label, [problem] = comparison.judge(probe, Recording.load(tmp_path / "gpu.npz"))
    assert label == "different"
    assert problem.startswith("mul.rz.f32: 1 of 512 differ; number 7 is")
    assert comparison.judge(PTX_PROBES[0], recording)[1]


def test_a_recording_holds_only_for_the_same_code_and_inputs():
    probe, recording = PTX_PROBES[0], Recording({"seed": 0})
    recording.add(probe, probe.output)
    assert recording.find(probe) is probe.output
    assert recording.find(dataclasses.replace(probe, code=probe.code + "exit;")) is None
    assert recording.find(dataclasses.replace(probe, input=np.roll(probe.input, 1))) is None
