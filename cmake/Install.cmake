# What `cmake --install` gives. docs/embedding.md describes it.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mgpu)

install(TARGETS mgpu-opt mgpu-lsp-server)
if(TARGET MGPUPlugin)
  install(TARGETS MGPUPlugin DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

# Two sets, so that a project in C needs neither MLIR's headers nor Boost.
function(mgpu_install_libraries set)
  foreach(name IN LISTS ARGN)
    set_target_properties(MGPU${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS MGPU${name} EXPORT ${set}
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endforeach()
  install(EXPORT ${set} NAMESPACE MGPU:: DESTINATION ${package_dir})
endfunction()
mgpu_install_libraries(MGPUCTargets C)
mgpu_install_libraries(MGPUTargets
  Conversion Dialect Interpreter Report Runtime Transforms UsesMLIR)
target_compile_features(MGPURuntime INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)

install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE
  FILES_MATCHING PATTERN *.h PATTERN *.def PATTERN *.h.inc
  PATTERN CMakeFiles EXCLUDE
  # These only join the project's own libraries.
  REGEX "/Runtime/(ABI|Session)\\.[a-z]+$" EXCLUDE
  REGEX "/Transforms/(Mutation|Relaxation)\\.h$" EXCLUDE)
install(FILES python/mgpu_interpret/report.schema.json LICENSE
  DESTINATION ${CMAKE_INSTALL_DATADIR}/mgpu)

configure_file(cmake/MGPUConfig.cmake.in package/MGPUConfig.cmake @ONLY)
write_basic_package_version_file(package/MGPUConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
