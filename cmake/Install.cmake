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
  Advice Conversion Dialect Frontend GPUToMGPU Interpreter NVVMToMGPU Pipeline Ptx
  Report Runtime Transforms UsesMLIR)
target_compile_features(MGPURuntime INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)

# The other headers under include/ only join the project's own libraries.
foreach(header
    mgpu-c/Interpreter.h
    mgpu-c/Mlir.h
    mgpu/Conversion/Passes.h
    mgpu/Dialect/Dialect.h
    mgpu/Interpreter/Arrays.h
    mgpu/Interpreter/Call.h
    mgpu/Interpreter/Interpreter.h
    mgpu/Pipeline/Checks.h
    mgpu/Report/Report.h
    mgpu/Runtime/ABI.def
    mgpu/Runtime/ABI.h
    mgpu/Runtime/Arch.h
    mgpu/Runtime/Array.h
    mgpu/Runtime/Checks.def
    mgpu/Runtime/ElementType.h
    mgpu/Runtime/Finding.h
    mgpu/Runtime/Options.h
    mgpu/Runtime/Recording.h
    mgpu/Runtime/Session.h
    mgpu/Runtime/Site.h
    mgpu/Runtime/Terms.def
    mgpu/Runtime/Vocabulary.h
    mgpu/Transforms/Passes.h)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES include/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE
  FILES_MATCHING PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)
install(FILES python/mgpu_interpret/report.schema.json LICENSE
  DESTINATION ${CMAKE_INSTALL_DATADIR}/mgpu)

configure_file(cmake/MGPUConfig.cmake.in package/MGPUConfig.cmake @ONLY)
write_basic_package_version_file(package/MGPUConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
