set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css page.js)
file(READ page.css PAGE_STYLE)
file(READ page.js PAGE_SCRIPT)
configure_file(Embedded.h.in Embedded.h @ONLY)

add_library(MGPUReport STATIC
  Document.cpp
  Escape.cpp
  Formats.cpp
  Html.cpp
  Json.cpp
  Merger.cpp
  Paragraphs.cpp
  Reading.cpp
  Sarif.cpp
  Sources.cpp
  Trace.cpp
)
target_include_directories(MGPUReport
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(MGPUReport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(MGPUReport PUBLIC MGPURuntime PRIVATE MGPUUsesMLIR)
mgpu_compile_in_batches(MGPUReport 16)
