"""The runtime must agree with an exhaustive search on which small programs are faulty."""

import random
from pathlib import Path

import emit
import pytest
from compare import compare, draw, shrunk, tally
from families import FAMILIES
from judges import Oracle, disagreement, kernel_of, run, run_mlir, shrink
from program import parse_program

PROGRAMS_PER_FAMILY = 300
SEED = 0


@pytest.fixture
def oracle():
    with Oracle() as oracle:
        yield oracle


@pytest.mark.parametrize("family", FAMILIES)
def test_runtime_agrees_with_oracle(family):
    outcomes = compare(family, PROGRAMS_PER_FAMILY, SEED)
    wrong = [outcome for outcome in outcomes if outcome.disagreement]
    assert not wrong, (
        f"{len(wrong)} disagree, such as this {wrong[0].disagreement}:\n{shrunk(wrong[0])}"
    )
    counts = tally(outcomes)
    assert min(counts["clean"], counts["faulty"]) >= PROGRAMS_PER_FAMILY / 4
    # A runtime that never said `verified` would never say it wrongly.
    assert counts["verified"] > counts["clean"] * 3 / 4
    assert counts["set aside"] + counts["open"] < PROGRAMS_PER_FAMILY / 8


@pytest.mark.parametrize("family", FAMILIES)
def test_unedited_pipelines_are_clean(oracle, family):
    rng = random.Random(SEED)
    for _ in range(100):
        program = FAMILIES[family](rng)
        assert oracle.ask(program).kind == "clean", str(program)


@pytest.mark.parametrize("family", FAMILIES)
def test_standalone_form_gets_the_same_findings(oracle, family):
    for program in draw(oracle, family, 3, SEED):
        # The assumptions may differ, since a table lies in the host's memory.
        alone, shared = run_mlir(emit.standalone(program)), run(program)
        assert (alone.verdict, alone.rules) == (shared.verdict, shared.rules), str(program)


def read_cases():
    lines = Path(__file__).with_name("cases.txt").read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            yield pytest.param(*line.split(": "), id=f"line{number}")


@pytest.mark.parametrize(("kind", "text"), list(read_cases()))
def test_known_case(oracle, kind, text):
    program = parse_program(text)
    answer = oracle.ask(program)
    assert " ".join([answer.kind, *answer.needs]) == kind
    assert disagreement(program, answer, run_mlir(emit.standalone(program))) is None


RULES_BY_FAMILY = {
    "named": "HB1 NB1 NB3 GL7",
    "mbarrier": "MB2 MB5 MB7 MB8 MB12 MB13",
    "tma_load": "PX2 PX3 PX5 TMA8",
    "tma_store": "TMA9 TMA10 TMA11 TMA14 CL4",
    "wgmma": "WG2 WG3 WG4",
    "tcgen05": "TC4 TC6 TC7",
    "cluster": "CL1 CL2",
    "semaphore": "GL3 GL4",
    "atomic": "GL1 HB2",
    "word_poll": "GL1 GL7",
    "fenced_barrier": "MB8",
    "dependent": "HB5",
    "mixed_size": "HB2",
    "lanes": "HB1 LN1 PX2 TMA9",
}


@pytest.mark.parametrize("family", RULES_BY_FAMILY)
def test_comparison_notices_a_rule_that_is_switched_off(oracle, family):
    """Uses the programs of the comparison above, so that one would fail."""
    answers = draw(oracle, family, PROGRAMS_PER_FAMILY, SEED)
    unnoticed = set(RULES_BY_FAMILY[family].split())
    for program in sorted(answers, key=kernel_of):
        if unnoticed and answers[program].kind != "clean":
            for rule in unnoticed.intersection(run(program).rules):
                if disagreement(program, answers[program], run(program, {rule: "ignore"})):
                    unnoticed.remove(rule)
    assert not unnoticed


ASSUMPTIONS_BY_FAMILY = {
    "mbarrier": "unwatched-barrier",
    "tcgen05": "tcgen05-fences tmem-load-used",
    "fenced_barrier": "cluster-scope mbarrier-init-fence",
    "lanes": "same-value-stores warp-waits-together warp-op-orders",
}


@pytest.mark.parametrize("family", ASSUMPTIONS_BY_FAMILY)
def test_program_that_needs_an_assumption_fails_without_it(oracle, family):
    answers = draw(oracle, family, PROGRAMS_PER_FAMILY, SEED)
    for assumption in ASSUMPTIONS_BY_FAMILY[family].split():
        programs = [program for program in answers if assumption in answers[program].needs]
        assert programs, assumption
        for program in programs:
            assert run(program, {assumption: "error"}).verdict == "failed", str(program)


def test_shrinking_leaves_only_the_cause(oracle):
    program = parse_program(
        "1x2 | init 0 1; store 1; sync 0 2; store.wide 0; tma_store 0 0; bulk_commit; bulk_wait 0"
        " | load.gmem 2; sync 0 2; arrive 0 1"
    )
    small = shrink(oracle, program, severity={"PX2": "ignore"})
    assert str(small) == "1x2 | store 0; tma_store 0 0; bulk_commit; bulk_wait 0 | "


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1x2 | load 0",
        "1x1 | load 4",
        "1x1 | jump 0",
        "1x1 | load.peer 0",
        "5x1 |||||",
        "1x1 lanes |",
        "1x1 dependent 0 |",
    ],
)
def test_oracle_refuses_a_malformed_program(oracle, text):
    assert oracle.ask(text).kind == "malformed"


def test_oracle_gives_up_on_too_many_states(oracle):
    assert oracle.ask("4x1" + f" | {'load 0; bulk_wait 0; ' * 12}" * 4).kind == "too-large"
