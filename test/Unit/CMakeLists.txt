find_package(GTest REQUIRED CONFIG)

add_executable(mgpu-unit-tests
  ClusterClockTest.cpp
  FusedSumsTest.cpp
  HistoryTest.cpp
  MemoryTest.cpp
  NumericsTest.cpp
  PtxTest.cpp
  SessionTest.cpp
  SupportTest.cpp
  SystemTest.cpp
  TracerTest.cpp
)
target_include_directories(mgpu-unit-tests
  PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
# LLVM is here only for APFloat, the reference for the float formats.
target_include_directories(mgpu-unit-tests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(mgpu-unit-tests
  PRIVATE MGPUPtx MGPURuntime Boost::context hwy::hwy GTest::gtest_main LLVM)
# The tests compile in less time at -O1, and still run in about a second.
target_compile_options(mgpu-unit-tests PRIVATE $<$<CONFIG:Release>:-O1>)
mgpu_compile_in_batches(mgpu-unit-tests 16)
