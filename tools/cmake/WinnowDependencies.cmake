# Finds what the libraries are built from.
find_package(Threads REQUIRED)
if(NOT TARGET absl::status)
  find_package(absl CONFIG REQUIRED)
endif()

# XXH3's values reach the disk, and they changed from release to release until 0.8.0.
function(winnow_check_xxhash_version header)
  file(STRINGS ${header} parts REGEX "^# *define +XXH_VERSION_(MAJOR|MINOR|RELEASE) +[0-9]+")
  string(REGEX MATCHALL "[0-9]+" version "${parts}")
  list(JOIN version . version)
  if(NOT version VERSION_GREATER_EQUAL 0.8.0)
    message(FATAL_ERROR
      "Winnow needs xxHash 0.8.0 or later, but ${header} is version \"${version}\". Earlier "
      "versions give other hashes, so no other build could read this one's files. Install a newer "
      "xxHash, and name its header's folder with -DXXHASH_INCLUDE_DIR.")
  endif()
endfunction()
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
winnow_check_xxhash_version(${XXHASH_INCLUDE_DIR}/xxhash.h)

if(WINNOW_BUILD_STORE)
  include(${CMAKE_CURRENT_LIST_DIR}/WinnowCodecs.cmake)
  if(winnow_missing_codecs AND PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR
      "The store needs libraries that were not found: ${winnow_missing_codecs}. Install them, or "
      "build the filters alone with -DWINNOW_BUILD_STORE=OFF.")
  elseif(winnow_missing_codecs)
    # The enclosing project may want only the filters.
    message(STATUS "Winnow: there is no winnow::winnow, only winnow::filter, because these were "
                   "not found: ${winnow_missing_codecs}")
    set(WINNOW_BUILD_STORE OFF)
  endif()
endif()
