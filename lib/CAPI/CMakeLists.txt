add_library(MGPUCAPI STATIC Interpreter.cpp Options.cpp)
target_link_libraries(MGPUCAPI PRIVATE MGPUInterpreter)
