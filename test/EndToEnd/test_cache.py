"""The cache of compiled kernels. A miss puts a new file in place, and a hit leaves it there."""

import os
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mgpu_interpret
import numpy as np
import pytest
from harness import CANNOT_RUN, FAILED, PASSED, TOOL, mgpu_opt

PRINTS = """
func.func @main() {{
  %number = arith.constant {} : i32
  mgpu.print "{{}}", %number : i32
  return
}}
func.func @other() {{
  mgpu.print "other"
  return
}}
"""

# The runtime stops it by throwing through the compiled code.
STOPS = """
func.func @main() {
  %c1 = arith.constant 1 : index
  mgpu.launch grid(%c1) {
    %never = mgpu.mbarrier.alloc "never" arrivals 1
    mgpu.mbarrier.wait %never
  }
  return
}
"""


class Cache:
    def __init__(self, folder):
        self.folder = folder
        self.entries = folder / "cache/kernels"

    def run(self, source, *flags, name="kernel.mlir"):
        (self.folder / name).write_text(source)
        return mgpu_opt(self.folder, name, "--interpret", *flags)

    def prints(self, number):
        done = self.run(PRINTS.format(number), name=f"{number}.mlir")
        assert (done.returncode, done.stdout) == (PASSED, f"{number}\n"), done.stderr

    def files(self):
        return {path.name: path.stat().st_ino for path in self.entries.iterdir()}

    def add(self, number):
        """Returns the file of a program that is new."""
        before = self.files() if self.entries.exists() else {}
        self.prints(number)
        [name] = self.files().keys() - before
        return self.entries / name


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MGPU_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MGPU_CACHE_SIZE", raising=False)
    monkeypatch.delenv("MGPU_CPU", raising=False)
    return Cache(tmp_path)


def test_a_hit_gives_the_same_findings(cache):
    cold = cache.run(STOPS)
    stored = cache.files()
    warm = cache.run(STOPS)
    assert len(stored) == 1
    assert cache.files() == stored
    assert (warm.returncode, warm.stderr) == (FAILED, cold.stderr)
    assert "kernel.mlir:6:5" in warm.stderr
    assert "kernel.mlir:8:5" in cache.run("\n\n" + STOPS).stderr


def test_the_key_has_the_program_the_entry_and_the_mode(cache):
    source = PRINTS.format(1)
    assert cache.run(source).stdout == "1\n"
    assert cache.run(PRINTS.format(2)).stdout == "2\n"
    assert cache.run(source, "--entry=other").stdout == "other\n"
    assert len(cache.files()) == 3
    cache.run(source, "--seed=3")
    assert len(cache.files()) == 3
    cache.run(source, "--sync-only")
    cache.run(source, "--stop-at-nan")
    assert len(cache.files()) == 5


def test_a_process_remembers_what_it_has_compiled(cache):
    def find_line(source):
        with pytest.raises(mgpu_interpret.KernelError) as caught:
            mgpu_interpret.run(source)
        return caught.value.findings[0].locations[0].line

    # Each text is parsed into a context of its own.
    assert find_line(STOPS + "// first") == 6
    shutil.rmtree(cache.entries)
    assert find_line(STOPS + "// second") == 6
    assert not cache.files()


def test_the_key_has_constants_that_printing_would_elide(cache):
    source = """
    func.func @main() {{
      %table = arith.constant dense<[1, 2, {}]> : tensor<3xi32>
      mgpu.print "{{}}", %table : tensor<3xi32>
      return
    }}"""
    for last in (3, 4):
        done = cache.run(source.format(last), "--mlir-elide-elementsattrs-if-larger=1")
        assert str(last) in done.stdout


