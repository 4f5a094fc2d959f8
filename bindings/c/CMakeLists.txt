file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(winnow_c SHARED ${sources})
add_library(winnow::c ALIAS winnow_c)
winnow_source_settings(winnow_c)
target_include_directories(winnow_c PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Its users link nothing else, so the installed target does not name the C++ library.
target_link_libraries(winnow_c PRIVATE $<BUILD_INTERFACE:winnow>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(winnow_c PRIVATE LINKER:--version-script=${exports})
set_target_properties(winnow_c PROPERTIES
  OUTPUT_NAME winnow
  EXPORT_NAME c
  SOVERSION 1  # That of the C ABI, which only grows, whatever the release.
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}  # Apart from the C++ library of this name.
  LINK_DEPENDS ${exports}
  INTERFACE_COMPILE_FEATURES "")  # Its users need no C++.
if(BUILD_SHARED_LIBS)
  set_target_properties(winnow_c PROPERTIES INSTALL_RPATH $ORIGIN)
endif()
