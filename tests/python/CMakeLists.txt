if(TARGET winnow_python)
  winnow_add_pytests(Python ${with_package})
endif()
