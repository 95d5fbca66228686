add_library(MGPUTransforms STATIC
  Moves.cpp MutateSync.cpp Mutation.cpp Roles.cpp Weakenings.cpp)
target_link_libraries(MGPUTransforms PUBLIC MGPUDialect)
mgpu_compile_in_batches(MGPUTransforms 16)
