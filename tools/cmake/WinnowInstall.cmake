# Installs the headers, the libraries, the CMake package and the pkg-config files.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/winnow)

# Paths are relative to the .pc file, so `cmake --install --prefix` may put them anywhere.
file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Each library is exported by itself, so that the filters can be imported without the codecs.
function(winnow_install_library target name)
  install(TARGETS ${target} EXPORT ${name}-targets)
  install(EXPORT ${name}-targets NAMESPACE winnow:: DESTINATION ${package_dir})
  configure_file(tools/cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

winnow_install_library(winnow_filter winnow-filter)
if(WINNOW_BUILD_STORE)
  winnow_install_library(winnow winnow)
endif()

install(DIRECTORY include/winnow TYPE INCLUDE)
write_basic_package_version_file(winnow-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  tools/cmake/winnow-config.cmake
  tools/cmake/WinnowCodecs.cmake
  ${PROJECT_BINARY_DIR}/winnow-config-version.cmake
  DESTINATION ${package_dir})
