"""Runs probes in mgpu."""

import mgpu_interpret
import numpy as np
from probe import as_bytes


def write_program(probe):
    """Returns MLIR whose one result is the probe's, and the arrays that it takes."""
    arrays, lines = [], []

    def add_array(array, clause="read_only"):
        name, data = f"%array{len(arrays)}", as_bytes(array)
        lines.append(f"{name}_at = mgpu.address_of {name} {clause} : memref<{data.size}xi8>")
        arrays.append(data)
        return f"{name}_at"

    target, source = add_array(probe.output, ""), add_array(probe.input)
    tensor_map = add_array(np.zeros(128, np.uint8), "")
    if probe.map:
        operands = [(tensor_map, "i64")]
        for given in probe.map.list_arguments(target if probe.map.is_of_output else source):
            if isinstance(given, int):
                operands.append((f"%number{len(operands)}", "i32"))
                lines.append(f"{operands[-1][0]} = arith.constant {given} : i32")
            else:
                operands.append((given if isinstance(given, str) else add_array(given), "i64"))
        names, types = (", ".join(column) for column in zip(*operands, strict=True))
        lines.append(f'mgpu.extern_call "{probe.map.encoder}"({names}) : ({types}) -> (i32)')
    sizes = {1, probe.threads, probe.blocks, probe.cluster}
    lines += [f"%c{size} = arith.constant {size} : index" for size in sorted(sizes)]
    parameters = ", ".join(f"%array{i}: memref<{a.size}xi8>" for i, a in enumerate(arrays))
    result, smem = f"memref<{arrays[0].size}xi8>", f"memref<{probe.smem}xi8, 3>"
    names = ".reg .b64 IN, OUT, MAP; .reg .b32 SMEM;"
    names += "mov.b64 IN, $0; mov.b64 OUT, $1; mov.b64 MAP, $2; mov.b32 SMEM, $3;"
    host = "\n".join(lines)
    program = f"""
memref.global "private" @smem : {smem} {{alignment = 1024}}
func.func @main({parameters}) -> {result} {{
  {host}
  gpu.launch clusters(%cx, %cy, %cz) in (%kx = %c{probe.cluster}, %ky = %c1, %kz = %c1)
             blocks(%bx, %by, %bz) in (%gx = %c{probe.blocks}, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c{probe.threads}, %sy = %c1, %sz = %c1) {{
    %smem = memref.get_global @smem : {smem}
    %start = memref.extract_aligned_pointer_as_index %smem : {smem} -> index
    %shared = arith.index_cast %start : index to i32
    llvm.inline_asm has_side_effects "{{ {names} {probe.text} }}", "l,l,l,r"
        {source}, {target}, {tensor_map}, %shared : (i64, i64, i64, i32) -> ()
    gpu.terminator
  }}
  return %array0 : {result}
}}"""
    return program, arrays


def run(probe, arch="sm_90a", **options):
    """Returns the output and mgpu's result. Raises a KernelError unless the run gets to its end."""
    program, arrays = write_program(probe)
    arguments = (array.view(np.int8) for array in arrays)
    result = mgpu_interpret.run(program, *arguments, arch=arch, on_error="warn", **options)
    return result.outputs[0].view(probe.output.dtype).reshape(probe.output.shape), result
