# Runs each program in docs/examples and each C++ block of the manual, and compares what it prints
# with its "// Prints: " comments. To compile the headers once, all go into one program, each in a
# namespace of its own.
set(includes "")
set(bodies "")
set(dispatch "")

function(add_example name source code)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  string(REGEX MATCHALL "#include [^\n]*\n" own_includes "${code}")
  string(REGEX REPLACE "#include [^\n]*\n" "" code "${code}")
  string(JOIN "" includes "${includes}" ${own_includes})
  set(includes "${includes}" PARENT_SCOPE)
  set(bodies "${bodies}namespace ${name} {\n${code}}\n" PARENT_SCOPE)
  set(dispatch "${dispatch}  if (name == \"${name}\") return ${name}::main();\n" PARENT_SCOPE)

  string(REGEX MATCHALL "// Prints: [^\n]*\n" printed "${code}")
  list(TRANSFORM printed REPLACE "// Prints: " "")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.expected "" ${printed})
  add_test(NAME Example.${name}
    COMMAND sh -c "rm -rf $1 && mkdir $1 && cd $1 && \"$0\" $1 >printed && diff ../$1.expected printed"
            $<TARGET_FILE:examples> ${name})
endfunction()

file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/examples/*.cc)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  file(READ ${program} code)
  add_example(${name} ${program} "${code}")
endforeach()

file(READ ${PROJECT_SOURCE_DIR}/README.md page)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${page}")
add_example(SlowReadme ${PROJECT_SOURCE_DIR}/README.md "${CMAKE_MATCH_1}")

file(READ ${PROJECT_SOURCE_DIR}/docs/filter-library.md page)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${page}")
add_example(filter_library ${PROJECT_SOURCE_DIR}/docs/filter-library.md "${CMAKE_MATCH_1}")

# The guide's first block is a program. Each later one takes the place of that one's last paragraph.
set(guide ${PROJECT_SOURCE_DIR}/docs/api.md)
file(READ ${guide} page)
set(count 0)
while(page MATCHES "```cpp\n([^`]*)```(.*)")
  set(code "${CMAKE_MATCH_1}")
  set(page "${CMAKE_MATCH_2}")
  math(EXPR count "${count} + 1")
  if(count EQUAL 1)
    string(FIND "${code}" "\n\n" last_paragraph REVERSE)
    string(SUBSTRING "${code}" 0 ${last_paragraph} opening)
  else()
    set(code "${opening}\n${code}return 0;\n}\n")
  endif()
  add_example(api_block_${count} ${guide} "${code}")
endwhile()

file(CONFIGURE OUTPUT examples.cc @ONLY CONTENT [[
@includes@
@bodies@
int main(int, char** argv) {
  const std::string_view name = argv[1];
@dispatch@
  return 2;
}
]])
add_executable(examples ${CMAKE_CURRENT_BINARY_DIR}/examples.cc)
target_compile_options(examples PRIVATE -O0 -Wall -Wextra)
target_link_libraries(examples PRIVATE winnow)
set_target_properties(examples PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
