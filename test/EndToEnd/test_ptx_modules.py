"""Whole files of PTX: their variables, calls and branches, and what is said of a bad one."""

import random
import re

import mgpu_interpret as mgpu
import numpy as np
import pytest

HEADER = ".version 8.8\n.target sm_90a\n.address_size 64\n"
REGISTERS = ".reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<32>; .reg .b64 %rd<16>;\n"


def module(body, before="", parameters=""):
    """Each thread has its index in %r0 and its word of `out` at %rd0, and stores %r1 there."""
    return f"""{HEADER}{before}
.visible .entry k(.param .u64 out{parameters}) {{
{REGISTERS}ld.param.u64 %rd0, [out]; mov.u32 %r0, %tid.x; mad.wide.u32 %rd0, %r0, 4, %rd0;
{body}
st.global.b32 [%rd0], %r1;
ret;
}}
"""


def compute(text, *arguments, threads=32, **options):
    out = np.zeros(threads, np.uint32)
    result = mgpu.run(text, out, *arguments, block=threads, **options)
    assert (result.verdict, result.findings) == ("verified", [])
    return out.tolist()


def fail(text, *arguments, threads=32, **options):
    with pytest.raises(mgpu.KernelError) as caught:
        mgpu.run(text, np.zeros(threads, np.uint32), *arguments, block=threads, **options)
    return caught.value.findings[0]


def test_variables_have_their_initial_values():
    text = module(
        """and.b32 %r2, %r0, 7; mov.u64 %rd1, rows; mad.wide.u32 %rd1, %r2, 2, %rd1;
        ld.const.s16 %r1, [%rd1]; ld.global.u32 %r3, [zero]; ld.global.b32 %r4, halves[1];
        add.u32 %r1, %r1, %r3; add.u32 %r1, %r1, %r4;""",
        """.const .s16 rows[2][4] = {{1, -2}, {3, 1 << 4, 5}};
        .global .u32 zero; .global .f32 halves[] = {0.5, 0f00000100};""",
    )
    assert compute(text, threads=8) == [256 + value for value in (1, -2, 0, 0, 3, 16, 5, 0)]


@pytest.mark.parametrize(
    "pointer",
    [
        ".u64 pointer = generic(table)+4",
        f".u8 pointer[8] = {{{', '.join(f'{0xFF << 8 * i:#x}(table+4)' for i in range(8))}}}",
    ],
)
def test_a_variable_may_start_with_an_address(pointer):
    text = module(
        "ld.global.u64 %rd1, [pointer]; ld.u32 %r1, [%rd1];",
        f".global .u32 table[2] = {{7, 9}}; .global .align 8 {pointer};",
    )
    assert compute(text, threads=1) == [9]


REVERSE = """mov.u32 %r2, {name}; mad.lo.u32 %r3, %r0, 4, %r2; st.shared.u32 [%r3], %r0; {barrier}
sub.u32 %r4, {last}, %r0; mad.lo.u32 %r4, %r4, 4, %r2; ld.shared.u32 %r1, [%r4];"""
TILES = ".shared .align 4 .b8 own[256]; .extern .shared .align 16 .b8 dynamic[];"


@pytest.mark.parametrize("name", ["own", "dynamic"])
def test_shared_variables_are_checked_by_name(name):
    def reverse(barrier="bar.sync 0;", last=63):
        return module(REVERSE.format(name=name, barrier=barrier, last=last), TILES)

    assert compute(reverse(), threads=64, smem=256) == list(range(63, -1, -1))
    race = fail(reverse(barrier=""), threads=64, smem=256)
    assert race.rule == "HB1"
    assert {"own": "'own'", "dynamic": "'smem'"}[name] in race.message
    assert fail(reverse(last=64), threads=64, smem=256).rule == "MEM1"


@pytest.mark.parametrize(
    "body",
    [
        "mov.u64 %rd1, depot; st.local.u32 [%rd1+4], %r0; ld.local.u32 %r1, [depot+4];",
        "mov.u32 %r2, depot; st.local.u32 [%r2+4], %r0; ld.u32 %r1, [depot+4];",
        """mov.u32 %r2, depot; cvt.u64.u32 %rd1, %r2; cvta.local.u64 %rd1, %rd1;
        st.u32 [%rd1], %r0; ld.local.u32 %r1, [%r2];""",
        """stacksave.u64 %rd2; alloca.u64 %rd1, 8, 8; st.local.u32 [%rd1], %r0;
        ld.local.u32 %r1, [%rd1]; stackrestore.u64 %rd2;""",
    ],
)
def test_each_thread_has_its_own_local_memory(body):
    assert compute(module(".local .align 8 .b8 depot[8];" + body)) == list(range(32))


