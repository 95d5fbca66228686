add_library(MGPUInterpreter STATIC
  ArraySpec.cpp
  Compile.cpp
  Entry.cpp
  Interpreter.cpp
  Jit.cpp
  Npy.cpp
  Run.cpp
  Severity.cpp
)
target_link_libraries(MGPUInterpreter
  PUBLIC MGPUConversion MGPUReport MGPURuntime)
