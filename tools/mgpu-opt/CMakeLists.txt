# The wheel links these into its one library.
add_library(MGPUOpt OBJECT
  Flags.cpp InterpretPass.cpp Interruption.cpp OutputFiles.cpp OptDriver.cpp
  mgpu-opt.cpp)
target_link_libraries(MGPUOpt PRIVATE MGPUFrontend MGPUPipeline)

add_executable(mgpu-opt)
target_link_libraries(mgpu-opt PRIVATE MGPUOpt)
