# A program of its own, because it replaces operator new.
winnow_add_tests(allocation_tests winnow_fixture)