def test_the_key_has_the_build(cache):
    cache.prints(1)
    binary = bytearray(TOOL.read_bytes())
    note = struct.pack("III4s", 4, 20, 3, b"GNU")
    binary[binary.index(note) + len(note)] ^= 1
    rebuilt = cache.folder / "mgpu-opt"
    rebuilt.write_bytes(binary)
    rebuilt.chmod(0o700)
    subprocess.run([rebuilt, "1.mlir", "--interpret"], cwd=cache.folder, check=True)
    assert len(cache.files()) == 2


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it names x86 CPUs")
def test_the_key_has_the_cpu(cache, monkeypatch):
    cache.prints(1)
    monkeypatch.setenv("MGPU_CPU", "x86-64")
    cache.prints(1)
    assert len(cache.files()) == 2
    # Only AMD's Bulldozer family has FMA4.
    if "fma4" not in Path("/proc/cpuinfo").read_text():
        monkeypatch.setenv("MGPU_CPU", "bdver1")
        assert "which this CPU lacks" in cache.run(STOPS).stderr


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3", "x86-64-v4"])
def test_code_for_each_cpu_gives_the_same_values(cache, monkeypatch, cpu):
    """The oldest calls library functions for f16 and bf16."""
    source = """
    func.func @main(%x: memref<256xf16>) -> memref<256xbf16> {
      %out = memref.alloc() : memref<256xbf16>
      mgpu.launch {
        %half = mgpu.load %x : memref<256xf16> -> tensor<256xf16>
        %wide = arith.extf %half : tensor<256xf16> to tensor<256xf32>
        %square = arith.mulf %wide, %wide : tensor<256xf32>
        %narrow = arith.truncf %square : tensor<256xf32> to tensor<256xbf16>
        mgpu.store %narrow to %out : tensor<256xbf16> to memref<256xbf16>
      }
      return %out : memref<256xbf16>
    }"""
    monkeypatch.setenv("MGPU_CPU", cpu)
    x = np.linspace(-9, 9, 256).astype(np.float16)
    try:
        [square] = mgpu_interpret.run(f"{source} // {cpu}", x).outputs
    except ValueError as error:
        pytest.skip(str(error)) if "MGPU_CPU" in str(error) else pytest.fail(str(error))
    np.testing.assert_array_equal(square, (x.astype(np.float32) ** 2).astype(square.dtype))


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[: len(own) // 2],
        lambda own, other: own[:200] + bytes([own[200] ^ 1]) + own[201:],
        lambda own, other: other,
    ],
    ids=["empty", "truncated", "flipped", "foreign"],
)
def test_a_damaged_entry_is_replaced(cache, damage):
    own, other = cache.add(1), cache.add(2)
    whole = own.read_bytes()
    own.write_bytes(damage(whole, other.read_bytes()))
    cache.prints(1)
    assert own.read_bytes() == whole


def test_the_entry_used_longest_ago_goes_first(cache, monkeypatch):
    first, second = cache.add(1), cache.add(2)
    (cache.entries / "notes.txt").write_text("not an entry" * 1000)
    monkeypatch.setenv("MGPU_CACHE_SIZE", str(first.stat().st_size * 5 // 2))
    cache.prints(1)
    third = cache.add(3)
    assert cache.files().keys() == {first.name, third.name, "notes.txt"}
    assert not second.exists()


def test_writers_and_pruners_can_overlap(cache, monkeypatch):
    size = cache.add(0).stat().st_size
    monkeypatch.setenv("MGPU_CACHE_SIZE", str(size * 5 // 2))
    for number in range(4):
        (cache.folder / f"{number}.mlir").write_text(PRINTS.format(number))
    numbers = [0, 1, 1, 2, 2, 3] * 2
    with ThreadPoolExecutor(6) as pool:
        runs = pool.map(lambda n: mgpu_opt(cache.folder, f"{n}.mlir", "--interpret"), numbers)
        assert [run.stdout for run in runs] == [f"{number}\n" for number in numbers]
    assert 1 <= len(cache.files()) <= 2


def test_a_folder_that_others_can_write_is_not_used(cache):
    entry = cache.add(1)
    assert cache.entries.stat().st_mode & 0o777 == 0o700
    cache.entries.chmod(0o777)
    used = entry.stat().st_mtime_ns
    cache.prints(1)
    cache.prints(2)
    assert cache.files().keys() == {entry.name}
    assert entry.stat().st_mtime_ns == used


def test_a_cache_that_cannot_be_written_is_no_error(cache):
    cache.prints(1)
    shutil.rmtree(cache.entries)
    limited = ["sh", "-c", 'ulimit -f 0; exec "$0" 1.mlir --interpret', TOOL]
    assert subprocess.check_output(limited, cwd=cache.folder, stderr=subprocess.PIPE) == b"1\n"
    cache.entries.rmdir()
    cache.entries.write_text("a file is in the way")
    cache.prints(1)


def test_the_default_folder_and_switching_off(cache, monkeypatch):
    monkeypatch.delenv("MGPU_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.folder / "xdg"))
    monkeypatch.setenv("MGPU_CACHE_SIZE", "0")
    cache.prints(1)
    assert not (cache.folder / "xdg").exists()
    monkeypatch.setenv("MGPU_CACHE_SIZE", "1M")
    cache.prints(1)
    assert len(list(cache.folder.glob("xdg/mgpu/kernels/*"))) == 1


@pytest.mark.parametrize("variable", ["MGPU_CACHE_SIZE", "MGPU_CPU"])
def test_a_bad_variable_is_named(cache, monkeypatch, variable):
    monkeypatch.setenv(variable, "plenty")
    done = cache.run(STOPS)
    assert done.returncode == CANNOT_RUN
    assert f"{variable} takes" in done.stderr
    assert "'plenty'" in done.stderr