@pytest.mark.parametrize(
    "body",
    [
        "ld.param.s16 %r1, [record+6];",
        "mov.u64 %rd1, record; ld.param.s16 %r1, [%rd1+6];",
        "mov.u32 %r2, record; ld.param.s16 %r1, [%r2+6];",
        "mov.b32 %r2, record; cvt.u64.u32 %rd1, %r2; cvta.param.u64 %rd1, %rd1;"
        "ld.s16 %r1, [%rd1+6];",
    ],
)
def test_a_struct_is_read_by_name_or_by_address(body):
    text = module(body, parameters=", .param .align 4 .b8 record[8]")
    record = mgpu.Struct(np.float32(1), np.int8(2), np.int16(-3))
    assert compute(text, record, threads=1) == [2**32 - 3]


def test_a_call_passes_and_returns_the_fields_of_structs():
    swap = f""".func (.param .align 4 .b8 back[12]) swap(.param .align 4 .b8 given[12]) {{
    {REGISTERS} ld.param.s8 %r1, [given+1]; ld.param.v2.u16 {{%h0, %h1}}, [given+4];
    ld.param.u32 %r2, [given+8]; st.param.b32 [back], %r2; st.param.v2.u16 [back+4], {{%h1, %h0}};
    st.param.b32 [back+8], %r1; ret; }}"""
    body = """{ .param .align 4 .b8 a[12]; .param .align 4 .b8 b[12];
    st.param.b8 [a+1], 0xFE; st.param.b32 [a+4], 0x10002; st.param.b32 [a+8], %r0;
    call.uni (b), swap, (a); ld.param.v2.b32 {%r1, %r2}, [b]; ld.param.b32 %r3, [b+8]; }
    add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r3;"""
    assert compute(module(body, swap)) == [thread + 0x20001 - 2 for thread in range(32)]


FIBONACCI = f""".shared .u32 first; .func (.reg .b32 y) fib(.reg .b32 n) {{ {REGISTERS}
.local .u32 kept; setp.lt.u32 %p0, n, 2; @!%p0 bra deeper; ld.shared.u32 %r1, [first];
mul.lo.u32 y, n, %r1; ret;
deeper: sub.u32 %r1, n, 1; call (%r2), fib, (%r1); st.local.u32 [kept], %r2;
sub.u32 %r1, n, 2; call (%r3), fib, (%r1); ld.local.u32 %r2, [kept]; add.u32 y, %r2, %r3; }}"""


def test_lanes_recurse_to_different_depths():
    def call(barrier):
        return module(
            f"""setp.eq.u32 %p0, %r0, 0; @%p0 st.shared.u32 [first], 3; {barrier}
            call (%r1), fib, (%r0);""",
            FIBONACCI,
        )

    expected = [3 * each for each in (0, 1, 1, 2, 3, 5, 8, 13, 21, 34)]
    assert compute(call("bar.sync 0;"), threads=10) == expected
    assert fail(call(""), threads=10).rule == "HB1"


@pytest.mark.parametrize("step", ["cvta.local.u64 p, p;", "cvta.local.u64 p, p; add.u64 p, p, 4;"])
def test_local_memory_ends_with_its_call(step):
    callee = f""".func (.reg .b64 p) f() {{ .local .u32 a[2]; mov.u64 p, a; {step}
    st.u32 [p], 7; ret; }}"""
    assert fail(module("call (%rd1), f; ld.u32 %r1, [%rd1];", callee)).rule == "MEM1"


def test_endless_recursion_is_stopped():
    text = module("call again; mov.u32 %r1, 0;", ".func again() { call again; ret; }")
    assert fail(text).kind == "resource-limit"


def test_a_call_goes_through_a_table():
    before = """.func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; }
    .func (.reg .b32 y) square(.reg .b32 x) { mul.lo.u32 y, x, x; }
    .func (.reg .b32 y) other(.reg .b32 x); .alias other, square;
    .global .u64 table[3] = {twice, other, 0};"""
    body = """rem.u32 %r2, %r0, {count}; mov.u64 %rd1, table; mad.wide.u32 %rd1, %r2, 8, %rd1;
    ld.global.u64 %rd1, [%rd1]; shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);
    call (%r1), %rd1, (%r0), shape;"""
    expected = [x * x if x % 2 else 2 * x for x in range(32)]
    assert compute(module(body.format(count=2), before)) == expected
    assert "not that of a function" in fail(module(body.format(count=3), before)).message


