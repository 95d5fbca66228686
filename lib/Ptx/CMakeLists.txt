add_library(MGPUPtx STATIC
  BodyParser.cpp
  Constants.cpp
  Grammar.cpp
  Lexer.cpp
  Module.cpp
  Opcode.cpp
  Origins.cpp
  Parser.cpp
  Variables.cpp
)
mgpu_compile_in_batches(MGPUPtx 16)
