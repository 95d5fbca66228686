"""Builds the wheel in dist/, and installs it and a git URL as a user would.

That compiles mgpu twice, so pytest takes this file only by name, from `./dev package`.
"""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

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

# What the manylinux policy lets a wheel take from the system, as far as mgpu needs it.
SYSTEM_LIBRARY = r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so"
# Each compiles with its own LLVM, before and after the other has.
BOTH_COMPILERS = """
import importlib, os, sys
if sys.argv[1] == "global":
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
for name in sys.argv[2:]:
    importlib.import_module(name)
import jax, mgpu_interpret, numpy as np
from jax.experimental.pallas import mosaic_gpu as plgpu

def exp(x, out, tile):
    tile[...] = jax.numpy.exp(x[...])
    plgpu.commit_smem()
    plgpu.copy_smem_to_gmem(tile, out)
    plgpu.wait_smem_to_gmem(0)

for size in (128, 256):
    x = np.linspace(0, 1, size, dtype=np.float32)
    tile = plgpu.SMEM(x.shape, x.dtype)
    with mgpu_interpret.interpret() as session:
        out = plgpu.kernel(exp, out_type=jax.typeof(x), scratch_types=[tile])(x)
    np.testing.assert_allclose(jax.jit(jax.numpy.log)(out), x, atol=1e-5)
    print(session.verdict)
print(open("/proc/self/maps").read())
"""


def make_environment(folder, *requirements, **variables):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", *requirements, cwd=folder, **variables)
    return folder


def find_package(environment):
    [package] = environment.glob("lib/python*/site-packages/mgpu_interpret")
    return package


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip_wheel = [sys.executable, "-m", "pip", "wheel", "--no-deps"]
    run(*pip_wheel, "-w", folder, "--config-settings=build-dir=build-wheel", SOURCE)
    # auditwheel adds the small libraries that not every system has, and works out the tag.
    tools = make_environment(folder / "tools", "auditwheel>=6")
    run(tools / "bin/auditwheel", "repair", "-w", folder / "repaired", *folder.glob("*.whl"))
    [repaired] = folder.glob("repaired/*.whl")
    (SOURCE / "dist").mkdir(exist_ok=True)
    return Path(shutil.copy(repaired, SOURCE / "dist"))


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("from_wheel") / "my env", f"{wheel}[jax]")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Has the last commit. The build is left to find a system's MLIR by itself."""
    commit = run("git", "rev-parse", "HEAD", cwd=SOURCE).strip()
    folder = make_environment(
        tmp_path_factory.mktemp("from_git"),
        # A fixed folder lets a compiler cache work.
        "--config-settings=build-dir=build-wheel",
        f"git+{SOURCE.as_uri()}@{commit}",
        CMAKE_ARGS=re.sub(r"-DMLIR_DIR=/usr/lib/llvm-22/\S+", "", os.getenv("CMAKE_ARGS", "")),
    )
    run(folder / "bin/python", "-c", "import mgpu_interpret", cwd=folder)
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]
    run(folder / "bin/pip", "install", "--no-compile", *project["optional-dependencies"]["jax"])
    return folder


@pytest.fixture(scope="module", params=["from_wheel", "from_git"])
def environment(request):
    return request.getfixturevalue(request.param)


def test_the_wheel_is_small_and_serves_every_python(wheel):
    assert wheel.stat().st_size < 100_000_000
    assert re.search(r"-cp312-abi3-manylinux_2_\d+_", wheel.name)


@pytest.mark.parametrize(
    ("library", "words"),
    [
        ("llvm", "LLVM Exceptions"),
        ("highway", "Apache"),
        ("zstd", "Redistributions in binary form"),
        ("nanobind", "Redistributions in binary form"),
        ("robin-map", "Permission is hereby granted"),
    ],
)
def test_the_wheel_has_the_licences_of_what_it_holds(from_wheel, library, words):
    [folder] = find_package(from_wheel).parent.glob("mgpu_interpret-*.dist-info/licenses/bundled")
    assert words in (folder / f"{library}.txt").read_text()


