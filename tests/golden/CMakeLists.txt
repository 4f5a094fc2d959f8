winnow_add_tests(golden_tests winnow_fixture)
target_sources(golden_tests PRIVATE sample_store.cc)
target_compile_definitions(golden_tests PRIVATE WINNOW_GOLDEN="${CMAKE_CURRENT_SOURCE_DIR}")

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  return()
endif()

set(writer_sources write_sample_store.cc sample_store.cc ../support/sim_executor.cc)
add_executable(write_sample_store ${writer_sources})
target_link_libraries(write_sample_store PRIVATE winnow)

# The same program and the whole library again, with the other kind of char.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("static_assert(char(-1) < 0); int main() {}" WINNOW_CHAR_IS_SIGNED)
add_executable(write_sample_store_other_char ${writer_sources})
foreach(library IN ITEMS winnow_filter winnow)
  get_target_property(sources ${library} SOURCES)
  get_target_property(dependencies ${library} LINK_LIBRARIES)
  list(REMOVE_ITEM dependencies winnow_filter)
  target_sources(write_sample_store_other_char PRIVATE ${sources})
  target_link_libraries(write_sample_store_other_char PRIVATE ${dependencies})
endforeach()
target_compile_options(write_sample_store_other_char PRIVATE
  $<IF:$<BOOL:${WINNOW_CHAR_IS_SIGNED}>,-funsigned-char,-fsigned-char>)

foreach(target IN ITEMS write_sample_store write_sample_store_other_char)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin UNITY_BUILD_BATCH_SIZE 0)
endforeach()
# Its sources are linted as the libraries.
set_target_properties(write_sample_store_other_char PROPERTIES
  EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON)

add_test(NAME SampleStore.HasTheSameFilesUnderSignedAndUnsignedChar
  COMMAND sh -c "rm -rf one other && \"$0\" one && \"$1\" other && diff -r one other"
          $<TARGET_FILE:write_sample_store> $<TARGET_FILE:write_sample_store_other_char>)