def test_an_index_outside_its_list_of_targets_is_an_error():
    text = module("""list: .branchtargets a, b; brx.idx %r0, list;
    a: mov.u32 %r1, 5; bra done; b: mov.u32 %r1, 6; done:""")
    assert compute(text, threads=2) == [5, 6]
    assert "brx.idx" in fail(text, threads=3).message


@pytest.mark.parametrize(
    ("code", "compute_wide"),
    [
        ("add.cc.u32 %r2, %r2, %r4; addc.u32 %r1, %r3, %r5;", lambda a, b: a + b),
        ("sub.cc.u32 %r2, %r2, %r4; subc.u32 %r1, %r3, %r5;", lambda a, b: a - b),
        (
            "mad.lo.cc.u32 %r6, %r2, %r3, %r4; madc.hi.u32 %r1, %r2, %r3, %r5;",
            lambda a, b: (a % 2**32) * (a >> 32) + b,
        ),
    ],
)
def test_a_carry_joins_two_words(code, compute_wide):
    pairs = np.random.default_rng(0).integers(0, 2**64, (32, 2), np.uint64)
    text = module(
        """ld.param.u64 %rd1, [pairs]; mad.wide.u32 %rd1, %r0, 16, %rd1;
        ld.global.v4.u32 {%r2, %r3, %r4, %r5}, [%rd1];"""
        + code,
        parameters=", .param .u64 pairs",
    )
    assert compute(text, pairs) == [compute_wide(*pair) % 2**64 >> 32 for pair in pairs.tolist()]


def draw_blocks(rng):
    """Each block mixes two registers into a third, uses some fuel, and goes to any successor."""
    count = rng.randint(2, 40)
    return [
        (
            [rng.randint(1, 5) for _ in range(3)],
            rng.randrange(1, 1 << 20, 2),
            [
                rng.randrange(count + 1) if rng.random() < 0.3 else rng.randint(i + 1, count)
                for _ in range(rng.choice([1, 2, 2, 2, 4]))
            ],
        )
        for i in range(count)
    ]


def follow_blocks(blocks, thread):
    values, fuel, at = [thread] * 6, 60, 0
    while at < len(blocks):
        (to, first, other), factor, successors = blocks[at]
        values[to] = (values[first] * factor + values[other] + at) % 2**32
        goes_back = min(successors) <= at
        fuel -= goes_back
        at = successors[(values[to] >> 5) % len(successors)] if fuel > 0 else len(blocks)
    return sum(values[1:]) % 2**32


def write_blocks(blocks, rng):
    texts = []
    for at, ((to, first, other), factor, successors) in enumerate(blocks):
        text = f"B{at}: mad.lo.u32 %r{to}, %r{first}, {factor}, %r{other};"
        text += f" add.u32 %r{to}, %r{to}, {at};"
        if min(successors) <= at:
            text += f"sub.u32 %r6, %r6, 1; setp.eq.u32 %p0, %r6, 0; @%p0 bra B{len(blocks)};"
        text += f"shr.u32 %r7, %r{to}, 5; and.b32 %r7, %r7, {len(successors) - 1};"
        labels = [f"B{each}" for each in successors]
        if len(labels) == 4:
            text += f"T{at}: .branchtargets {', '.join(labels)}; brx.idx %r7, T{at};"
        else:
            text += f"setp.ne.u32 %p1, %r7, 0; @%p1 bra {labels[-1]}; bra {labels[0]};"
        texts.append(text)
    rng.shuffle(texts)
    start = "".join(f"mov.u32 %r{i}, %r0;" for i in range(1, 6)) + "mov.u32 %r6, 60; bra B0;"
    end = f"B{len(blocks)}:" + "".join(f"add.u32 %r1, %r1, %r{i};" for i in range(2, 6))
    return "\n".join([start, *texts, end])


@pytest.mark.parametrize("seed", range(40))
def test_branches_may_form_any_graph(seed):
    rng = random.Random(seed)
    blocks = draw_blocks(rng)
    expected = [follow_blocks(blocks, thread) for thread in range(32)]
    assert compute(module(write_blocks(blocks, rng))) == expected


def test_hundreds_of_early_exits():
    exits = "".join(
        f"setp.eq.u32 %p0, %r0, {i}; @%p0 bra done; add.u32 %r1, %r1, 3;\n" for i in range(300)
    )
    text = module(f"mov.u32 %r1, 0; {exits} done:")
    assert compute(text, threads=320) == [3 * min(thread, 300) for thread in range(320)]


def test_a_spin_that_nothing_ends_is_a_deadlock():
    text = module(
        "spin: ld.volatile.global.u32 %r1, [flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra spin;",
        ".global .u32 flag;",
    )
    assert fail(text).kind == "deadlock"


