if(TARGET filterbench)
  winnow_add_pytests(Filterbench FILTERBENCH=$<TARGET_FILE:filterbench>)
endif()
