add_library(MGPUTransforms STATIC
  Lanes.cpp Moves.cpp MutateSync.cpp Mutation.cpp Relaxation.cpp Roles.cpp
  Weakenings.cpp)
target_link_libraries(MGPUTransforms PUBLIC MGPUDialect)
mgpu_compile_in_batches(MGPUTransforms 16)
