add_library(MGPUGPUToMGPU STATIC
  Accesses.cpp
  Aggregates.cpp
  Allocations.cpp
  Arithmetic.cpp
  Atomics.cpp
  Bounds.cpp
  Calls.cpp
  Collectives.cpp
  ControlFlow.cpp
  Coroutines.cpp
  Flattener.cpp
  GPUToMGPU.cpp
  Globals.cpp
  Invariance.cpp
  Launches.cpp
  Libdevice.cpp
  ParallelLoops.cpp
  Parameters.cpp
  Preparation.cpp
  Printing.cpp
  Provenance.cpp
  Runner.cpp
  ScalarBuilder.cpp
  SharedMemory.cpp
  Stack.cpp
  Streams.cpp
  Tensors.cpp
  Tiles.cpp
  Layout.cpp
  Undefined.cpp
  Views.cpp
)
target_include_directories(MGPUGPUToMGPU PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(MGPUGPUToMGPU
  PUBLIC MGPUDialect PRIVATE MGPUNVVMToMGPU MGPUPtx MGPURuntime)
mgpu_compile_in_batches(MGPUGPUToMGPU 8)
