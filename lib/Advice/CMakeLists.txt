add_library(MGPUAdvice STATIC
  Advice.cpp LaneHazards.cpp Origin.cpp Relaxation.cpp ThreadSync.cpp TileSync.cpp)
target_link_libraries(MGPUAdvice PUBLIC MGPURuntime PRIVATE MGPUTransforms)
mgpu_compile_in_batches(MGPUAdvice 16)
