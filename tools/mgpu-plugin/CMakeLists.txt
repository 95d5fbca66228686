# A plugin must share its host's MLIR, which takes a shared library.
if(TARGET MLIR AND TARGET LLVM)
  add_library(MGPUPlugin MODULE Plugin.cpp)
  target_link_libraries(MGPUPlugin PRIVATE MGPUPipeline)
  target_compile_definitions(MGPUPlugin PRIVATE MGPU_VERSION="${PROJECT_VERSION}")
  set_target_properties(MGPUPlugin PROPERTIES PREFIX "")
else()
  message(STATUS "This MLIR has no shared library, so the mlir-opt plugin is not built")
endif()
