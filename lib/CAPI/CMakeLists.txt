add_library(MGPUCAPI STATIC
  Interpreter.cpp Mlir.cpp Programs.cpp Reports.cpp SavedArrays.cpp)
target_link_libraries(MGPUCAPI PRIVATE MGPUFrontend MGPUPipeline)

# The same, for programs that know nothing of MLIR or C++.
add_library(MGPUC SHARED $<TARGET_OBJECTS:MGPUCAPI>)
target_link_libraries(MGPUC PRIVATE MGPUFrontend MGPUPipeline)
set_target_properties(MGPUC PROPERTIES OUTPUT_NAME mgpu-c SOVERSION 0)
mgpu_limit_exports(MGPUC Exports.map)
