# All but main is a library, so that the tests can run it against an engine that lies.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(winnow_bench STATIC
  ${sources} engines/engines.cc engines/hash_set_engine.cc engines/winnow_engine.cc)
winnow_source_settings(winnow_bench)
target_link_libraries(winnow_bench
  PUBLIC winnow winnow_tools_common absl::cleanup PRIVATE absl::flat_hash_set)
set_target_properties(winnow_bench PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# Builds a peer in if its library is found. CMAKE_PREFIX_PATH chooses among several builds of it.
option(WINNOW_BENCH_PEERS "Let dbbench run the peers that are installed" ON)
function(winnow_add_peer name header)
  string(TOUPPER ${name} upper)
  find_path(WINNOW_${name}_INCLUDE_DIR ${header})
  find_library(WINNOW_${name}_LIBRARY ${name})
  if(NOT WINNOW_BENCH_PEERS OR NOT WINNOW_${name}_INCLUDE_DIR OR NOT WINNOW_${name}_LIBRARY)
    message(STATUS "dbbench: without ${name}")
    return()
  endif()
  message(STATUS "dbbench: with ${WINNOW_${name}_LIBRARY}")
  target_sources(winnow_bench PRIVATE engines/${name}_engine.cc)
  set_source_files_properties(engines/${name}_engine.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(winnow_bench SYSTEM PRIVATE ${WINNOW_${name}_INCLUDE_DIR})
  target_link_libraries(winnow_bench PRIVATE ${WINNOW_${name}_LIBRARY})
  target_compile_definitions(winnow_bench PUBLIC WINNOW_HAVE_${upper})
endfunction()

winnow_add_peer(rocksdb rocksdb/db.h)
winnow_add_peer(leveldb leveldb/db.h)
winnow_add_peer(lmdb lmdb.h)

# LevelDB has no type information, so its subclasses cannot have any, nor can UBSan check them.
set_source_files_properties(engines/leveldb_engine.cc PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-rtti)
target_compile_options(winnow_bench PRIVATE -fno-sanitize=vptr)
# A peer from another prefix may need the newer C++ library beside it, which is found at run time.
target_link_options(winnow_bench INTERFACE LINKER:--allow-shlib-undefined)

add_executable(dbbench main.cc)
winnow_source_settings(dbbench)
target_link_libraries(dbbench PRIVATE winnow_bench)
set_target_properties(dbbench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
winnow_install_tool(dbbench dbbench)
