# In a wheel, one library holds mgpu, mgpu-opt, MLIR and LLVM. The extension and
# the command are thin users of it.
add_library(MGPUWheel SHARED $<TARGET_OBJECTS:MGPUCAPI>)
target_link_libraries(MGPUWheel PRIVATE MGPUOpt)
set_target_properties(MGPUWheel PROPERTIES OUTPUT_NAME mgpu)
target_link_options(MGPUWheel PRIVATE
  LINKER:--defsym=mgpuOptMain=main,--gc-sections,--no-undefined,--as-needed,-Bsymbolic)
mgpu_limit_exports(MGPUWheel Exports.map)

add_executable(mgpu-opt-launcher Launcher.cpp)
target_link_libraries(mgpu-opt-launcher PRIVATE MGPUWheel)
set_target_properties(mgpu-opt-launcher PROPERTIES
  OUTPUT_NAME mgpu-opt
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  INSTALL_RPATH $ORIGIN)

install(TARGETS MGPUWheel mgpu-opt-launcher DESTINATION mgpu_interpret/_bin)
install(FILES ../_mgpu_opt.py DESTINATION .)
