"""The `interpret` block: its session, its errors, and what it leaves behind."""

import concurrent.futures
import pickle
import threading

import jax
import jax.extend.backend
import mgpu_interpret
import numpy as np
import pytest
from jax._src import core, lib, xla_bridge
from jax._src.interpreters import mlir, pxla
from jax._src.pallas import core as pallas_core
from jax._src.pallas.mosaic_gpu import primitives
from jax._src.state import primitives as state_primitives
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    HANDOVER_RACE,
    X,
    assert_finding,
    assert_same,
    check_twin,
    handover,
    kernel,
    marks,
    read_unwritten,
    run_clean,
    run_failing,
    stuck,
    twins,
)
from mgpu_interpret import KernelError, interpret

CORRECT, RACY = jax.jit(handover()), jax.jit(handover(True))


@twins
def test_an_eager_kernel(buggy):
    check_twin(buggy, handover(buggy), [X], X + 1, HANDOVER_RACE)


@pytest.mark.parametrize(("name", "arch"), [(None, "sm_90a"), ("SM_100", "sm_100a")])
def test_a_session_names_its_gpu(name, arch):
    with interpret(name) as session:
        CORRECT(X)
    assert session.archs == [arch]


def test_a_block_without_kernels_has_no_verdict_and_says_so(capsys):
    with interpret() as session:
        pass
    assert (session.verdict, session.findings, session.launches) == (None, [], 0)
    assert "no kernel was checked" in capsys.readouterr().err
    assert "no kernel was checked" in repr(session)
    run_clean(CORRECT, X)
    assert capsys.readouterr().err == ""


def test_the_error_carries_the_findings_and_the_session_is_filled_in():
    with pytest.raises(KernelError) as caught, interpret() as session:
        CORRECT(X)
        RACY(X)
        pytest.fail("the launch did not raise")
    assert (session.verdict, session.launches) == ("failed", 2)
    [finding] = session.findings
    assert caught.value.findings == [finding]
    assert (finding.kind, finding.severity) == ("data-race", "error")
    assert "error: data-race [HB1]" in str(caught.value)
    assert "out[...] = slot[...]" in str(caught.value)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.verdict, copy.findings, str(copy)) == ("failed", [finding], str(caught.value))


def test_inside_the_block_a_launch_raises_the_error_of_jax(capsys):
    with interpret() as session:
        for _ in range(2):
            with pytest.raises(jax.errors.JaxRuntimeError, match=r"data-race \[HB1\]"):
                RACY(X)
        assert_same(CORRECT(X), X + 1)
    assert session.verdict == "failed"
    printed = capsys.readouterr().err
    assert "the program caught this error" in printed
    assert printed.count("error: data-race [HB1]") == 1


def test_a_launch_whose_input_is_pending_fails_in_the_block():
    big = jax.numpy.ones((700, 700))
    [finding] = run_failing(lambda: RACY((big @ big)[0, :128]))
    assert_finding(finding, *HANDOVER_RACE)


def test_an_error_that_is_raised_again_keeps_its_own_findings():
    with pytest.raises(KernelError) as caught, interpret():
        with pytest.raises(jax.errors.JaxRuntimeError) as first:
            RACY(X)
        with pytest.raises(jax.errors.JaxRuntimeError):
            stuck()(X)
        raise first.value
    assert [finding.rule for finding in caught.value.findings] == ["HB1"]


def test_other_errors_leave_the_block_as_they_are():
    with pytest.raises(ValueError, match="mine"), interpret() as session:
        CORRECT(X)
        raise ValueError("mine")
    assert session.verdict == "verified"


def test_warn_goes_on_and_prints_a_repeated_finding_once(capsys):
    with interpret(on_error="warn") as session:
        RACY(X)
        RACY(X)
    [finding] = session.findings
    assert (session.verdict, finding.count) == ("failed", 2)
    assert capsys.readouterr().err.count("error: data-race [HB1]") == 1


def test_warn_raises_for_a_launch_that_cannot_go_on():
    [finding] = run_failing(stuck(), X, on_error="warn")
    assert (finding.kind, marks(finding)) == ("deadlock", {"waits"})
    assert "'never'" in str(finding)


@pytest.mark.parametrize("name", ["HB1", "data-race", "HB1@kernels.py"])
def test_severity(name):
    with interpret(severity={name: "warning"}) as session:
        RACY(X)
    assert (session.verdict, session.findings[0].severity) == ("passed", "warning")


def test_changed_options_reach_a_function_that_was_compiled_before():
    function = jax.jit(read_unwritten())
    for fill, value in [("nan", np.nan), ("zero", 0), ("nan", np.nan)]:
        with interpret(fill=fill, severity={"HB6": "warning"}) as session:
            assert_same(function(), np.full_like(X, value))
        assert_finding(session.findings[0], "HB6", "fresh", "reads")
    [finding] = run_failing(function)
    assert finding.kind == "uninitialized-read"


