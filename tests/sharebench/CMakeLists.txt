if(TARGET sharebench AND NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  winnow_add_pytests(Sharebench SHAREBENCH=$<TARGET_FILE:sharebench>)
endif()
