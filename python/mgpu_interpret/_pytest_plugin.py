"""`pytest --mgpu` runs each test in an `interpret` block."""

import collections
import contextlib
from collections.abc import Generator
from typing import Any

import pytest

import mgpu_interpret
from mgpu_interpret._options import Options

_INFER = "auto"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mgpu", "running GPU kernels on the CPU")
    group.addoption(
        "--mgpu",
        nargs="?",
        const=_INFER,
        metavar="ARCH",
        help="run Pallas Mosaic GPU kernels on the CPU, and fail a test on an error finding; "
        "--mgpu=sm_100a picks the GPU",
    )
    group.addoption(
        "--mgpu-severity",
        action="append",
        default=[],
        metavar="NAME=LEVEL",
        help="make a kind or a rule an error, a warning or ignored, as in MB5=ignore",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(args: list[str]) -> None:
    """In `pytest --mgpu tests/`, the path is not the architecture."""
    for i, arg in enumerate(args):
        if arg == "--mgpu" and not "".join(args[i + 1 : i + 2]).startswith("sm_"):
            args[i] = f"--mgpu={_INFER}"


def pytest_configure(config: pytest.Config) -> None:
    if (arch := config.getoption("mgpu")) is None:
        return
    severity = dict(setting.rpartition("=")[::2] for setting in config.getoption("mgpu_severity"))
    plugin = _Plugin(None if arch == _INFER else arch, severity)
    try:
        Options.check(plugin.arch, "raise", severity=severity)
    except ValueError as error:
        raise pytest.UsageError(f"--mgpu: {error}") from None
    config.pluginmanager.register(plugin, "mgpu-active")


class _Plugin:
    def __init__(self, arch: Any, severity: dict[str, Any]) -> None:
        self.arch = arch
        self._severity = severity
        self._pending: dict[str, Any] | None = None
        self._verdicts: collections.Counter[str] = collections.Counter()
        self._launches = 0
        # The tests that gave each finding, by where it is and what it is.
        self._findings: dict[str, list[str]] = collections.defaultdict(list)

    def _block(self) -> contextlib.AbstractContextManager[mgpu_interpret.Session]:
        return mgpu_interpret.interpret(self.arch, severity=self._severity)

    def _answering_as_a_gpu(self) -> Generator[None, Any, Any]:
        with self._block(), contextlib.ExitStack() as undo:
            from mgpu_interpret._pallas import device

            device.install_for_jax_tests(undo)
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        """Marks such as `skipif` ask about the GPU on import."""
        return (yield from self._answering_as_a_gpu())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, Any]:
        return (yield from self._answering_as_a_gpu())

    def _run_phase(self) -> Generator[None, Any, Any]:
        with self._block() as session:
            try:
                return (yield)
            finally:
                self._pending = {
                    "verdict": session.verdict,
                    "launches": session.launches,
                    "findings": [
                        f"{f.locations[0]}: {f.severity}: {f.kind} [{f.rule}]"
                        for f in session.findings
                    ],
                }

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        return (yield from self._run_phase())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        return (yield from self._run_phase())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, Any]:
        return (yield from self._run_phase())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        # pytest-xdist sends plain attributes of a report along with it.
        report.mgpu, self._pending = self._pending, None
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        record = getattr(report, "mgpu", None)
        if record and record["launches"]:
            self._launches += record["launches"]
            self._verdicts[record["verdict"]] += 1
            for finding in dict.fromkeys(record["findings"]):
                self._findings[finding].append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("mgpu")
        for finding, tests in sorted(self._findings.items()):
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.line(f"{finding} in {min(tests)}{others}")
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in sorted(self._verdicts.items()))
        terminalreporter.line(
            f"kernel launches: {self._launches}; verdicts of tests: {verdicts or 'none'}"
        )
