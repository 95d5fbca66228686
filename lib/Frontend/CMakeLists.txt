# What mgpu-opt and the C API share.
add_library(MGPUFrontend STATIC Diagnostics.cpp Settings.cpp Progress.cpp)
target_include_directories(MGPUFrontend PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(MGPUFrontend PUBLIC MGPUInterpreter)