def test_the_wheel_takes_only_basic_libraries_from_the_system(from_wheel):
    package = find_package(from_wheel)
    for binary in (package / "_native.abi3.so", package / "_bin/mgpu-opt"):
        found = dict(re.findall(r"(\S+) => (.*)", run("ldd", binary)))
        assert found["libmgpu.so"].startswith(str(package))
        for name, place in found.items():
            assert place.startswith(str(from_wheel)) or re.match(SYSTEM_LIBRARY, name), place


def test_there_is_one_llvm_and_it_is_hidden(environment):
    package = find_package(environment)
    library = package / "_bin/libmgpu.so"
    assert [path for path in package.rglob("*") if path.stat().st_size > 2_000_000] == [library]
    assert not re.search("LLVM|MLIR", run("ldd", library))
    exported = list_symbols(library, "--defined-only")
    assert exported and not [name for name in exported if not re.match("(_ZNK?4)?mgpu", name)]
    for binary in (library, package / "_native.abi3.so"):
        imported = list_symbols(binary, "--undefined-only")
        assert not [name for name in imported if re.search("llvm|mlir", name, re.I)]


def test_the_example_of_the_readme(environment, tmp_path):
    (tmp_path / "example.py").write_text(find_example("README.md", "python"))
    output = run(environment / "bin/python", "example.py", cwd=tmp_path, status=1)
    assert "KernelError" in output and "missing-fence" in output


@pytest.mark.parametrize("visibility", ["local", "global"])
@pytest.mark.parametrize("order", [("jax", "mgpu_interpret"), ("mgpu_interpret", "jax")])
def test_a_kernel_runs_beside_jaxlib(environment, tmp_path, visibility, order):
    python = environment / "bin/python"
    output = run(python, "-c", BOTH_COMPILERS, visibility, *order, cwd=tmp_path, MGPU_CACHE_SIZE=0)
    assert output.startswith("verified\nverified\n")
    assert str(find_package(environment) / "_bin/libmgpu.so") in output
    assert not re.search(r"lib(LLVM|MLIR)\.so", output)


def test_mgpu_opt(environment, tmp_path):
    tool = environment / "bin/mgpu-opt"
    assert "verified" in run(tool, MATMUL, *MATMUL_FLAGS, cwd=tmp_path, MGPU_CACHE_SIZE=0)
    assert "data-race" in run(tool, write_broken_matmul(tmp_path), *MATMUL_FLAGS, status=2)
    assert "mgpui_launch" in run(tool, "--convert-mgpu-to-runtime", stdin=MATMUL.read_text())


def test_the_cache_goes_by_the_build_id(environment, tmp_path):
    def count_entries():
        run(environment / "bin/mgpu-opt", MATMUL, *MATMUL_FLAGS, MGPU_CACHE_DIR=tmp_path)
        return len(list(tmp_path.glob("kernels/" + "[0-9a-fA-F]" * 16 + "*")))

    library = find_package(environment) / "_bin/libmgpu.so"
    assert count_entries() == 1
    # Without an id, the file's time would stand in.
    os.utime(library, (0, 0))
    assert count_entries() == 1
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", library))[1])
    library.write_bytes(library.read_bytes().replace(build_id, build_id[::-1]))
    os.utime(library, (0, 0))
    assert count_entries() == 2


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON", "MLIR 22, which was not found"),
        ("-DMLIR_DIR=/nowhere", "MLIR_DIR=/nowhere has no MLIRConfig.cmake"),
    ],
)
def test_without_mlir_pip_says_what_to_install(tmp_path, option, complaint):
    options = re.sub(r"-DMLIR_DIR=\S+", "", os.getenv("CMAKE_ARGS", "")) + f" {option}"
    pip_wheel = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    output = run(*pip_wheel, SOURCE, cwd=tmp_path, status=1, CMAKE_ARGS=options, MLIR_DIR="")
    message = " ".join(output.split())
    assert complaint in message and "apt-get install libmlir-22-dev" in message
