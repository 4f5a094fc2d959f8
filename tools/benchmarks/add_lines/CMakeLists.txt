add_executable(add_lines main.cc)
winnow_source_settings(add_lines)
target_link_libraries(add_lines PRIVATE winnow)
# It is not installed, so an ordinary build makes it only when asked for it by name.
if(NOT WINNOW_BUILD_TESTS OR CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set_target_properties(add_lines PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
