"""Orders that no schedule of mgpu runs keep a verdict at `passed`."""

import pytest
from tiles import Program

SIZES = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 512))
ALLOC = """%slot = mgpu.smem.alloc "slot" : !mgpu.smem<i32>
  mgpu.tmem.alloc %slot columns %c512 : !mgpu.smem<i32>
  %tmem = mgpu.load %slot : !mgpu.smem<i32> -> i32
"""
FREE = "mgpu.tmem.dealloc %tmem columns %c512\n"
TRIGGER, WAIT = "mgpu.grid.launch_dependents\n", "mgpu.grid.wait\n"


def judge(folder, body):
    program = Program(folder)
    program.body += [SIZES, body]
    done = program.run()
    assert done.report, done.stderr
    return done.report["verdict"]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (TRIGGER + ALLOC + FREE, ALLOC + WAIT + FREE, "passed"),
        (ALLOC + TRIGGER + FREE, ALLOC + WAIT + FREE, "verified"),
        (TRIGGER + ALLOC + FREE, WAIT + ALLOC + FREE, "verified"),
    ],
)
def test_a_dependent_may_hold_the_columns_that_its_predecessor_needs(
    tmp_path, first, second, verdict
):
    body = f"mgpu.launch {{\n{first}}}\nmgpu.launch dependent {{\n{second}}}"
    assert judge(tmp_path, body) == verdict


@pytest.mark.parametrize(("is_stale", "verdict"), [(True, "passed"), (False, "verified")])
def test_a_test_spares_only_the_wait_for_its_own_phase(tmp_path, is_stale, verdict):
    test = "%ok = mgpu.mbarrier.test %full\n"
    first_phase = "mgpu.mbarrier.wait %full phase %c0\nmgpu.mbarrier.arrive %empty\n"
    body = f"""mgpu.launch warpgroups(2) {{
      %full = mgpu.mbarrier.alloc "full" arrivals 1
      %empty = mgpu.mbarrier.alloc "empty" arrivals 1
      %id = mgpu.warpgroup_id
      %is_first = arith.cmpi eq, %id, %c0 : index
      scf.if %is_first {{
        mgpu.mbarrier.arrive %full
        mgpu.mbarrier.wait %empty
        mgpu.mbarrier.arrive %full
      }} else {{
        {test + first_phase if is_stale else first_phase + test}
        scf.if %ok {{
        }} else {{
          mgpu.mbarrier.wait %full
        }}
      }}
    }}"""
    assert judge(tmp_path, body) == verdict
