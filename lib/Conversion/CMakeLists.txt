add_subdirectory(GPUToMGPU)
add_subdirectory(NVVMToMGPU)

add_library(MGPUConversion STATIC
  MGPUToRuntime/CallBuilder.cpp
  MGPUToRuntime/ClusterPatterns.cpp
  MGPUToRuntime/FiniteChecks.cpp
  MGPUToRuntime/Guards.cpp
  MGPUToRuntime/JoinedAccesses.cpp
  MGPUToRuntime/KernelPatterns.cpp
  MGPUToRuntime/LanePatterns.cpp
  MGPUToRuntime/MGPUToRuntime.cpp
  MGPUToRuntime/MemoryPatterns.cpp
  MGPUToRuntime/NeedAnalysis.cpp
  MGPUToRuntime/Outlining.cpp
  MGPUToRuntime/Polls.cpp
  MGPUToRuntime/RegisterWebs.cpp
  MGPUToRuntime/SharedMemoryLayout.cpp
  MGPUToRuntime/Shortcuts.cpp
  MGPUToRuntime/SignalPatterns.cpp
  MGPUToRuntime/SkippableInstructions.cpp
  MGPUToRuntime/Support.cpp
  MGPUToRuntime/SyncOnly.cpp
  MGPUToRuntime/Tcgen05Chains.cpp
  MGPUToRuntime/Tcgen05Patterns.cpp
  MGPUToRuntime/UsedLoads.cpp
  MGPUToRuntime/ValuePatterns.cpp
  MGPUToRuntime/WgmmaChains.cpp
  MGPUToRuntime/WriteAnalysis.cpp
  Registration.cpp
  RuntimeFunction.cpp
  RuntimeToLLVM/ExpandFloats.cpp
  RuntimeToLLVM/Pipeline.cpp
  RuntimeToLLVM/RemovePoison.cpp
  Target.cpp
)
target_include_directories(MGPUConversion PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Of the runtime, it uses only ABI.h, Signature.h and the element types.
target_link_libraries(MGPUConversion
  PUBLIC MGPUDialect PRIVATE MGPUGPUToMGPU MGPUNVVMToMGPU MGPUPtx MGPURuntime)
mgpu_compile_in_batches(MGPUConversion 8)
