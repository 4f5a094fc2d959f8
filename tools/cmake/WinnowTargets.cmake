# Gives a target the project's internal headers and its warnings.
function(winnow_source_settings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Clang's -Wconversion includes changes of sign, and g++'s does not.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wconversion -Wno-sign-conversion $<$<BOOL:${WINNOW_WERROR}>:-Werror>)
  if(WINNOW_PRECOMPILE)
    # Nearly every file includes these, so they hide no missing include that would show without.
    target_precompile_headers(${target} PRIVATE
      <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/time/time.h>)
  endif()
endfunction()

# An installable library made of every source file in FOLDERS, known as winnow::EXPORT_NAME.
function(winnow_add_library target)
  cmake_parse_arguments(arg "" EXPORT_NAME FOLDERS ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND "/*.cc")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_library(${target} ${sources})
  add_library(winnow::${arg_EXPORT_NAME} ALIAS ${target})
  winnow_source_settings(${target})
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${arg_EXPORT_NAME}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

# Adds each subfolder of the current folder that has a CMakeLists.txt.
function(winnow_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
