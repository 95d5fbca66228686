cmake_minimum_required(VERSION 3.22)
project(MlirApi LANGUAGES C CXX)

find_package(MGPU 0.1 REQUIRED)

add_executable(mlir_api mlir_api.c)
target_link_libraries(mlir_api PRIVATE MGPU::C MGPU::UsesMLIR $<TARGET_FILE:MLIRCAPIIR> MLIR LLVM)
set_target_properties(mlir_api PROPERTIES LINKER_LANGUAGE CXX)
