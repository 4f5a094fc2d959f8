if(WINNOW_BUILD_TOOLS)
  winnow_add_tests(common_tests winnow_tools_common)
endif()
