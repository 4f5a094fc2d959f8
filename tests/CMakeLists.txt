find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(winnow_test_support STATIC ${support_sources})
target_include_directories(winnow_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(winnow_test_support PUBLIC winnow_filter GTest::gmock)
# Apart, so that its operator new and delete are not inlined into other code.
set_source_files_properties(support/allocation_faults.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The programs that have tests for ThreadSanitizer: those with "Concurrent" in their name.
add_custom_target(concurrent_tests)

# One test program from every *_test.cc in or below the current folder, linked with the given libraries.
# Test code is optimised lightly: it compiles faster, and the time goes into the libraries.
function(winnow_add_tests target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${target} ${sources})
  target_compile_options(${target} PRIVATE -Og)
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

# A libFuzzer target. Other builds only compile it, which keeps it building and linted.
add_custom_target(fuzzers)
function(winnow_add_fuzzer target source)
  if(WINNOW_FUZZ)
    add_executable(${target} ${source})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${target})
  else()
    add_library(${target} OBJECT ${source})
    target_compile_options(${target} PRIVATE -O0)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

winnow_add_subfolders()
