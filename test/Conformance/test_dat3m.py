"""The runner of Dat3M's litmus tests objects to each thing that it is there to find.

The tests here are our own. Where mgpu is right, they give the runner a false expectation or a
false run.
"""

import subprocess
import sys
from pathlib import Path

import pytest
from dat3m_suite import Expectation, Form, Run, check, judge
from litmus_format import parse
from litmus_interleavings import interleave


def write(condition, *threads, declarations=""):
    """A thread is its place, and then its instructions."""
    columns = [f"P{index}@{thread}".split("; ") for index, thread in enumerate(threads)]
    height = max(map(len, columns))
    rows = zip(*(column + [""] * (height - len(column)) for column in columns), strict=True)
    table = "".join(f"{' | '.join(row)} ;\n" for row in rows)
    return f'PTX own\n"a comment"\n{{ {declarations} }}\n{table}{condition}'


HERE, NEIGHBOUR, REMOTE = "cta 0,gpu 0", "cta 1,gpu 0", "cta 0,gpu 1"
SPIN = f"{NEIGHBOUR}; LC0:; ld.relaxed.gpu r0, go; beq r0, 0, LC0"
HANDED_OVER = write("exists 0 == 0", f"{HERE}; st.relaxed.gpu go, 1", SPIN)
MISSED = write("exists 0 == 0", f"{HERE}; st.relaxed.gpu go, 1; st.relaxed.gpu go, 0", SPIN)
OPEN = write(
    "exists (P1:r0 == 1)",
    f"{HERE}; st.relaxed.gpu x, 1",
    f"{NEIGHBOUR}; ld.relaxed.gpu r0, x",
)
RACY = write("exists (x == 7)", f"{HERE}; st.weak x, 7", f"{NEIGHBOUR}; st.weak x, 7")


def write_barrier(condition):
    return write(
        condition,
        f"{HERE}; ld r1, 3; add r1, r1, 4; st.weak x, r1; bar.cta.sync 5",
        f"{HERE}; bar.cta.sync 5; ld.weak r0, x",
    )


def run(text, **expected):
    return list(check(text, Expectation(**expected)))


def find_problems(text, **expected):
    return "".join(record["problem"] for record in run(text, **expected))


@pytest.mark.parametrize(
    ("place", "order", "scope", "label"),
    [
        (NEIGHBOUR, "release", "gpu", "verified"),
        (NEIGHBOUR, "release", "cta", "failed, and has a data race"),
        (NEIGHBOUR, "relaxed", "gpu", "failed, and has a data race"),
        (REMOTE, "release", "sys", "verified"),
        (REMOTE, "release", "gpu", "failed, and has a data race"),
    ],
)
def test_a_message_is_judged_by_its_order_and_scope(place, order, scope, label):
    text = write(
        r"exists (P1:r0 == 1 /\ P1:r1 != 9)",
        f"{HERE}; st.weak data, 9; st.{order}.{scope} flag, 1",
        f"{place}; ld.acquire.{scope} r0, flag; ld.weak r1, data",
    )
    records = run(text, holds=label != "verified")
    assert [(record["counts"], record["problem"]) for record in records] == [
        (["as written: failed, and has a data race"], ""),
        ([f"with loads that wait: {label}"], ""),
    ]


@pytest.mark.parametrize("place", [NEIGHBOUR, REMOTE])
def test_updates_compute_what_the_interleavings_do(place):
    text = write(
        r"forall (x == 8 /\ P1:r2 == 5 /\ P1:r3 == 6 /\ y == 2)",
        f"{HERE}; red.acq_rel.sys.add y, 3",
        f"{place}; atom.relaxed.sys.cas r1, x, 4, 0; atom.relaxed.sys.cas r2, x, 5, r0; "
        "atom.relaxed.sys.exch r3, x, 8; red.relaxed.sys.sub y, 1",
        declarations="x = 5; P1:r0 = 6",
    )
    assert {(record["counts"][0], record["problem"]) for record in run(text, holds=True)} == {
        ("as written: verified", ""),
        ("with fewer outputs: verified", ""),
    }


@pytest.mark.parametrize(
    ("condition", "holds", "objection"),
    [
        ("exists (P1:r0 == 7)", True, "the model forbids the outcome"),
        ("exists (P1:r0 == 0)", False, "the model allows the witness too"),
        ("~exists (P1:r0 == 7)", False, "the model forbids the outcome"),
        ("~exists (P1:r0 == 0)", True, "the model allows the witness too"),
        (r"forall (P1:r0 == 0 \/ ~(x = 7))", False, "the model forbids the outcome"),
        (r"forall (P1:r0 == 7 /\ x != 0)", True, "the model allows the witness too"),
    ],
)
def test_each_quantifier_has_its_sense(condition, holds, objection):
    assert find_problems(write_barrier(condition), holds=holds) == ""
    assert objection in find_problems(write_barrier(condition), holds=not holds)


