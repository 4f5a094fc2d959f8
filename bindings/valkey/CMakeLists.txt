file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(winnow_valkey MODULE ${sources})
winnow_source_settings(winnow_valkey)
target_link_libraries(winnow_valkey PRIVATE
  winnow winnow_deps::zstd absl::cleanup absl::flat_hash_map absl::flat_hash_set)
# The server unloads a module that fails to start, and the engine's threads may still be ending.
target_link_options(winnow_valkey PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(winnow_valkey PROPERTIES
  PREFIX ""
  OUTPUT_NAME winnow-valkey
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  CXX_VISIBILITY_PRESET hidden)
if(BUILD_SHARED_LIBS)
  set_target_properties(winnow_valkey PROPERTIES INSTALL_RPATH $ORIGIN)
endif()

# The server refuses a module that is not executable.
install(TARGETS winnow_valkey LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
