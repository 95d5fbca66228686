include_directories(${MLIR_INCLUDE_DIRS})
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Dialect
                    ${CMAKE_CURRENT_BINARY_DIR}/Conversion
                    ${CMAKE_CURRENT_BINARY_DIR}/Transforms)

set(LLVM_TARGET_DEFINITIONS Dialect/MGPU.td)
mlir_tablegen(Dialect/Dialect.h.inc -gen-dialect-decls -dialect=mgpu)
mlir_tablegen(Dialect/Dialect.cpp.inc -gen-dialect-defs -dialect=mgpu)
mlir_tablegen(Dialect/Enums.h.inc -gen-enum-decls)
mlir_tablegen(Dialect/Enums.cpp.inc -gen-enum-defs)
mlir_tablegen(Dialect/Types.h.inc -gen-typedef-decls -typedefs-dialect=mgpu)
mlir_tablegen(Dialect/Types.cpp.inc -gen-typedef-defs -typedefs-dialect=mgpu)
mlir_tablegen(Dialect/Ops.h.inc -gen-op-decls)
mlir_tablegen(Dialect/Ops.cpp.inc -gen-op-defs)
mlir_tablegen(Dialect/Reference.md -gen-dialect-doc -dialect=mgpu)

set(LLVM_TARGET_DEFINITIONS Conversion/Passes.td)
mlir_tablegen(Conversion/Passes.h.inc -gen-pass-decls -name MGPU)

set(LLVM_TARGET_DEFINITIONS Transforms/Passes.td)
mlir_tablegen(Transforms/Passes.h.inc -gen-pass-decls -name MGPUTransforms)

add_public_tablegen_target(MGPUGenerated)

# For docs/list_ops.py. Only LLVM's TableGen writes JSON, and no other target needs that tool.
set(LLVM_TABLEGEN_EXE ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen)
set(LLVM_TARGET_DEFINITIONS Dialect/MGPU.td)
tablegen(LLVM Dialect/Records.json --dump-json)
add_custom_target(MGPURecords DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/Dialect/Records.json)
