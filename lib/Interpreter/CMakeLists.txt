add_library(MGPUInterpreter STATIC
  Adapter.cpp
  AdviceRuns.cpp
  Arguments.cpp
  ArraySpec.cpp
  BuildId.cpp
  Call.cpp
  Callee.cpp
  CodeCache.cpp
  Codegen.cpp
  Compile.cpp
  CompiledOps.cpp
  DiskCache.cpp
  Entry.cpp
  Environment.cpp
  FrontEnds.cpp
  Interpreter.cpp
  Jit.cpp
  LoggedParts.cpp
  Npy.cpp
  OpDemands.cpp
  Repeats.cpp
  Run.cpp
  Severity.cpp
  Source.cpp
  Targets.cpp
  Translation.cpp
  WarpArithmetic.cpp
  WarpAssembler.cpp
  WarpCompiler.cpp
)
target_link_libraries(MGPUInterpreter
  PUBLIC MGPUConversion MGPUReport MGPURuntime PRIVATE MGPUAdvice MGPUPtx)
# The cache tells builds apart by this. Not every linker adds it unasked.
target_link_options(MGPUInterpreter INTERFACE LINKER:--build-id=sha1)
