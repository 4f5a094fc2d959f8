# C99 programs against the shared library, each in an empty folder and under valgrind.
if(NOT TARGET winnow_c)
  return()
endif()
enable_language(C)

set(checker "")
if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set(checker "${CMAKE_CURRENT_SOURCE_DIR}/valgrind.sh")
endif()

# Passes if the program succeeds, and prints just what its "/* Prints: ... */" comments say.
function(add_c_test name source)
  add_executable(c_${name} ${source})
  target_compile_options(c_${name} PRIVATE
    -O0 -Wall -Wextra -Wpedantic -Wconversion $<$<BOOL:${WINNOW_WERROR}>:-Werror>)
  target_link_libraries(c_${name} PRIVATE winnow_c)
  set_target_properties(c_${name} PROPERTIES
    C_STANDARD 99
    C_EXTENSIONS OFF
    UNITY_BUILD OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(NOT checker)
    set_target_properties(c_${name} PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers' flags.
  endif()

  file(READ ${source} code)
  string(REGEX MATCHALL "Prints: [^\n]* \\*/" printed "${code}")
  list(TRANSFORM printed REPLACE "Prints: (.*) \\*/" "\\1\n")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.expected "" ${printed})
  add_test(NAME C.${name}
    COMMAND sh -c "rm -rf $0 && mkdir $0 && cd $0 && \"$@\" >printed && diff ../$0.expected printed"
            ${name} ${checker} $<TARGET_FILE:c_${name}>)
endfunction()

foreach(name IN ITEMS store_test frontier_test near_set_test filter_test bad_input_test)
  add_c_test(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c)
endforeach()

# The page's first block is a program. Each later one takes the place of that one's middle, between
# its last two blank lines.
set(guide ${PROJECT_SOURCE_DIR}/docs/c.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guide})
file(READ ${guide} page)
set(count 0)
while(page MATCHES "```c\n([^`]*)```(.*)")
  set(code "${CMAKE_MATCH_1}")
  set(page "${CMAKE_MATCH_2}")
  math(EXPR count "${count} + 1")
  if(count EQUAL 1)
    string(REGEX MATCH "^(.*\n)\n.*\n\n(.*)$" matched "${code}")
    set(opening "${CMAKE_MATCH_1}")
    set(ending "${CMAKE_MATCH_2}")
  else()
    set(code "${opening}${code}${ending}")
  endif()
  file(CONFIGURE OUTPUT block_${count}.c CONTENT "@code@" @ONLY)
  add_c_test(block_${count} ${CMAKE_CURRENT_BINARY_DIR}/block_${count}.c)
endwhile()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md page)
string(REGEX MATCH "```c\n([^`]*)```" block "${page}")
file(CONFIGURE OUTPUT readme.c CONTENT "@CMAKE_MATCH_1@" @ONLY)
set(checker "")  # The word list is too long for valgrind.
add_c_test(SlowReadme ${CMAKE_CURRENT_BINARY_DIR}/readme.c)

add_test(NAME C.ExportsJustTheFunctionsOfItsHeader
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh
          $<TARGET_FILE:winnow_c> ${PROJECT_SOURCE_DIR}/include/winnow/c.h)
