winnow_add_tests(filter_tests winnow_filter)
target_compile_definitions(filter_tests PRIVATE
  WINNOW_GOLDEN_FILTERS="${PROJECT_SOURCE_DIR}/tests/golden/filters")
