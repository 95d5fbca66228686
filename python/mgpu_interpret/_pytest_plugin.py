"""`pytest --mgpu` runs the tests in an `interpret` block, each with a session of its own."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Generator
from typing import Any

import pytest

from mgpu_interpret._colour import escape
from mgpu_interpret._files import discard_reports
from mgpu_interpret._options import Options
from mgpu_interpret._report import Assumption, Report, count_of, list_assumptions
from mgpu_interpret._session import Session
from mgpu_interpret._versions import check_jax

_INFER = "auto"
_OPTIONS = (
    "level",
    "severity",
    "suppressions",
    "strict",
    "report",
    "numerics",
    "sync_only",
    "stop_at_nan",
)
# Under these, pytest runs no test.
_LISTING_OPTIONS = (
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mgpu", "running GPU kernels on the CPU")
    group.addoption(
        "--mgpu",
        nargs="?",
        const=_INFER,
        metavar="ARCH",
        help="run Pallas Mosaic GPU kernels on the CPU, and fail a test on an error finding; "
        "--mgpu=sm_100a picks the GPU, and --mgpu=tpu runs Pallas TPU kernels",
    )
    group.addoption(
        "--mgpu-level",
        metavar="LEVEL",
        help="run every kernel at the grain of a 'warpgroup', or 'lowered' by JAX and lane by lane",
    )
    group.addoption(
        "--mgpu-severity",
        action="append",
        default=[],
        metavar="NAME=LEVEL",
        help="make a kind, a rule or an assumption an error, a warning or ignored: MB5=ignore",
    )
    group.addoption(
        "--mgpu-suppressions",
        action="append",
        default=[],
        metavar="FILE",
        help="a file with a setting of --mgpu-severity on each line",
    )
    group.addoption(
        "--mgpu-strict",
        action="store_true",
        help="make each assumption an error",
    )
    group.addoption(
        "--mgpu-report",
        action="append",
        default=[],
        metavar="FILE",
        help="write the findings of all tests as .json, .sarif or .html",
    )
    group.addoption(
        "--mgpu-numerics",
        metavar="fast|exact",
        help="with exact, give the bits of the GPU's tensor cores",
    )
    group.addoption(
        "--mgpu-sync-only",
        action="store_true",
        help="skip the values that no address, predicate or loop bound depends on",
    )
    group.addoption(
        "--mgpu-stop-at-nan",
        action="store_true",
        help="fail a test at the first operation that makes a NaN or an infinity",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """In `pytest --mgpu tests/`, the path is not the architecture."""
    # A bad flag or conftest file ends pytest before it is configured.
    discard_reports(early_config.known_args_namespace.mgpu_report)
    for i, (arg, following) in enumerate(itertools.pairwise(args)):
        if arg == "--mgpu" and not re.fullmatch(r"sm_\d+[a-z]?|-.*", following):
            args[i] = f"--mgpu={_INFER}"
            # pytest has parsed the arguments once already, to find the conftest files.
            early_config.known_args_namespace.file_or_dir.append(following)


def _parse_severities(flags: list[str]) -> dict[str, Any]:
    severity: dict[str, str] = {}
    for setting in itertools.chain.from_iterable(flag.split(",") for flag in flags):
        name, _, level = setting.rpartition("=")
        if not name:
            raise pytest.UsageError(f"--mgpu-severity takes NAME=LEVEL, found {setting!r}")
        # A later setting wins, so it must also come last.
        severity.pop(name, None)
        severity[name] = level
    return severity


def pytest_configure(config: pytest.Config) -> None:
    given = {name: value for name in _OPTIONS if (value := config.getoption(f"mgpu_{name}"))}
    if "severity" in given:
        given["severity"] = _parse_severities(given["severity"])
    if (arch := config.getoption("mgpu")) is None:
        if given:
            raise pytest.UsageError(f"--mgpu-{min(given).replace('_', '-')} needs --mgpu")
        return
    try:
        level = given.pop("level", None)
        options = Options.check(None if arch == _INFER else arch, "raise", level, **given)
        check_jax()
    except (ValueError, ImportError) as error:
        raise pytest.UsageError(f"--mgpu: {error}") from None
    config.pluginmanager.register(_Plugin(options), "mgpu-active")


class _Plugin:
    """All tests share one block, so that a fixture of any scope can open its own inside it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._block: Any = None
        # What the phase that has just ended found, and the errors that it raised or caught.
        self._pending: dict[str, Any] | None = None
        self._errors = ""
        self._verdicts: collections.Counter[str] = collections.Counter()
        self._launches = 0
        self._launches_elsewhere = 0
        # Has the launches of all tests, if a report is wanted.
        self._whole = Session()
        # The tests that gave each finding, by where it is and what it is.
        self._findings: dict[str, list[str]] = collections.defaultdict(list)
        self._assumptions: set[Assumption] = set()
        self._unchecked: set[str] = set()
        self._objection = ""
        self._has_overruled = False

    def _answering_as_a_gpu(self) -> Generator[None, Any, Any]:
        from mgpu_interpret._pallas import block

        with block.opened(self._options) as self._block:
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        """Marks such as `skipif` ask about the GPU on import."""
        return (yield from self._answering_as_a_gpu())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, Any]:
        return (yield from self._answering_as_a_gpu())

    def _describe(self, session: Session) -> dict[str, Any]:
        """pytest-xdist sends only plain data along with a test's report."""
        record = {
            "verdict": session.verdict,
            "launches": session.launches,
            "findings": [
                f"{f.locations[0]}: {f.severity}: {f.kind} [{f.rule}]" for f in session.findings
            ]
            + [f"{at}: not verified: {at.message}" for at in session.unverified],
            "assumptions": list(map(dataclasses.astuple, session.assumptions)),
            "unchecked": [f"{at}: {at.message}" for at in session.unchecked],
        }
        if self._options.files.formats and session.verdict:
            report = session._summarise()
            # A page shows timelines only round findings.
            timeline = report.timeline if report.findings else ""
            record["report"] = [report.to_json(), timeline]
        return record

    def _run_phase(self) -> Generator[None, Any, Any]:
        from mgpu_interpret._pallas import block, state

        # The launches in blocks of the test's own.
        others: list[tuple[state.Target, state.Block, Report]] = []

        def note(target: state.Target, own: state.Block, report: Report) -> None:
            if own is not self._block:
                others.append((target, own, report))

        state.listeners.append(note)
        try:
            with block.new_session(self._block) as session:
                return (yield)
        finally:
            state.listeners.remove(note)
            self._pending = self._describe(session) | {"elsewhere": len(others)}
            caught = self._block.rejected + [
                report
                for target, own, report in others
                if target.options.on_error == "raise" and report in own.rejected
            ]
            self._errors = block.describe_caught(caught) if caught else ""

    def _annotate(self, report: Any) -> Any:
        """Fails what has passed, or skipped, after it caught the error of a launch."""
        if self._errors and not report.failed and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", self._errors
        report.mgpu, self._pending, self._errors = self._pending, None, ""
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        """A module may try a kernel on import, to see whether it works."""
        return self._annotate((yield from self._run_phase()))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        return (yield from self._run_phase())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        return (yield from self._run_phase())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, Any]:
        return (yield from self._run_phase())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        return self._annotate((yield))

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if (record := getattr(report, "mgpu", None)) is None:
            return
        self._launches += record["launches"]
        self._launches_elsewhere += record["elsewhere"]
        if record["verdict"]:
            self._verdicts[record["verdict"]] += 1
        for finding in dict.fromkeys(record["findings"]):
            self._findings[finding].append(report.nodeid)
        self._assumptions |= {Assumption(*fields) for fields in record["assumptions"]}
        self._unchecked.update(record["unchecked"])
        if "report" in record:
            own = Report.parse(*record["report"])
            label = f"{report.nodeid}: "
            self._whole._record(own, show=(), label=label, launches=record["launches"])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_keyboard_interrupt(self) -> None:
        self._whole._record_interruption()

    def _find_objection(self) -> str:
        """Returns why a run in which no test has failed is still no success."""
        if not self._launches + self._launches_elsewhere:
            return "no kernel was checked"
        if self._unchecked:
            return f"{count_of(len(self._unchecked), 'kernel')} went unchecked"
        return ""

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        # A worker of pytest-xdist has seen only some of the tests.
        if hasattr(config, "workerinput"):
            return
        if not any(config.getoption(name, False) for name in _LISTING_OPTIONS):
            self._objection = self._find_objection()
        if self._objection and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            self._has_overruled = True
        self._options.files.write(self._whole._summarise())

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("mgpu")
        for finding, tests in sorted(self._findings.items()):
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.line(escape(f"{finding} in {min(tests)}{others}"))
        for line in sorted(self._unchecked):
            terminalreporter.line(escape(line))
        if self._assumptions:
            terminalreporter.line(list_assumptions(sorted(self._assumptions, key=lambda a: a.id)))
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in sorted(self._verdicts.items()))
        totals = f"kernel launches: {self._launches}; verdicts of tests: {verdicts or 'none'}"
        if self._launches_elsewhere:
            totals += f"; launches in the tests' own blocks: {self._launches_elsewhere}"
        terminalreporter.line(totals)
        if self._objection:
            terminalreporter.line(f"error: {self._objection}", red=True, bold=True)
        if self._has_overruled:
            # The last line would otherwise count only passes and skips, in green.
            failure = pytest.CollectReport("mgpu", "failed", self._objection, [])
            terminalreporter.stats.setdefault("error", []).append(failure)
