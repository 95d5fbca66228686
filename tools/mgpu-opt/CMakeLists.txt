add_executable(mgpu-opt
  Flags.cpp InterpretPass.cpp Interruption.cpp OutputFiles.cpp mgpu-opt.cpp)
target_link_libraries(mgpu-opt PRIVATE MGPUFrontend MGPUTransforms)
