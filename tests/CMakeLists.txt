find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Test code is optimised lightly: it compiles faster, and the time goes into the libraries. With a
# sanitizer that goes further, and only the libraries are checked for undefined behaviour.
set(light_options -Og)
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set(light_options -O0 -fno-sanitize=undefined)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(winnow_test_support STATIC ${support_sources})
target_include_directories(winnow_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(winnow_test_support PUBLIC winnow_filter GTest::gmock)
# Apart, so that its operator new and delete are not inlined into other code.
set_source_files_properties(support/allocation_faults.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The programs that have tests for ThreadSanitizer: those with "Concurrent" in their name.
add_custom_target(concurrent_tests)

# One test program from every *_test.cc in or below the current folder, linked with the given libraries.
function(winnow_add_tests target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${target} ${sources})
  target_compile_options(${target} PRIVATE ${light_options})
  target_link_libraries(${target} PRIVATE ${ARGN} winnow_test_support GTest::gmock_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} concurrent REGEX "^TEST.*Concurrent")
    if(concurrent)
      add_dependencies(concurrent_tests ${target})
    endif()
  endforeach()
endfunction()

# One test named PREFIX.FILE for each *_test.py in the current folder. The other arguments are
# NAME=VALUE for its environment.
find_program(WINNOW_PYTEST NAMES pytest-3 pytest)
if(TARGET winnow_python)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(WINNOW_PYTEST ${Python_EXECUTABLE} -m pytest)
endif()
function(winnow_add_pytests prefix)
  if(NOT WINNOW_PYTEST)
    return()
  endif()
  file(GLOB tests CONFIGURE_DEPENDS *_test.py)
  foreach(test IN LISTS tests)
    get_filename_component(name ${test} NAME_WE)
    add_test(NAME ${prefix}.${name} COMMAND ${WINNOW_PYTEST} -q -p no:cacheprovider ${test})
    set_tests_properties(${prefix}.${name} PROPERTIES
      TIMEOUT 600 ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;${sanitized};${ARGN}")
  endforeach()
endfunction()

# What a test needs in its environment to import the package. Python and the server are not built
# with the sanitizers, so their library is loaded first, and leaks of their own are let pass.
set(with_package PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  set(sanitized WINNOW_SANITIZED=1 WINNOW_RUNS=1)
  set(preload "")
  foreach(library IN ITEMS libasan.so libstdc++.so)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preload "${path}:")
  endforeach()
  list(APPEND with_package LD_PRELOAD=${preload} ASAN_OPTIONS=detect_leaks=0)
endif()

# A libFuzzer target. The plain build only compiles it, which keeps it building and linted.
add_custom_target(fuzzers)
function(winnow_add_fuzzer target source)
  if(WINNOW_FUZZ)
    add_executable(${target} ${source})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${target})
  else()
    add_library(${target} OBJECT ${source})
    target_compile_options(${target} PRIVATE -O0)
    if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
      set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

winnow_add_subfolders()
