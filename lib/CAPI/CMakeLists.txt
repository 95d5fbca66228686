add_library(MGPUCAPI STATIC Interpreter.cpp)
target_link_libraries(MGPUCAPI PRIVATE MGPUFrontend)
