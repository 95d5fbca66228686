# Puts the licences of the libraries inside a wheel beside its own. They come
# from the packages that the build used. Boost asks for none in a binary.

set(licence_folder ${SKBUILD_METADATA_DIR}/licenses/bundled)

# Installs the first of the files that exists.
function(mgpu_install_licence library)
  foreach(file IN LISTS ARGN)
    if(EXISTS ${file})
      file(REAL_PATH ${file} file)
      install(FILES ${file} DESTINATION ${licence_folder} RENAME ${library}.txt)
      return()
    endif()
  endforeach()
  message(WARNING "The licence of ${library} was not found. Add it before you hand this wheel on.")
endfunction()

mgpu_install_licence(llvm /usr/share/doc/llvm-22-dev/copyright /usr/share/licenses/llvm/LICENSE.TXT)
mgpu_install_licence(highway /usr/share/doc/libhwy-dev/copyright /usr/share/licenses/highway/LICENSE)
if(LLVM_ENABLE_ZSTD)
  mgpu_install_licence(zstd /usr/share/doc/libzstd1/copyright /usr/share/licenses/zstd/LICENSE)
endif()

file(GLOB nanobind_licence ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
mgpu_install_licence(nanobind ${nanobind_licence})

# nanobind's hash map has its licence only in the first comment of its headers.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "*/" end)
string(SUBSTRING "${header}" 0 ${end} notice)
string(REGEX REPLACE "/\\*\\*\n \\* |\n \\* ?" "\n" notice "${notice}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}")
mgpu_install_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
