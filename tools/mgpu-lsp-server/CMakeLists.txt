add_executable(mgpu-lsp-server mgpu-lsp-server.cpp)
target_link_libraries(mgpu-lsp-server PRIVATE MGPUConversion)
