# Defines MGPUStaticMLIR, which links MLIR and LLVM from their archives.

# Their targets will not do: where there is a shared LLVM, they depend on it.
get_property(mlir_libraries GLOBAL PROPERTY MLIR_ALL_LIBS)
set(archives)
foreach(library IN LISTS mlir_libraries LLVM_AVAILABLE_LIBS)
  set(archive ${LLVM_LIBRARY_DIR}/lib${library}.a)
  if(EXISTS ${archive})
    list(APPEND archives ${archive})
  elseif(library MATCHES "^(MLIRIR|LLVMCore)$")
    mgpu_fail_for_lack_of("the static libraries of MLIR 22 for a wheel, but there is no ${archive}")
  endif()
endforeach()

add_library(MGPUStaticMLIR INTERFACE)
target_link_libraries(MGPUStaticMLIR INTERFACE
  -Wl,--start-group ${archives} -Wl,--end-group Threads::Threads ${CMAKE_DL_LIBS})

# The shared libraries suffice, so their development packages need not be there.
foreach(option_and_library "ZLIB;z" "ZSTD;zstd")
  list(GET option_and_library 0 option)
  list(GET option_and_library 1 library)
  if(LLVM_ENABLE_${option})
    find_library(MGPU_${option}_LIBRARY NAMES ${library} lib${library}.so.1
      HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
    target_link_libraries(MGPUStaticMLIR INTERFACE ${MGPU_${option}_LIBRARY})
  endif()
endforeach()
