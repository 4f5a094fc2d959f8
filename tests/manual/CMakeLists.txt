if(TARGET winnow_cli)
  winnow_add_pytests(Manual WINNOW_PROGRAMS=$<TARGET_FILE_DIR:winnow_cli>)
endif()
