cmake_minimum_required(VERSION 3.22)
project(MGPU VERSION 0.1.0 LANGUAGES C CXX)

option(MGPU_BUILD_TESTS "Build the unit tests and configure lit" ON)
option(MGPU_BUILD_PYTHON "Build the Python extension" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# HandleLLVMOptions is left out on purpose: it turns exceptions off, and the
# runtime unwinds a stopped kernel with them.
add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include)

# What every library that uses MLIR links. The runtime does not.
add_library(MGPUUsesMLIR INTERFACE)
target_include_directories(MGPUUsesMLIR SYSTEM
  INTERFACE "$<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}>")
if(SKBUILD)
  include(cmake/StaticMLIR.cmake)
  target_link_libraries(MGPUUsesMLIR INTERFACE MGPUStaticMLIR)
elseif(TARGET MLIR AND TARGET LLVM)
  target_link_libraries(MGPUUsesMLIR INTERFACE MLIR LLVM)
else()
  get_property(mlir_libraries GLOBAL PROPERTY MLIR_ALL_LIBS)
  target_link_libraries(MGPUUsesMLIR INTERFACE ${mlir_libraries})
endif()
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(MGPUUsesMLIR INTERFACE -fno-rtti)
endif()
# These libraries only build and rewrite IR, so -O1 halves the build and costs
# no measurable run time.
target_compile_options(MGPUUsesMLIR
  INTERFACE $<BUILD_INTERFACE:$<$<CONFIG:Release>:-O1>>)

# Parsing headers takes ten times as long as compiling a typical file, so large
# libraries compile in batches. Their files must not share a static name.
function(mgpu_compile_in_batches target size)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${size})
endfunction()

# Makes a shared library export only what the version script lists.
function(mgpu_limit_exports target script)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

include(cmake/Sanitize.cmake)
add_subdirectory(include/mgpu)
add_subdirectory(lib)
add_subdirectory(tools/mgpu-opt)
if(SKBUILD)
  add_subdirectory(python/wheel)
else()
  add_subdirectory(tools/mgpu-lsp-server)
  add_subdirectory(tools/mgpu-plugin)
  include(cmake/Install.cmake)
endif()
if(MGPU_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(MGPU_BUILD_TESTS)
  add_subdirectory(test)
endif()
