find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
Python_add_library(winnow_python MODULE WITH_SOABI ${sources})
winnow_source_settings(winnow_python)
target_link_libraries(winnow_python PRIVATE winnow absl::cleanup pybind11::headers)
target_link_options(winnow_python PRIVATE LINKER:--exclude-libs,ALL)

# With PYTHONPATH set to the build's python folder, the package can be imported from there.
set(package ${PROJECT_BINARY_DIR}/python/winnow)
set_target_properties(winnow_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package}
  CXX_VISIBILITY_PRESET hidden)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/winnow winnow/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/winnow/${module} ${package}/${module} SYMBOLIC)
endforeach()

# Only a wheel asks for this component.
install(TARGETS winnow_python LIBRARY DESTINATION winnow COMPONENT python EXCLUDE_FROM_ALL)
