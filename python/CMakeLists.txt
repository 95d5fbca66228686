find_package(Python 3.12 REQUIRED
  COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS
  Native.cpp NativePtx.cpp NativeReports.cpp)
target_include_directories(_native PRIVATE
  ../lib/CAPI ../lib/Frontend ../lib/Report)
if(SKBUILD)
  target_link_libraries(_native PRIVATE MGPUWheel)
  set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/_bin)
  install(TARGETS _native LIBRARY DESTINATION mgpu_interpret)
  include(../cmake/Licences.cmake)
else()
  target_link_libraries(_native PRIVATE MGPUCAPI)
endif()
