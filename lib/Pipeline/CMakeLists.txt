add_library(MGPUPipeline STATIC
  CheckPass.cpp Differences.cpp StageChecks.cpp Trial.cpp)
target_link_libraries(MGPUPipeline PUBLIC MGPUInterpreter PRIVATE MGPUFrontend MGPUTransforms)
mgpu_compile_in_batches(MGPUPipeline 8)
