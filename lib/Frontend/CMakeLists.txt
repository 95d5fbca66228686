# What mgpu-opt and the C API share.
add_library(MGPUFrontend STATIC
  Diagnostics.cpp Inputs.cpp Progress.cpp Settings.cpp)
target_include_directories(MGPUFrontend
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(MGPUFrontend PUBLIC MGPUInterpreter)