RACE = "mov.u32 %r1, 0;\n{}\nst.global.u32 [word], %r0;\n"


def test_a_finding_has_the_line_of_the_ptx(tmp_path):
    text = module(RACE.format(""), ".global .u32 word;")
    (tmp_path / "k.ptx").write_text(text)
    place = fail(tmp_path / "k.ptx", threads=256).locations[0]
    assert place.file == str(tmp_path / "k.ptx")
    assert text.splitlines()[place.line - 1].startswith("st.global.u32 [word]")


def test_a_finding_has_the_lines_that_loc_gives():
    places = """.loc 1 30 2
    .loc 2 20 4, function_name $L__a, inlined_at 1 30 2
    .loc 2 10 6, function_name $L__b+3, inlined_at 2 20 4"""
    text = module(RACE.format(places), ".global .u32 word;") + (
        '.file 1 "main.py"\n.file 2 "caf\\303\\251.py", 1, 2\n'
        ".section .debug_str {\n$L__a:\n.b8 97, 0\n.b32 .debug_abbrev+4\n}\n"
    )
    place = fail(text, threads=256).locations[0]
    assert (place.file, place.line, place.column) == ("café.py", 10, 6)
    assert [(each.file, each.line) for each in place.callers] == [("café.py", 20), ("main.py", 30)]


SMALL = module("mov.u32 %r1, %r0; // ü")


@pytest.mark.parametrize(
    "saved",
    [
        SMALL.replace("\n", "\r\n").encode(),
        SMALL.encode("utf-8-sig"),
        SMALL.encode("utf-16"),
        SMALL.encode() + b"\0",
    ],
)
def test_a_file_is_read_as_it_was_saved(saved):
    assert compute(saved) == list(range(32))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (".address_size 64", ".address_size 32", r":3:15: .*`\.address_size 64`"),
        ("mov.u32 %r1, %r0", "mov.u32 %r1, %r99", r":8:14: .*`%r99` is not declared"),
        ("mov.u32 %r1, %r0", "bra nowhere", r":8:5: .*the label `nowhere` is not declared"),
        ("mov.u32 %r1, %r0;", "mov.u32 %r1 %r0;", r":8:13: .*expected `;` before `%r0`"),
        ("mov.u32 %r1, %r0;", "{" * 100, r":8:\d+: .*nested more than 64 deep"),
        ("\n.visible", ".global .u8 x[1] = {1, 2};\n.visible", r":4:24: .*too many initial values"),
        ("\n.visible", ".global .u8 x[1<<30][1<<30];\n.visible", r":4:\d+: .*more than 64 GiB"),
        ("\n.visible", ".const .u8 x[65536], y;\n.visible", r":4:\d+: .*more than 64 KiB"),
    ],
)
def test_malformed_ptx_is_refused_with_its_place(old, new, complaint):
    with pytest.raises(ValueError, match=complaint):
        compute(SMALL.replace(old, new))


def test_a_file_that_is_cut_anywhere_in_a_function_is_refused():
    for end in range(SMALL.index(".entry"), SMALL.rindex("}"), 3):
        with pytest.raises(ValueError, match=r":\d+:\d+: error: malformed PTX"):
            compute(SMALL[:end])


@pytest.mark.parametrize(
    "instruction",
    [
        "frobnicate.b32 %r2, %r0;",
        "add.fancy.u32 %r2, %r0, 1;",
        "bra.far next; next:",
        "ld.param.fancy.u64 %rd1, [out];",
        "ld.param.u64 %rd1, [out+4];",
        "bra next; frobnicate.b32 %r2, %r0; next:",
        "tex.1d.v4.s32.s32 {%r2, %r3, %r4, %r5}, [image, {%r0}];",
    ],
)
def test_what_is_not_known_is_never_ignored(instruction):
    finding = fail(module(f"mov.u32 %r1, 0; {instruction}", ".global .texref image;"))
    assert finding.kind == "unsupported"
    assert re.search(r"frobnicate|fancy|far|outside its parameter|texture", finding.message)


def test_a_loop_may_carry_unwritten_padding():
    text = module(""".local .u32 count; .local .u32 padding; st.local.u32 [count], 0;
    mov.u32 %r3, 0;
    again: st.local.u32 [count], %r3; ld.local.u32 %r3, [padding];
    ld.global.u32 %r1, [%rd0]; add.u32 %r1, %r1, 1; st.global.u32 [%rd0], %r1;
    setp.lt.u32 %p0, %r1, 3; @%p0 bra again;""")
    assert compute(text) == [3] * 32
