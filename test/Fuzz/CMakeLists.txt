# Only ./dev fuzz builds it.
add_executable(mgpu-fuzz-parsers EXCLUDE_FROM_ALL Parsers.cpp)
target_include_directories(mgpu-fuzz-parsers
  PRIVATE ${PROJECT_SOURCE_DIR}/lib/Interpreter ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_link_libraries(mgpu-fuzz-parsers PRIVATE MGPUFrontend MGPUPtx)
target_link_options(mgpu-fuzz-parsers PRIVATE -fsanitize=fuzzer -static-libsan)
