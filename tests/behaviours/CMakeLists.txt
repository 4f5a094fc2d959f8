if(NOT TARGET winnow_c OR NOT TARGET winnow_python OR NOT TARGET winnow_cli)
  return()
endif()
enable_language(C)

add_executable(cpp_driver driver.cc)
target_link_libraries(cpp_driver PRIVATE winnow)
add_executable(c_driver driver.c)
target_link_libraries(c_driver PRIVATE winnow_c)
target_compile_options(cpp_driver PRIVATE -O0 -Wall -Wextra)
target_compile_options(c_driver PRIVATE -O0 -Wall -Wextra)
set_target_properties(cpp_driver c_driver PROPERTIES
  LINKER_LANGUAGE CXX  # For the sanitizers' flags.
  UNITY_BUILD OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

if(TARGET winnow_valkey)
  set(with_server PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tools/valkey
    WINNOW_VALKEY_MODULE=$<TARGET_FILE:winnow_valkey> WINNOW_VALKEY_SERVER=redis-server)
endif()
winnow_add_pytests(Behaviours ${with_package} ${with_server} WINNOW=$<TARGET_FILE:winnow_cli>
  CPP_DRIVER=$<TARGET_FILE:cpp_driver> C_DRIVER=$<TARGET_FILE:c_driver>)
