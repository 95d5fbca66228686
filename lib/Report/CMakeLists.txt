add_library(MGPUReport STATIC Json.cpp Text.cpp)
target_link_libraries(MGPUReport PUBLIC MGPURuntime PRIVATE MGPUUsesMLIR)
