cmake_minimum_required(VERSION 3.21)
project(winnow VERSION 1.0.0 LANGUAGES CXX
  DESCRIPTION "An embedded key-value store that is fast on absent keys")

option(WINNOW_BUILD_STORE "Build the store; without it, only the filter library is built" ON)
option(WINNOW_BUILD_TOOLS "Build dbbench, sstdump and winnow" ${PROJECT_IS_TOP_LEVEL})
option(WINNOW_BUILD_C "Build the C library" ${PROJECT_IS_TOP_LEVEL})
option(WINNOW_BUILD_PYTHON "Build the Python extension (needs pybind11)" OFF)
option(WINNOW_ASSERTIONS "Check internal preconditions, at some cost in speed" OFF)
option(WINNOW_WERROR "Treat warnings in the libraries and tools as errors" OFF)
option(WINNOW_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests (needs GoogleTest)" OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(CCACHE_PROGRAM ccache)
  if(CCACHE_PROGRAM AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  endif()
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
if(WINNOW_ASSERTIONS)
  # A property of this folder: it reaches every target below, and no program that links them.
  add_compile_definitions(WINNOW_ASSERTIONS)
endif()
include(GNUInstallDirs)
include(tools/cmake/WinnowDependencies.cmake)
include(tools/cmake/WinnowTargets.cmake)

winnow_add_library(winnow_filter EXPORT_NAME filter FOLDERS util filter)
target_include_directories(winnow_filter SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(winnow_filter PUBLIC
  absl::status absl::statusor absl::strings absl::str_format absl::time Threads::Threads)

if(WINNOW_BUILD_STORE)
  winnow_add_library(winnow EXPORT_NAME winnow FOLDERS table db)
  target_link_libraries(winnow
    PUBLIC winnow_filter absl::function_ref
    PRIVATE absl::cleanup absl::flat_hash_map absl::inlined_vector
            winnow_deps::snappy winnow_deps::lz4 winnow_deps::zstd)

  if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
    set(WINNOW_BUILD_TESTS ON)
    enable_testing()
  endif()
  if(WINNOW_BUILD_TOOLS)
    add_subdirectory(tools)
  endif()
  if(WINNOW_BUILD_C)
    add_subdirectory(bindings/c)
  endif()
  if(WINNOW_BUILD_PYTHON)
    add_subdirectory(bindings/python)
  endif()
  if(WINNOW_BUILD_TESTS)
    add_subdirectory(tests)
  endif()
endif()
include(tools/cmake/WinnowInstall.cmake)
