add_library(MGPUDialect STATIC
  Bytecode.cpp Dialect.cpp MmaVerifiers.cpp SignalVerifiers.cpp Types.cpp
  Verifiers.cpp)
add_dependencies(MGPUDialect MGPUGenerated)
target_link_libraries(MGPUDialect PUBLIC MGPUUsesMLIR)
