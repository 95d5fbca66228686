"""Checks that each C++ folder includes only what docs/architecture.md lets it use."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUFFIXES = {".cpp", ".h", ".def", ".td"}

# What a folder may use, along with all that those may use. `include/mgpu/X` counts as `lib/X`,
# except that the runtime's public headers come below its folders, and its own files above them.
MAY_USE = {
    "LLVM": [],
    "MLIR": ["LLVM"],
    "Ptx": [],
    "Runtime ABI": ["Ptx"],
    "Runtime headers": ["Runtime ABI"],
    "Runtime/Support": ["Runtime headers"],
    "Runtime/Numerics": ["Runtime/Support"],
    "Runtime/Scheduler": ["Runtime/Support"],
    "Runtime/Memory": ["Runtime/Numerics"],
    "Runtime/Check": ["Runtime/Memory"],
    "Runtime/Explorer": ["Runtime/Check"],
    "Runtime/Explain": ["Runtime/Check"],
    "Runtime/System": ["Runtime/Check", "Runtime/Scheduler"],
    "Runtime/Model": ["Runtime/Explain", "Runtime/Explorer", "Runtime/System"],
    "Runtime/Units": ["Runtime/Model"],
    "Runtime/Units/Accesses": ["Runtime/Units"],
    "Runtime/Units/Atomics": ["Runtime/Units/Accesses"],
    "Runtime/Units/Barriers": ["Runtime/Units/Atomics"],
    "Runtime/Units/Copies": ["Runtime/Units/Barriers"],
    "Runtime/Units/TensorMemory": ["Runtime/Units/Accesses"],
    "Runtime/Units/Control": ["Runtime/Units/Barriers", "Runtime/Units/TensorMemory"],
    "Runtime/Units/TensorCores": ["Runtime/Units/Control"],
    "Runtime/Launch": ["Runtime/Units/Accesses"],
    "Runtime/Entry": ["Runtime/Launch", "Runtime/Units/Copies", "Runtime/Units/TensorCores"],
    "Runtime": ["Runtime/Entry"],
    "Dialect": ["MLIR"],
    "Conversion": ["Dialect", "Runtime ABI"],
    "Transforms": ["Dialect"],
    "Report": ["LLVM", "Runtime headers"],
    "Advice": ["Runtime headers", "Transforms"],
    "Interpreter": ["Advice", "Conversion", "Report"],
    "Frontend": ["Interpreter"],
    "Pipeline": ["Frontend"],
    "CAPI": ["Pipeline"],
    "tools": ["Pipeline"],
    "python": ["CAPI"],
}
ABI_CALL = re.compile(r"\bmgpui_\w+\(")
EXTERNAL = {"llvm": "LLVM", "llvm-c": "LLVM", "mlir": "MLIR", "mlir-c": "MLIR"}


def get_layer(path):
    match path.parts:
        case ("include", "mgpu-c", *_):
            return "CAPI"
        case ("include", "mgpu", "Runtime", name):
            is_abi = name in ("ABI.h", "ABI.def", "ElementType.h", "Signature.h")
            return "Runtime ABI" if is_abi else "Runtime headers"
        case ("lib", "Runtime", "Units", unit, _, *_):
            return f"Runtime/Units/{unit}"
        case ("lib", "Runtime", folder, _, *_):
            return f"Runtime/{folder}"
        case ("include", "mgpu", folder, *_) | ("lib", folder, *_) | (folder, *_):
            return folder


def list_included_layers(root, path, name, files):
    """Where a name could be several files, the nearest ones count."""
    if external := EXTERNAL.get(name.partition("/")[0]):
        return {external}
    if name.startswith("mgpu/"):
        return {get_layer(Path("include", name))}
    if (beside := (root / path).parent / name).exists():
        return {get_layer(beside.resolve().relative_to(root))}
    found = [file for file in files if file.as_posix().endswith(f"/{name}")]
    near = [file for file in found if file.parts[:2] == path.parts[:2]]
    # The runtime's files are always named with their folder.
    far = [file for file in found if "/" in name or file.parts[1] != "Runtime"]
    return set(map(get_layer, near or far or found))


def find_violations(root):
    allowed = {}
    for layer in graphlib.TopologicalSorter(MAY_USE).static_order():
        allowed[layer] = {layer}.union(*(allowed[used] for used in MAY_USE[layer]))
    files = sorted(
        file.relative_to(root)
        for folder in ("include", "lib", "python", "tools")
        for file in (root / folder).rglob("*")
        if file.suffix in SUFFIXES
    )
    for path in files:
        if (layer := get_layer(path)) not in allowed:
            yield f"{path}: add {layer} to MAY_USE in {Path(__file__).name}"
            continue
        for number, line in enumerate((root / path).read_text().splitlines(), 1):
            if layer.startswith("Runtime/") and layer != "Runtime/Entry" and ABI_CALL.search(line):
                yield f"{path}:{number}: only Runtime/Entry may define or call the C ABI"
            if match := re.match(r'\s*#?\s*include\s*["<](.+?)[">]', line):
                for used in list_included_layers(root, path, match[1], files) - allowed[layer]:
                    yield f"{path}:{number}: {layer} may not use {used}"


if __name__ == "__main__":
    sys.exit("\n".join(find_violations(ROOT)) or None)
