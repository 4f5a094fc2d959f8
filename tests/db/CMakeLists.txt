winnow_add_tests(db_tests winnow)
