# Finds what the libraries link against. The installed package includes this file too.
find_package(Threads REQUIRED)
if(NOT TARGET absl::status)
  find_package(absl CONFIG REQUIRED)
endif()

foreach(winnow_codec IN ITEMS snappy lz4 zstd)
  if(NOT TARGET winnow_deps::${winnow_codec})
    find_path(WINNOW_${winnow_codec}_INCLUDE_DIR ${winnow_codec}.h REQUIRED)
    find_library(WINNOW_${winnow_codec}_LIBRARY ${winnow_codec} REQUIRED)
    add_library(winnow_deps::${winnow_codec} UNKNOWN IMPORTED)
    set_target_properties(winnow_deps::${winnow_codec} PROPERTIES
      IMPORTED_LOCATION ${WINNOW_${winnow_codec}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${WINNOW_${winnow_codec}_INCLUDE_DIR})
  endif()
endforeach()
