winnow_add_tests(golden_tests winnow_fixture)
target_sources(golden_tests PRIVATE sample_store.cc)
target_compile_definitions(golden_tests PRIVATE WINNOW_GOLDEN="${CMAKE_CURRENT_SOURCE_DIR}")

add_executable(write_sample_store write_sample_store.cc sample_store.cc)
target_compile_options(write_sample_store PRIVATE -O0)
target_link_libraries(write_sample_store PRIVATE winnow winnow_test_support)
set_target_properties(write_sample_store PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
