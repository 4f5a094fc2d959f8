winnow_add_tests(table_tests winnow)
