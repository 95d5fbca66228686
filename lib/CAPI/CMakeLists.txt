add_library(MGPUCAPI STATIC SavedArrays.cpp Interpreter.cpp Reports.cpp)
target_link_libraries(MGPUCAPI PRIVATE MGPUFrontend)

# The same, for programs that know nothing of MLIR or C++.
add_library(MGPUC SHARED $<TARGET_OBJECTS:MGPUCAPI>)
target_link_libraries(MGPUC PRIVATE MGPUFrontend)
set_target_properties(MGPUC PROPERTIES OUTPUT_NAME mgpu-c SOVERSION 0)
mgpu_limit_exports(MGPUC Exports.map)
