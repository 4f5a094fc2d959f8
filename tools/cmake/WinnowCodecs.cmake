# Looks for the libraries with which the store compresses, hashes and normalises, and makes a
# winnow_deps:: target of each. Those that are not found are named in winnow_missing_codecs, since
# only the includer knows whether it needs them. The installed package includes this file too.
set(winnow_missing_codecs "")
foreach(winnow_header IN ITEMS snappy.h lz4.h zstd.h sodium.h uriparser/Uri.h utf8proc.h)
  string(REGEX MATCH "^[a-z0-9]+" winnow_codec ${winnow_header})
  if(TARGET winnow_deps::${winnow_codec})
    continue()
  endif()
  find_path(WINNOW_${winnow_codec}_INCLUDE_DIR ${winnow_header})
  find_library(WINNOW_${winnow_codec}_LIBRARY ${winnow_codec})
  if(WINNOW_${winnow_codec}_INCLUDE_DIR AND WINNOW_${winnow_codec}_LIBRARY)
    add_library(winnow_deps::${winnow_codec} UNKNOWN IMPORTED)
    set_target_properties(winnow_deps::${winnow_codec} PROPERTIES
      IMPORTED_LOCATION ${WINNOW_${winnow_codec}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${WINNOW_${winnow_codec}_INCLUDE_DIR})
  else()
    list(APPEND winnow_missing_codecs ${winnow_codec})
  endif()
endforeach()
list(JOIN winnow_missing_codecs ", " winnow_missing_codecs)
