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


CATCHING = """
import contextlib, unittest
import jax, pytest, mgpu_interpret
from jax.experimental import pallas as pl
from kernels import X, handover, kernel

def with_fallback(function):
    with contextlib.suppress(RuntimeError):
        function(X)

def test_falls_back():
    with_fallback(handover(True))

def test_falls_back_from_what_is_not_modelled():
    with_fallback(kernel(lambda x, out: out.set(jax.numpy.sort(x[...]))))

def test_skips():
    with_fallback(handover(True))
    pytest.skip("the kernel does not work here")

class Case(unittest.TestCase):
    def test_method_falls_back(self):
        with_fallback(handover(True))

@pytest.fixture
def warmed_up():
    with_fallback(handover(True))

def test_fixture_falls_back(warmed_up):
    pass

def test_falls_back_in_its_own_block():
    with mgpu_interpret.interpret():
        with_fallback(handover(True))

def test_expects_the_error():
    with pytest.raises(mgpu_interpret.KernelError), mgpu_interpret.interpret():
        handover(True)(X)

@pytest.mark.xfail
def test_known_bug():
    handover(True)(X)

def test_host_code():
    pass

def test_left_to_jax():
    handover()(X)
    pl.pallas_call(lambda x, out: out.set(jax.numpy.sort(x[...])), jax.typeof(X), interpret=True)(X)
"""


def test_a_caught_error_fails_its_test_under_xdist(run_suite, tmp_path):
    (tmp_path / "test_catching.py").write_text(CATCHING)
    (tmp_path / "test_import.py").write_text(CATCHING + "with_fallback(handover(True))")
    done, outcomes = run_suite("--mgpu", "-n1", "test_catching.py", "test_import.py")
    assert outcomes == {
        "falls_back": "FAILED",
        "falls_back_from_what_is_not_modelled": "FAILED",
        "skips": "FAILED",
        "method_falls_back": "FAILED",
        "fixture_falls_back": "ERROR",
        "falls_back_in_its_own_block": "FAILED",
        "expects_the_error": "PASSED",
        "host_code": "PASSED",
        "left_to_jax": "PASSED",
    }, done.stdout + done.stderr
    assert "ERROR test_import.py" in done.stdout
    assert "1 xfailed" in done.stdout
    assert "the program caught this error" in done.stdout


@pytest.mark.parametrize(
    ("flags", "objection"),
    [
        (["-k", "host_code"], "no kernel was checked"),
        (["-k", "host_code", "-n1"], "no kernel was checked"),
        (["-k", "left_to_jax"], "1 kernel went unchecked"),
        (["-k", "left_to_jax", "--mgpu-severity=RUN3@test_catching.py=ignore"], None),
        (["-k", "expects_the_error"], None),
        (["--collect-only"], None),
    ],
)
def test_a_run_succeeds_only_if_its_kernels_were_checked(run_suite, tmp_path, flags, objection):
    (tmp_path / "test_catching.py").write_text(CATCHING)
    done, _ = run_suite("--mgpu", "test_catching.py", *flags)
    assert done.returncode == (1 if objection else 0), done.stdout + done.stderr
    assert re.findall(r"^error: (.*)", done.stdout, re.MULTILINE) == [objection] * bool(objection)
    assert ("1 error" in done.stdout.splitlines()[-1]) == bool(objection)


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
        (["--mgpu=sm_75"], "--mgpu: .*sm_75"),
        (["--mgpu", "--mgpu-severity=HB1"], "--mgpu-severity takes NAME=LEVEL, found 'HB1'"),
        (["--mgpu-severity=HB1=ignore"], "--mgpu-severity needs --mgpu"),
        (["--mgpu", "--mgpu-numerics=true"], "numerics takes one of fast, exact, found 'true'"),
        (["--mgpu", "--mgpu-sync-only", "--mgpu-stop-at-nan"], "stop_at_nan needs .* sync_only"),
    ],
)
def test_a_bad_flag_is_a_usage_error(run_suite, flags, message):
    done, _ = run_suite(*flags, "test_elsewhere.py")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert re.search(message, done.stderr)
