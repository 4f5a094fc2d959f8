if(NOT WINNOW_BUILD_TOOLS)
  return()
endif()

winnow_add_tests(winnow_cli_tests winnow winnow_rows)
add_dependencies(winnow_cli_tests winnow_cli)
target_compile_definitions(winnow_cli_tests PRIVATE
  WINNOW_TOOL="$<TARGET_FILE:winnow_cli>" WINNOW_MANUAL="${PROJECT_SOURCE_DIR}/docs/winnow.md")

find_package(leveldb CONFIG QUIET)
if(leveldb_FOUND AND ISAL_LIBRARY)
  target_link_libraries(winnow_cli_tests PRIVATE leveldb::leveldb)
  target_compile_definitions(winnow_cli_tests PRIVATE WINNOW_HAVE_LEVELDB)
  # LevelDB is built without RTTI, and one test derives from its Comparator.
  set_source_files_properties(reverse_comparator.cc PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-rtti)
  target_sources(winnow_cli_tests PRIVATE reverse_comparator.cc)
  # For the same reason, UBSan cannot check the dynamic type of LevelDB's objects.
  target_compile_options(winnow_cli_tests PRIVATE -fno-sanitize=vptr)
endif()

winnow_add_pytests(Tool WINNOW=$<TARGET_FILE:winnow_cli>)
winnow_add_fuzzer(rows_fuzzer rows_fuzzer.cc winnow_rows)