def test_a_step_limit_names_the_option():
    def body(x, out):
        out[...] = jax.lax.fori_loop(0, 10**6, lambda _, total: total + 1, x[...])

    [finding] = run_failing(kernel(body), X, max_steps=1000, verdict="incomplete")
    assert finding.rule == "RUN4"
    assert "max_steps" in str(finding)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"arch": "sm_75"}, ValueError, "arch.*sm_90a.*sm_75"),
        ({"on_error": "ignore"}, ValueError, "on_error takes 'raise' or 'warn'"),
        ({"fill": "ones"}, ValueError, "fill.*nan.*ones"),
        ({"sms": 0}, ValueError, "sms takes 1 to"),
        ({"sms": "4"}, TypeError, "sms takes an integer"),
        ({"host_threads": 1.5}, TypeError, "host_threads takes an integer"),
        ({"max_steps": -1}, ValueError, "max_steps takes 1 to"),
        ({"severity": "MB5=ignore"}, TypeError, "severity takes a dict"),
        ({"severity": {"race": "error"}}, ValueError, "no finding has the kind or rule 'race'"),
        ({"severity": {"MB5": "off"}}, ValueError, "must end in =error"),
        ({"detect_races": True}, TypeError, "no option 'detect_races'"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, error, message):
    with pytest.raises(error, match=message):
        interpret(**options)


def test_another_version_of_jax_gives_a_warning(monkeypatch):
    monkeypatch.setattr(jax, "__version__", "0.13.0")
    with pytest.warns(UserWarning, match=r"supports JAX 0\.11\.0, .*0\.13\.0") as caught:
        assert_same(run_clean(CORRECT, X), X + 1)
    assert caught[0].filename.endswith("kernels.py")
    with pytest.warns(UserWarning, match="supports JAX") as caught:
        mgpu_interpret.lower(lambda x: x, X)
    assert caught[0].filename == __file__


def _jax_state():
    modules = [jax, lib, xla_bridge, pallas_core, jax.Device, jax.lax, jax.extend.backend]
    bound = [p for m in (primitives, state_primitives) for p in vars(m).values()]
    tables = [vars(p) for p in bound if isinstance(p, core.Primitive)]
    tables += [*map(vars, modules), mlir._platform_specific_lowerings["cpu"], mlir._lowerings]
    kept = [{k: v for k, v in table.items() if callable(v) or v is None} for table in tables]
    return kept, set(vars(jax.Device)), pxla.ExecuteReplicated._handle_token_bufs


@twins
def test_nothing_stays_patched(buggy):
    run_clean(CORRECT, X)
    before = _jax_state()
    (run_failing if buggy else run_clean)(RACY if buggy else CORRECT, X)
    assert _jax_state() == before
    assert jax.default_backend() == "cpu"
    assert lib.cuda_versions is None


def test_the_caches_of_jit_keep_inside_and_outside_apart():
    function = jax.jit(handover())
    for _ in range(2):
        with pytest.raises(ValueError, match="interpret mode"):
            function(X)
        assert_same(run_clean(function, X), X + 1)


def test_what_a_function_asked_while_traced_is_not_kept():
    function = jax.jit(lambda x: x + getattr(jax.devices()[0], "core_count", 0))
    for sms in (3, 5):
        assert function(0) == 0
        with interpret(sms=sms):
            assert function(0) == sms


def test_a_later_block_compiles_nothing_again():
    traced = []
    function = jax.jit(lambda x: traced.append(1) or CORRECT(x))
    for _ in range(2):
        assert_same(run_clean(function, X), X + 1)
    assert len(traced) == 1


def test_a_function_compiled_ahead_of_time_keeps_its_options_in_a_later_block():
    with interpret(on_error="warn") as first:
        compiled = RACY.lower(X).compile()
    with interpret() as second:
        compiled(X)
    assert (first.verdict, second.verdict) == (None, "failed")


def test_a_nested_block_has_its_own_options_and_session():
    with interpret() as outer:
        with interpret(on_error="warn") as inner:
            RACY(X)
        assert_same(CORRECT(X), X + 1)
    assert (outer.verdict, outer.launches) == ("verified", 1)
    assert (inner.verdict, inner.launches) == ("failed", 1)


def test_each_thread_has_its_own_block():
    together = threading.Barrier(3, timeout=120)

    def work(function):
        with interpret(on_error="warn") as session:
            together.wait()
            for _ in range(3):
                function(X)
            together.wait()
        return session.verdict, session.launches

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        results = [pool.submit(work, function) for function in (CORRECT, RACY)]
        together.wait()
        outside = jax.default_backend(), hasattr(jax.devices()[0], "core_count")
        together.wait()
    assert outside == ("cpu", False)
    assert [result.result() for result in results] == [("verified", 3), ("failed", 3)]


def test_an_op_of_another_architecture_is_an_error():
    def body(x, out):
        plgpu.commit_tmem()  # blackwell
        out[...] = x[...]

    [finding] = run_failing(kernel(body), X, arch="sm_90a")
    assert (finding.rule, marks(finding)) == ("CAP5", {"blackwell"})
