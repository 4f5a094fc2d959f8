if(NOT TARGET winnow_valkey)
  return()
endif()
winnow_add_fuzzer(chunk_fuzzer chunk_fuzzer.cc winnow)
target_sources(chunk_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/bindings/valkey/store/chunk.cc)

if(NOT TARGET winnow_python)
  return()
endif()
winnow_add_pytests(Valkey ${with_package}
  PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tools/valkey:${PROJECT_SOURCE_DIR}/tests/python
  WINNOW_VALKEY_MODULE=$<TARGET_FILE:winnow_valkey>
  WINNOW_VALKEY_SERVER=redis-server)
