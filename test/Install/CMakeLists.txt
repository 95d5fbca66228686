# Never built: it puts the sources that only other builds compile into
# compile_commands.json, for clang-tidy.
add_library(MGPULintOnly OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/examples/embed/check_passes.cpp
  ${PROJECT_SOURCE_DIR}/examples/embed/embed.cpp
  ${PROJECT_SOURCE_DIR}/python/wheel/Launcher.cpp
  c/api.c
  mlir_c/mlir_api.c
)
target_link_libraries(MGPULintOnly PRIVATE MGPUInterpreter)
