if(TARGET dbbench)
  winnow_add_tests(dbbench_tests winnow_bench)
  add_dependencies(dbbench_tests dbbench)
  target_compile_definitions(dbbench_tests PRIVATE
    DBBENCH_TOOL="$<TARGET_FILE:dbbench>" RACE_SCRIPT="${PROJECT_SOURCE_DIR}/tools/race.sh")
endif()

if(TARGET dbbench)
  winnow_add_pytests(Dbbench DBBENCH=$<TARGET_FILE:dbbench>)
endif()
