add_library(MGPUPtx STATIC
  Constants.cpp
  Grammar.cpp
  Lexer.cpp
  Opcode.cpp
  Parser.cpp
)
mgpu_compile_in_batches(MGPUPtx 16)
