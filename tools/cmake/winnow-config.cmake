# The components are named after their targets: `filter` is winnow::filter, `winnow` is the store,
# winnow::winnow, and `c` is the C library, winnow::c. Naming none asks for the first two. Nothing
# here stops the caller's configure: a missing library makes the package "not found", and
# find_package does with that what it was told.
set(winnow_c_FOUND FALSE)
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/winnow-c-targets.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/winnow-c-targets.cmake)
  set(winnow_c_FOUND TRUE)
elseif(winnow_FIND_REQUIRED_c)
  set(winnow_FOUND FALSE)
  set(winnow_NOT_FOUND_MESSAGE "This Winnow was installed without the C library.")
  return()
endif()
if("${winnow_FIND_COMPONENTS}" STREQUAL "c")
  return()  # It needs no C++ compiler, and no other package.
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
if(NOT TARGET absl::status)
  find_dependency(absl CONFIG)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/winnow-filter-targets.cmake)
set(winnow_filter_FOUND TRUE)

set(winnow_winnow_FOUND FALSE)
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/winnow-targets.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/WinnowCodecs.cmake)
  if(winnow_missing_codecs)
    set(winnow_store_problem "The store needs libraries that were not found: ${winnow_missing_codecs}.")
  else()
    include(${CMAKE_CURRENT_LIST_DIR}/winnow-targets.cmake)
    set(winnow_winnow_FOUND TRUE)
  endif()
else()
  set(winnow_store_problem "This Winnow was installed without the store.")
endif()

if(NOT winnow_winnow_FOUND AND (NOT winnow_FIND_COMPONENTS OR winnow_FIND_REQUIRED_winnow))
  set(winnow_FOUND FALSE)
  set(winnow_NOT_FOUND_MESSAGE
    "${winnow_store_problem} For the filters alone, use find_package(winnow COMPONENTS filter).")
endif()
foreach(winnow_component IN LISTS winnow_FIND_COMPONENTS)
  if(winnow_FIND_REQUIRED_${winnow_component} AND NOT DEFINED winnow_${winnow_component}_FOUND)
    set(winnow_FOUND FALSE)
    set(winnow_NOT_FOUND_MESSAGE
      "There is no component `${winnow_component}`. The components are `c`, `filter` and `winnow`.")
  endif()
endforeach()
