"""`pytest --mgpu`, on a suite that knows nothing of this package."""

import re

import pytest
from kernels import python
from schemas import load_report, load_sarif

SUITE = """
import unittest
import jax, numpy as np, pytest
from kernels import X, handover

CAPABILITY = getattr(jax.devices()[0], "compute_capability", None)

@pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")
def test_correct(request):
    assert request.config.getoption("own_option")
    np.testing.assert_array_equal(handover()(X), X + 1)

def test_racy():
    handover(True)(X)

class Case(unittest.TestCase):
    def test_racy_method(self):
        handover(True)(X)

@pytest.mark.skipif(CAPABILITY != "10.0", reason="needs Blackwell")
def test_blackwell():
    assert jax.devices()[0].core_count == 148

@pytest.fixture(scope="module")
def own_block():
    import mgpu_interpret
    with mgpu_interpret.interpret(on_error="warn") as session:
        yield session

def test_with_a_block_of_its_own(own_block):
    handover(True)(X)
    assert own_block.verdict == "failed"
"""
CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--own-option", default=True)
"""


@pytest.fixture
def run_suite(tmp_path):
    (tmp_path / "sm_suite").mkdir()
    (tmp_path / "sm_suite/test_suite.py").write_text(SUITE)
    (tmp_path / "sm_suite/conftest.py").write_text(CONFTEST)
    (tmp_path / "test_elsewhere.py").write_text("def test_elsewhere(): assert False")

    def run(*flags):
        done = python("-m", "pytest", "-p", "no:cacheprovider", "-rA", *flags, cwd=tmp_path)
        found = re.findall(r"^(PASSED|FAILED|ERROR) \S+::test_(\w+)", done.stdout, re.MULTILINE)
        return done, {name: outcome for outcome, name in found}

    return run


def test_an_error_fails_its_test_and_the_summary_shows_it(run_suite):
    done, outcomes = run_suite("--mgpu", "sm_suite", "--own-option=1")
    assert outcomes == {
        "correct": "PASSED",
        "racy": "FAILED",
        "racy_method": "FAILED",
        "with_a_block_of_its_own": "PASSED",
    }, done.stdout + done.stderr
    assert done.returncode == 1
    assert "KernelError: " in done.stdout
    assert re.search(r"kernels.py:\d+:\d+: error: data-race \[HB1\] in .* and 1 more", done.stdout)
    assert "kernel launches: 3; verdicts of tests: 2 failed, 1 verified" in done.stdout


def test_an_architecture_and_a_severity_under_xdist(run_suite, tmp_path):
    (tmp_path / "known.txt").write_text("HB1=warning\n")
    flags = ["--mgpu=sm_100a", "--mgpu-severity=MB5=ignore,MB7=error", "-n1", "-k", "not own"]
    flags += ["--mgpu-suppressions=known.txt", "--mgpu-report=r.json", "--mgpu-report=r.sarif"]
    flags += ["--mgpu-report=r.html"]
    done, outcomes = run_suite(*flags, "sm_suite")
    assert outcomes == dict.fromkeys(["correct", "racy", "racy_method", "blackwell"], "PASSED")
    assert "warning: data-race [HB1] in " in done.stdout
    assert "kernel launches: 3; verdicts of tests: 2 passed, 1 verified" in done.stdout
    assert "not verified: data-race [HB1] is demoted or ignored here in " in done.stdout
    report = load_report(tmp_path / "r.json")
    assert report["summary"].startswith("passed: 0 errors, 1 warning; 3 launches ran")
    [result] = load_sarif(tmp_path / "r.sarif")["results"]
    assert (result["ruleId"], result["level"], result["occurrenceCount"]) == ("HB1", "warning", 2)
    assert "test_suite.py::test_racy: launch 0, block" in (tmp_path / "r.html").read_text()


def test_without_the_flag_jax_is_not_even_imported(run_suite, tmp_path):
    (tmp_path / "test_plain.py").write_text(
        "import sys\ndef test_plain(): assert 'jax' not in sys.modules"
    )
    done, outcomes = run_suite("test_plain.py")
    assert outcomes == {"plain": "PASSED"}
    assert "kernel launches" not in done.stdout


def test_the_level_applies_to_every_test(run_suite):
    done, outcomes = run_suite(
        "--mgpu", "--mgpu-level=lowered", "sm_suite", "-k", "racy or correct"
    )
    assert outcomes == {"correct": "PASSED", "racy": "FAILED", "racy_method": "FAILED"}
    assert re.search(r"data-race .* lane \d+", done.stdout)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--mgpu", "--mgpu-level=lane"], "--mgpu: level takes .*lane"),
        (["--mgpu=sm_80"], "--mgpu: .*sm_80"),
        (["--mgpu", "--mgpu-severity=HB1"], "--mgpu-severity takes NAME=LEVEL, found 'HB1'"),
        (["--mgpu-severity=HB1=ignore"], "--mgpu-severity needs --mgpu"),
        (["--mgpu", "--mgpu-sync-only", "--mgpu-stop-at-nan"], "stop_at_nan needs .* sync_only"),
    ],
)
def test_a_bad_flag_is_a_usage_error(run_suite, flags, message):
    done, _ = run_suite(*flags, "test_elsewhere.py")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert re.search(message, done.stderr)
