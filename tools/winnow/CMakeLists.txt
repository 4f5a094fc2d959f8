# The file formats of rows, apart from the store so that they can be fuzzed.
file(GLOB_RECURSE row_sources CONFIGURE_DEPENDS rows/*.cc)
add_library(winnow_rows STATIC ${row_sources})
winnow_source_settings(winnow_rows)
find_package(simdjson CONFIG REQUIRED)
target_link_libraries(winnow_rows PUBLIC winnow_tools_common PRIVATE simdjson::simdjson)

find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${row_sources})
add_executable(winnow_cli ${sources})
winnow_source_settings(winnow_cli)
set_target_properties(winnow_cli PROPERTIES OUTPUT_NAME winnow)
target_link_libraries(winnow_cli PRIVATE
  winnow winnow_rows absl::cleanup absl::flat_hash_set LibArchive::LibArchive ZLIB::ZLIB
  winnow_deps::zstd)
winnow_install_tool(winnow_cli winnow)

find_package(leveldb CONFIG QUIET)
find_library(ISAL_LIBRARY isal)  # For the CRC-32C of LevelDB's logs.
if(leveldb_FOUND AND ISAL_LIBRARY)
  target_link_libraries(winnow_cli PRIVATE leveldb::leveldb ${ISAL_LIBRARY})
  target_compile_definitions(winnow_cli PRIVATE WINNOW_HAVE_LEVELDB)
  # LevelDB is built without RTTI, so UBSan cannot check the dynamic type of its objects.
  target_compile_options(winnow_cli PRIVATE -fno-sanitize=vptr)
  # Nor can a class that derives from one of them have any.
  set_source_files_properties(load/leveldb_logs.cc PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-rtti)
  set_target_properties(winnow_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  message(STATUS "LevelDB or ISA-L was not found: `winnow import-leveldb` will say so")
endif()
