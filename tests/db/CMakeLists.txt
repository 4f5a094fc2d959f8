# Its folders mirror the rooms of db/.
winnow_add_tests(db_tests winnow_fixture)