@pytest.mark.parametrize("value", [0, 1])
def test_the_search_goes_past_a_race_to_a_forbidden_outcome(value):
    text = write(
        f"exists (P1:r0 == {value})",
        f"{HERE}; st.weak y, 1; st.relaxed.gpu x, 1",
        f"{NEIGHBOUR}; st.weak y, 2; ld.relaxed.gpu r0, x",
    )
    assert find_problems(text, holds=True) == ""
    assert "an outcome that the search reaches" in find_problems(text, holds=False)


def test_a_hang_that_the_model_allows_is_not_verified():
    assert find_problems(HANDED_OVER, terminates=True) == ""
    assert "the model allows a hang" in find_problems(HANDED_OVER, terminates=False)


@pytest.mark.parametrize(
    ("text", "false_run", "objection"),
    [
        (MISSED, Run("verified", [], {"go": 0}), "the model allows a hang"),
        (OPEN, Run("verified", [], {"x": 1, "P1_r0": 1}), "but an interleaving gives"),
        (OPEN, Run("passed", [], {"x": 0, "P1_r0": 1}), "no interleaving has the outcome"),
        (OPEN, Run("failed", ["a false alarm"]), "it ends and has no race"),
        (OPEN, Run("incomplete", []), "incomplete"),
        (RACY, Run("verified", [], {"x": 7}), "it has a data race"),
    ],
    ids=["hang", "second outcome", "wrong value", "false alarm", "not run", "race"],
)
def test_a_false_run_is_noticed_without_an_expectation(text, false_run, objection):
    test = parse(text)
    form = Form("", test, test.witness.list_names() if text is OPEN else [], Expectation())
    assert judge(form, form.run())[1] == []
    (problem,) = judge(form, false_run)[1]
    assert objection in problem


def test_a_livelock_is_a_hang_but_a_starved_thread_is_not():
    def take_back(value):
        return f"{HERE}; LC0:; atom.relaxed.gpu.exch r0, x, {value}; bne r0, {value}, LC0"

    assert interleave(parse(write("exists 0 == 0", take_back(1), take_back(2)))).can_hang
    assert not interleave(parse(HANDED_OVER)).can_hang


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("tld.weak r0, t", "the texture, surface or constant proxy"),
        ("ld.weak r0, x; bar.cta.sync 1, r0", "a barrier whose count of threads depends on a load"),
    ],
)
def test_what_cannot_be_expressed_is_counted_by_cause(code, cause):
    text = write("exists (P0:r0 == 0)", f"{HERE}; {code}", declarations="t @ texture aliases x")
    (record,) = run(text, holds=True)
    assert (record["is_expressed"], record["counts"]) == (False, [f"not expressed, for {cause}"])


def test_an_unknown_instruction_is_an_error():
    with pytest.raises(ValueError, match="cannot read the instruction 'prefetch x'"):
        run(write("exists 0 == 0", f"{HERE}; prefetch x"))


@pytest.mark.parametrize(
    ("old", "new", "match", "status", "line"),
    [
        ("0", "1", "first", 0, "methods that pass: 1 of 1"),
        ("1", "0", "first", 1, "the model forbids the outcome"),
        ("0", None, "first", 1, "the model forbids the outcome"),
        ("1", "1", ".", 1, "'as written: verified' counts 2, but is pinned at"),
    ],
)
def test_the_command_reads_a_checkout(tmp_path, old, new, match, status, line):
    tests, results = tmp_path / "litmus/PTX", tmp_path / "dartagnan/src/test/resources"
    tests.mkdir(parents=True)
    results.mkdir(parents=True)
    for name in ("first", "second"):
        (tests / f"{name}.litmus").write_text(write_barrier("exists (P1:r0 == 7)"))
    for version, result in (("6_0", old), ("7_5", new)):
        row = f"litmus/PTX/first.litmus,{result}\n" if result else ""
        (results / f"PTXv{version}-expected.csv").write_text(row)
        (results / f"PTXv{version}-Liveness-expected.csv").write_text("")
    command = [sys.executable, Path(__file__).with_name("run.py"), "--oldest-jax", tmp_path]
    command += ["--suite=dat3m", f"--dat3m-checkout={tmp_path}", f"--match={match}", "--jobs=1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert line in done.stdout
    assert done.returncode == status
