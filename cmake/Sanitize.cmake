# Instruments the runtime, the reports and the parsers, for ./dev sanitize.
#
# Code that handles IR stays as it is. MLIR's allocators are partly inline, and
# those parts would poison memory that the prebuilt libraries go on to use.
set(MGPU_SANITIZER "" CACHE STRING "address (with undefined) or thread; needs Clang")
if(NOT MGPU_SANITIZER)
  return()
endif()

set(sanitize -fsanitize=${MGPU_SANITIZER})
set(instrument -O1 -gline-tables-only -fno-omit-frame-pointer)
if(MGPU_SANITIZER STREQUAL "address")
  # Without LLVM's type information there are no vtables to check against.
  list(APPEND sanitize -fsanitize=undefined -fno-sanitize=vptr,function)
  # Calls in the place of inline checks make the build several times quicker.
  list(APPEND instrument -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
       -fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never)
  # Python can load the sanitizer only as a shared library.
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE asan_library OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_filename_component(asan_folder ${asan_library} DIRECTORY)
  add_link_options(-shared-libasan LINKER:-rpath,${asan_folder})
endif()
add_link_options(${sanitize})

function(mgpu_instrument)
  foreach(target MGPURuntime MGPUReport mgpu-unit-tests mgpu-fuzz-parsers)
    target_compile_options(${target} PRIVATE ${sanitize} ${instrument})
  endforeach()
  if(MGPU_SANITIZER STREQUAL "address")
    set(parsers Frontend/Settings Interpreter/ArraySpec Interpreter/CodeCache
        Interpreter/DiskCache Interpreter/Npy Interpreter/Source Runtime/Explorer/Schedule)
    list(TRANSFORM parsers REPLACE ".+" "lib/\\0.cpp")
    set_source_files_properties(${parsers} DIRECTORY lib/Frontend lib/Interpreter lib/Runtime
      PROPERTIES COMPILE_OPTIONS "${sanitize};${instrument};-fsanitize=fuzzer-no-link")
  endif()
endfunction()
cmake_language(DEFER CALL mgpu_instrument)
