"""The trace, in Perfetto's trace processor, and the HTML report, in Chromium."""

import json

import pytest
from browser import Browser, Perfetto, find_chromium
from harness import FAILED, MATMUL, PASSED, ROOT, mgpu_opt
from test_files import ASSUMING

pytestmark = pytest.mark.skipif(not find_chromium(), reason="needs Chromium")

BROKEN = MATMUL.read_text().replace("mgpu.wgmma.wait 1", "// mgpu.wgmma.wait 1")
HOSTILE = '</script><img src=x onerror="document.title=1"><!-- \\ \ufffd'
# The same in MLIR, with a byte that is not UTF-8.
HOSTILE_IN_MLIR = HOSTILE.replace("\\", "\\\\").replace('"', r"\22").replace("\ufffd", r"\FF")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def write(folder, text, *flags, status=FAILED, name="k.mlir"):
    """Leaves page.html and trace.json in the folder, and returns the JSON report."""
    (folder / name).write_text(text)
    files = ["--report=page.html", "--report=report.json", "--trace=trace.json"]
    done = mgpu_opt(folder, name, "--interpret", *files, *flags)
    assert done.returncode == status, done.stderr
    return json.loads((folder / "report.json").read_bytes())


def matmul_flags(m, k):
    return ["--sync-only", f"--input={m}x{k}xf16=0", f"--input={k}x{m}xf16=0"]


def show(browser, page):
    browser.open(page)
    assert browser.complaints == []
    assert browser.requests == [page.as_uri()]


def test_perfetto_reads_the_trace(browser, tmp_path):
    text = BROKEN.replace('"empty"', f'"{HOSTILE_IN_MLIR}"')
    report = write(tmp_path, text, *matmul_flags(128, 512))
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    perfetto = Perfetto(browser, tmp_path / "trace.json")
    assert perfetto.query("name", "stats where value > 0 and severity != 'info'") == []

    slices = perfetto.query(
        "s.category, s.name, s.depth, t.name, extract_arg(s.arg_set_id, 'args.source')",
        "slice s join thread_track k on s.track_id = k.id join thread t using (utid)",
    )
    assert len(slices) == sum(event["ph"] in "Xi" for event in events)
    assert {depth for kind, _, depth, _, _ in slices if kind not in ("finding", "pass")} == {0}
    assert {"wait", "arrive", "copy", "mma"} <= {kind for kind, *_ in slices}
    assert any("Time is logical" in name for _, name, *_ in slices)
    assert any(HOSTILE in name for _, name, *_ in slices)
    assert len({track for kind, _, _, track, _ in slices if kind == "wait"}) == 3
    for kind, _, _, _, source in slices:
        if kind == "mma":
            assert "mgpu.wgmma" in text.splitlines()[int(source.split(":")[1]) - 1]
    marked = [track for kind, _, _, track, _ in slices if kind == "finding"]
    assert marked.count("findings") == len(report["findings"])
    assert any("TMA" in track for track in marked)
    assert any("wgmma" in track for track in marked)

    arrows = perfetto.query(
        "a.category, w.category, a.ts + a.dur <= b.ts + b.dur",
        "flow join slice a on slice_out = a.id join slice b on slice_in = b.id "
        "join slice w on b.parent_id = w.id",
    )
    assert len(arrows) == sum(event["ph"] == "s" for event in events)
    assert {(head, is_forward) for _, head, is_forward in arrows} == {("wait", 1)}
    assert {"arrive", "copy", "mma"} <= {tail for tail, _, _ in arrows}


def test_the_page_has_the_findings_the_source_and_the_timeline(browser, tmp_path):
    report = write(tmp_path, BROKEN, *matmul_flags(128, 512))
    show(browser, tmp_path / "page.html")
    first = report["findings"][0]
    assert browser.texts("h1") == ["mgpu: failed"]
    assert browser.texts(".message") == [finding["message"] for finding in report["findings"]]
    assert browser.texts("#f0 > .fix") == ["Fix" + first["fix"]]
    lines = [BROKEN.splitlines()[at["line"] - 1].strip() for at in first["locations"]]
    assert [text.strip() for text in browser.texts("#f0 > .places .hit")] == lines
    steps = browser.texts("#f0 > .stack .steps li")
    assert steps
    for step, at in zip(steps, first["explanation"], strict=True):
        assert step.startswith(at["message"])
    assert browser.texts(".source .code > div") == BROKEN.splitlines()

    marks = browser.texts("#f0 > .stack .marked text")
    assert sorted(mark[:3] for mark in marks) == ["(1)", "(2)"]
    cited = browser.texts("#f0 > .stack .slice.cited title")
    assert any(name.endswith("'empty'[0] phase 0, in iteration 1") for name in cited)
    assert browser.texts("#f0 .arrow.cited")
    assert browser.texts("#f0 > details.consequence:not([open]) .message") == [
        report["findings"][1]["message"]
    ]
    browser.evaluate("document.querySelector('#f0 .marked').dispatchEvent(new Event('mouseenter'))")
    assert browser.texts("#f0 > .stack .detail code")[-1] in lines
    browser.evaluate("document.querySelector('#f0 .place a').click()")
    assert browser.texts(".source[open] :target") == [
        BROKEN.splitlines()[first["locations"][0]["line"] - 1]
    ]
    assert browser.complaints == []


def test_names_stay_text(browser, tmp_path):
    text = (ROOT / "test/Tool/race-report.mlir").read_text()
    text = text.replace('"stage"', f'"{HOSTILE_IN_MLIR}"')
    write(tmp_path, text, name='<b>"k.mlir')
    show(browser, tmp_path / "page.html")
    assert HOSTILE in browser.texts(".message")[0]
    assert any(HOSTILE in name for name in browser.texts(".slice title"))
    assert browser.texts(".source summary code") == ['<b>"k.mlir']
    assert browser.texts(".source .code > div") == text.splitlines()
    assert (browser.texts("img"), len(browser.texts("script"))) == ([], 2)
    # Even markup that got in could load nothing.
    browser.evaluate("new Promise((onerror) => Object.assign(new Image(), {onerror, src: 'x'}))")
    assert "Content Security Policy" in str(browser.complaints)


def test_a_clean_run_shows_its_first_block(browser, tmp_path):
    write(tmp_path, MATMUL.read_text(), *matmul_flags(128, 512), status=PASSED)
    show(browser, tmp_path / "page.html")
    assert browser.texts("h1") == ["mgpu: verified"]
    assert browser.texts(".slice.mma")
    assert browser.texts(".marked, .finding") == []


def test_the_page_lists_assumptions_with_their_places(browser, tmp_path):
    [assumption] = write(tmp_path, ASSUMING, status=PASSED)["assumptions"]
    show(browser, tmp_path / "page.html")
    assert browser.texts(".assumptions li") == [
        f"cluster-scope: {assumption['message']} k.mlir:{assumption['line']}"
    ]
    browser.evaluate("document.querySelector('.assumptions a').click()")
    assert "mgpu.mbarrier.arrive" in browser.texts(".source[open] :target")[0]


def test_both_stay_small_on_a_large_grid(browser, tmp_path):
    write(tmp_path, BROKEN, *matmul_flags(4096, 320))
    assert (tmp_path / "page.html").stat().st_size < 200_000
    assert (tmp_path / "trace.json").stat().st_size < 5_000_000
    omissions = json.loads((tmp_path / "trace.json").read_bytes())["otherData"]["omissions"]
    show(browser, tmp_path / "page.html")
    assert browser.texts(".omissions li") == omissions != []
    assert len(browser.texts("#f0 > .stack .marked")) == 2
