# Installs the headers, the libraries, the CMake package and the pkg-config files.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/winnow)

install(TARGETS winnow winnow_filter EXPORT winnow-targets)
install(DIRECTORY include/winnow TYPE INCLUDE)
install(EXPORT winnow-targets NAMESPACE winnow:: DESTINATION ${package_dir})
write_basic_package_version_file(winnow-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  tools/cmake/winnow-config.cmake
  tools/cmake/WinnowDependencies.cmake
  ${PROJECT_BINARY_DIR}/winnow-config-version.cmake
  DESTINATION ${package_dir})

# Paths are relative to the .pc file, so `cmake --install --prefix` may put them anywhere.
file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name IN ITEMS winnow winnow-filter)
  configure_file(tools/cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
