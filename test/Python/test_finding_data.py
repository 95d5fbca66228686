"""A finding is data, and that data alone decides which findings are one."""

import dataclasses
import json

import pytest
from kernels import ROOT
from mgpu_interpret import Agent, Location, Subject, run
from mgpu_interpret._report import Merger, Report
from schemas import load_report

RACE = (ROOT / "test/Tool/race-report.mlir").read_text()
STORE = "mgpu.store %ones to %s : tensor<4x8xf32> to !mgpu.smem<4x8xf32>"
CALLED = 'loc(callsite("helper.py":3:1 at callsite("body.py":20:5 at "main.py":7:2)))'
# As mgpu wrote it before findings had subjects, and sessions a count of launches.
STORED = ROOT / "test/Python/Inputs/report-version-1.json"


def find(text, **options):
    return run(text, on_error="warn", **options).findings


def merge(*findings):
    merger = Merger()
    for finding in findings:
        merger.add(Report("failed", "", (finding,), ran_to_end=True))
    return merger.whole.findings


def test_a_race_has_its_subject_and_both_accesses(tmp_path):
    [race] = find(RACE.replace(STORE, f"{STORE} {CALLED}"), report=tmp_path / "r.json")
    assert race.subjects == (Subject("buffer", "stage"),)
    read, write = race.accesses
    assert (read.action, write.action) == ("plain read", "plain write")
    name = "block (0, 0, 0) warpgroup 1 warps 0-3"
    assert read.agent == Agent(name, None, (0, 0, 0), 1, None, None)
    assert write.agent.warpgroup == 0
    assert (read.subject, read.box) == (write.subject, write.box) == ("stage", ((1, 3), (1, 5)))
    for at in (write.location, race.locations[1]):
        assert [*map(str, (at, *at.callers))] == ["helper.py:3:1", "body.py:20:5", "main.py:7:2"]
    assert (read.location.line, read.location.callers) == (16, ())
    assert Report.parse(json.dumps(load_report(tmp_path / "r.json"))).findings == (race,)


def test_a_barrier_is_a_subject():
    [finding] = find("""func.func @main() { mgpu.launch {
        %full = mgpu.mbarrier.alloc "full" arrivals 1
        mgpu.mbarrier.arrive %full
      }
      return }""")
    assert finding.subjects == (Subject("barrier", "full"),)
    assert [(each.action, each.subject) for each in finding.accesses] == [("arrival", "full")]


@pytest.mark.parametrize("name", ["it's", "mgpu.bulk.wait", "block (1, 0, 0)", "$0;#1,"])
def test_a_name_is_never_reworded(name):
    named = RACE.replace('"stage"', json.dumps(name))
    [race] = find(f'module attributes {{mgpu.front_end = "pallas_tpu"}} {{ {named}\n}}')
    assert race.message.startswith(f"read of '{name}'[1:3, 1:5] by core 0 races")
    assert race.subjects == (Subject("buffer", name),)


def test_words_do_not_decide_what_is_merged():
    [race] = find(RACE)
    own, other = race.locations
    reworded = dataclasses.replace(race, message="in other words", locations=(other, own))
    assert merge(race, reworded) == (dataclasses.replace(race, count=2),)
    called = dataclasses.replace(own, callers=(Location("main.py", 1, 1, ""),))
    for change in (
        {"subjects": (Subject("buffer", "other"),)},
        {"locations": (called, other)},
        {"severity": "warning"},
        {"check": "Other"},
    ):
        assert len(merge(race, dataclasses.replace(race, **change))) == 2


def test_the_ops_of_one_line_merge_only_if_their_text_is_the_same():
    ops = "\n".join(f'mgpu.unsupported "{text}" resume loc("k.py":1:1)' for text in "121")
    findings = find(f"""module attributes {{mgpu.front_end = "pallas"}} {{
        func.func @main() {{ {ops}\nreturn }} }}""")
    assert [(each.message, each.count) for each in findings] == [("1", 2), ("2", 1)]


def test_a_stored_report_opens_whole():
    stored = json.loads(STORED.read_text())
    assert json.loads(Report.parse(STORED.read_text()).to_json()) == stored
    merger = Merger()
    merger.add(Report.parse(STORED.read_text()))
    assert json.loads(merger.whole.to_json())["findings"] == stored["findings"]


@pytest.mark.parametrize(
    "attribute",
    ["mgpu.parts = 1", 'mgpu.parts = [{of = "a"}]', 'mgpu.aliases = [{name = "a", rank = -1}]'],
)
def test_a_malformed_vocabulary_is_refused(attribute):
    with pytest.raises(ValueError, match=f"'{attribute.split()[0]}' must be an array of dict"):
        run(f"module attributes {{{attribute}}} {{ {RACE}\n}}")


def test_stored_findings_that_name_no_check_merge_only_if_their_text_is_the_same():
    stored = Report.parse(STORED.read_text()).findings[0]
    other = dataclasses.replace(stored, message="about another buffer")
    assert [each.count for each in merge(stored, other, stored)] == [2 * stored.count, other.count]
