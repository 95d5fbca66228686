add_library(MGPUNVVMToMGPU STATIC
  NVVMToMGPU.cpp
)
target_include_directories(MGPUNVVMToMGPU PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(MGPUNVVMToMGPU PUBLIC MGPUDialect)
mgpu_compile_in_batches(MGPUNVVMToMGPU 16)
