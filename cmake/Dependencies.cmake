# Finds what mgpu is built from, or says what to install.

function(mgpu_fail_for_lack_of what)
  message(FATAL_ERROR "mgpu needs ${what}. Install its dependencies in one of these ways:
  Debian:      apt-get install libmlir-22-dev mlir-22-tools llvm-22-dev g++ libboost-context-dev libhwy-dev
  conda-forge: conda install -c conda-forge mlir=22 llvmdev=22 cxx-compiler libboost-devel libhwy zlib
For an MLIR 22 elsewhere, set MLIR_DIR to its lib/cmake/mlir folder.")
endfunction()

if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_SYSTEM_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

if(NOT MLIR_DIR AND NOT "$ENV{MLIR_DIR}" STREQUAL "")
  set(MLIR_DIR $ENV{MLIR_DIR} CACHE PATH "The folder of MLIRConfig.cmake" FORCE)
endif()
if(MLIR_DIR)
  # CMake would pass over a wrong folder in silence, and take another MLIR.
  get_filename_component(given ${MLIR_DIR} ABSOLUTE)
  if(NOT EXISTS ${given}/MLIRConfig.cmake)
    mgpu_fail_for_lack_of("MLIR 22, but MLIR_DIR=${MLIR_DIR} has no MLIRConfig.cmake")
  endif()
  find_package(MLIR REQUIRED CONFIG)
  if(NOT LLVM_VERSION_MAJOR EQUAL 22)
    mgpu_fail_for_lack_of("MLIR 22, but MLIR_DIR=${MLIR_DIR} holds ${LLVM_VERSION}")
  endif()
else()
  # Where Debian, Fedora, Arch, Gentoo and Homebrew put a versioned LLVM.
  find_package(MLIR 22.1 QUIET CONFIG PATHS
    /usr/lib/llvm-22 /usr/lib64/llvm22 /usr/lib/llvm22 /usr/lib/llvm/22
    /home/linuxbrew/.linuxbrew/opt/llvm@22)
  if(NOT MLIR_FOUND)
    mgpu_fail_for_lack_of("MLIR 22, which was not found")
  endif()
endif()

find_package(Boost 1.74 QUIET CONFIG COMPONENTS context)
if(NOT Boost_FOUND)
  mgpu_fail_for_lack_of("Boost.Context 1.74 or later, which was not found")
endif()
find_package(hwy QUIET CONFIG)
if(NOT hwy_FOUND)
  mgpu_fail_for_lack_of("Highway, which was not found")
endif()
find_package(Threads REQUIRED)
