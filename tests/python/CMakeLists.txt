if(NOT TARGET winnow_python)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  add_test(NAME Python.${name} COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${test})
  set_tests_properties(Python.${name} PROPERTIES
    TIMEOUT 600
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1")
endforeach()
