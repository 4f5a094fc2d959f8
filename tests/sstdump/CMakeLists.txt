if(TARGET sstdump)
  winnow_add_tests(sstdump_tests winnow)
  add_dependencies(sstdump_tests sstdump)
  target_compile_definitions(sstdump_tests PRIVATE SSTDUMP_TOOL="$<TARGET_FILE:sstdump>")
endif()

# These tests have dbbench make their tables.
if(TARGET sstdump AND TARGET dbbench)
  winnow_add_pytests(Sstdump SSTDUMP=$<TARGET_FILE:sstdump> DBBENCH=$<TARGET_FILE:dbbench>)
endif()
