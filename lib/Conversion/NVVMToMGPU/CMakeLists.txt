add_library(MGPUNVVMToMGPU STATIC
  Backend.cpp
  Binaries.cpp
  Branches.cpp
  Carries.cpp
  CopyInstructions.cpp
  FlowGraph.cpp
  Importer.cpp
  InlineAsm.cpp
  InstructionEmitter.cpp
  MatrixInstructions.cpp
  NVVMToMGPU.cpp
  Nest.cpp
  OutlinedOps.cpp
  Patterns.cpp
  Registers.cpp
  Retries.cpp
  Rewriter.cpp
  Symbols.cpp
  SyncInstructions.cpp
  Tcgen05Instructions.cpp
  UnsetRegisters.cpp
  ValueInstructions.cpp
  WgmmaRegisters.cpp
  Words.cpp
)
target_include_directories(MGPUNVVMToMGPU PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(MGPUNVVMToMGPU PUBLIC MGPUDialect PRIVATE MGPUPtx)
mgpu_compile_in_batches(MGPUNVVMToMGPU 8)
