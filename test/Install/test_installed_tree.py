"""Uses what `cmake --install` gives, after moving it."""

import json
import re
import sys
from pathlib import Path

import jsonschema
import pytest
from commands import (
    MATMUL,
    MATMUL_FLAGS,
    SOURCE,
    find_example,
    list_symbols,
    run,
    write_broken_matmul,
)

BUILD = SOURCE / "build"
FIRST_NAME = "before-the-move"


def get_setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def build_project(source, prefix, folder):
    same = ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_EXE_LINKER_FLAGS"]
    options = [f"-D{name}={get_setting(name)}" for name in [*same, "CMAKE_MAKE_PROGRAM"]]
    cmake = get_setting("CMAKE_COMMAND")
    run(cmake, "-S", source, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    run(cmake, "--build", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(get_setting("CMAKE_COMMAND"), "--install", BUILD, "--prefix", folder / FIRST_NAME)
    return (folder / FIRST_NAME).rename(folder / "moved here é")


@pytest.fixture(scope="module")
def libraries(prefix):
    return prefix / get_setting("CMAKE_INSTALL_LIBDIR")


@pytest.fixture(scope="module")
def c_program(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    build_project(Path(__file__).parent / "c", prefix, folder)
    assert "MLIR_DIR" not in (folder / "CMakeCache.txt").read_text()
    return folder / "api"


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    build_project(SOURCE / "examples/embed", prefix, folder)
    return folder


def test_nothing_points_back_to_where_it_came_from(prefix, libraries):
    texts = [path.read_text() for path in prefix.rglob("*.cmake")]
    assert len(texts) >= 4
    binaries = [*prefix.glob("bin/*"), *libraries.glob("*.so")]
    texts += [run("readelf", "--dynamic", path) for path in binaries]
    for place in (FIRST_NAME, BUILD, SOURCE / "include", SOURCE / "lib"):
        assert not [text for text in texts if str(place) in text]


def test_the_headers_are_the_public_ones_and_what_they_include(prefix):
    root = prefix / "include"
    reached = set()
    pending = re.findall(r"`(mgpu(?:-c)?/[\w/]+\.h)`", (SOURCE / "docs/embedding.md").read_text())
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += re.findall(r'#include "(mgpu[^"]+)"', (root / name).read_text())
    assert reached == {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def test_mgpu_opt(prefix, tmp_path):
    tool = prefix / "bin/mgpu-opt"
    assert "verified" in run(tool, MATMUL, *MATMUL_FLAGS)
    assert "data-race" in run(tool, write_broken_matmul(tmp_path), *MATMUL_FLAGS, status=2)


def test_a_compiler_finds_its_wrong_pass(examples):
    program = SOURCE / "test/Pipelines/wrong-passes.mlir"
    output = run(examples / "check_passes", program, "64xf32=random", "64xf32=0")
    assert "data-race [HB1]" in output
    assert output.endswith("the first wrong pass is drop-barriers\n")


def test_c_checks_a_module_of_mlirs_own_api(prefix, tmp_path):
    if not list(Path(get_setting("MLIR_DIR")).parents[2].glob("lib*/libMLIR.so")):
        pytest.skip("this MLIR has no shared library")
    build_project(Path(__file__).parent / "mlir_c", prefix, tmp_path)
    output = run(tmp_path / "mlir_api")
    assert "out-of-bounds [MEM1]" in output
    assert output.endswith("mgpu 0 verified 3\n")


def test_a_compiler_builds_a_kernel_and_reads_its_findings(examples):
    finding, note, fix, first, second = run(examples / "embed").splitlines()
    assert finding.startswith('loc("double.kernel":5:1): missing-fence [PX2]')
    assert note.startswith("loc(\"double.kernel\":3:1): plain write of 'tile'")
    assert fix.startswith("fix: ") and "fence.proxy_async" in fix
    total = sum(2 * value for value in range(128))
    assert first == f"failed, and the outputs add up to {total}"
    assert second == f"verified, and the outputs add up to {total}"


@pytest.mark.parametrize("name", ["convert-mgpu-to-runtime", "mgpu-mutate-sync{mutant=1}"])
def test_stock_mlir_opt_runs_the_passes(prefix, libraries, name):
    mlir_opt = Path(get_setting("MLIR_DIR")).parents[2] / "bin/mlir-opt"
    if not list(mlir_opt.parents[1].glob("lib*/libMLIR.so")):
        pytest.skip("this MLIR has no shared library")
    plugins = [f"--load-{kind}-plugin={libraries}/MGPUPlugin.so" for kind in ("dialect", "pass")]
    pipeline = f"--pass-pipeline=builtin.module({name})"
    assert "mgpu" in run(mlir_opt, MATMUL, status=1)
    result = run(mlir_opt, *plugins, pipeline, MATMUL)
    assert result != run(mlir_opt, plugins[0], MATMUL)
    assert result == run(prefix / "bin/mgpu-opt", pipeline, MATMUL)


def test_stock_mlir_opt_checks_a_module_and_each_of_its_passes(libraries, tmp_path):
    mlir_opt = Path(get_setting("MLIR_DIR")).parents[2] / "bin/mlir-opt"
    if not list(mlir_opt.parents[1].glob("lib*/libMLIR.so")):
        pytest.skip("this MLIR has no shared library")

    def check(options, status=0):
        return run(
            mlir_opt,
            SOURCE / "test/Pipelines/wrong-passes.mlir",
            f"--load-pass-plugin={libraries}/MGPUPlugin.so",
            f"--load-dialect-plugin={libraries}/MGPUPlugin.so",
            f"--pass-pipeline=builtin.module(mgpu-check{{input=64xf32=random,64xf32=0 {options}}})",
            f"-o={tmp_path}/out.mlir",
            status=status,
        )

    assert "(GPU: sm_100a)" in check("set=arch=sm_100")
    lowered = check("after-each-pass={gpu-kernel-outlining,gpu.module(convert-gpu-to-nvvm)}")
    assert "after 'convert-gpu-to-nvvm': same outputs" in lowered
    assert "nvvm.barrier" in (tmp_path / "out.mlir").read_text()
    wrong = check("after-each-pass={cse,transform-interpreter{entry-point=drop_barrier}}", status=1)
    assert "after 'transform-interpreter': this pass brings in an error" in wrong


def test_the_language_server_knows_the_dialect(prefix):
    def on_open(name, text):
        document = {"uri": f"file:///{name}", "languageId": "mlir", "version": 1, "text": text}
        return {"method": "textDocument/didOpen", "params": {"textDocument": document}}

    good = "func.func @f() {\n  mgpu.launch {\n    mgpu.bulk.commit\n  }\n  return\n}\n"
    at = {"textDocument": {"uri": "file:///good.mlir"}, "position": {"line": 2, "character": 8}}
    requests = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        on_open("good.mlir", good),
        on_open("bad.mlir", good.replace("mgpu.launch", "mgpu.launch warpgroups(0)")),
        {"id": 2, "method": "textDocument/hover", "params": at},
        {"id": 3, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **request}) for request in requests]
    stdin = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    output = run(prefix / "bin/mgpu-lsp-server", "--log=error", stdin=stdin)
    _, clean, refused, hover, _ = map(json.loads, re.split(r"Content-Length: \d+", output)[1:])
    assert clean["params"]["diagnostics"] == []
    [error] = refused["params"]["diagnostics"]
    assert "warpgroups" in error["message"] and error["range"]["start"]["line"] == 1
    assert "mgpu.bulk.commit" in hover["result"]["contents"]["value"]


def test_c_merges_reports(c_program):
    single, merged = json.loads(run(c_program, "merge"))
    [finding] = single["findings"]
    assert merged["findings"] == [finding | {"count": 2 * finding["count"]}]
    assert (merged["verdict"], merged["schedules"]) == ("failed", 2 * single["schedules"])


def test_c_gets_results_and_a_report(prefix, c_program):
    report = json.loads(run(c_program, "report"))
    jsonschema.validate(report, json.loads((prefix / "share/mgpu/report.schema.json").read_text()))
    [finding] = report["findings"]
    assert (finding["rule"], finding["count"]) == ("PX2", 64)
    assert [(at["file"], at["line"]) for at in finding["locations"]] == [
        ("wrong.mlir", 13),
        ("wrong.mlir", 11),
    ]


def test_c_is_told_what_is_wrong(c_program):
    assert run(c_program, "errors") == ""


def test_only_real_results_change_an_array_of_c(c_program):
    assert run(c_program, "arrays") == ""


@pytest.mark.parametrize("cache_size", ["0", "1M"])
def test_interpreters_on_two_threads_do_not_interfere(c_program, tmp_path, cache_size):
    assert run(c_program, "threads", MGPU_CACHE_DIR=tmp_path, MGPU_CACHE_SIZE=cache_size) == ""


def test_the_c_library_exports_what_is_declared_and_documented(prefix, libraries):
    def list_functions(path):
        text = path.read_text().replace(
            "MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(MGPU, mgpu)", "mlirGetDialectHandle__mgpu__"
        )
        return set(re.findall(r"\bmgpui[A-Z]\w+|\bmlir\w+(?:MGPU|mgpu)\w+", text))

    exported = set(list_symbols(libraries / "libmgpu-c.so", "--defined-only"))
    assert exported == set().union(*map(list_functions, (prefix / "include/mgpu-c").iterdir()))
    assert exported == list_functions(SOURCE / "docs/embedding.md")


def test_the_c_example_of_the_manual(prefix, libraries, tmp_path):
    (tmp_path / "check.c").write_text(find_example("docs/embedding.md", "c"))
    flags = [f"-I{prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmgpu-c"]
    run(get_setting("CMAKE_C_COMPILER"), "check.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out") == "verified 2 4 6 8\n"


def test_the_command_that_pip_installs_works_in_a_checkout(tmp_path):
    command = [sys.executable, "-c", "import _mgpu_opt; _mgpu_opt.main()"]
    broken = write_broken_matmul(tmp_path)
    assert "data-race" in run(*command, broken, *MATMUL_FLAGS, status=2, cwd=tmp_path)
