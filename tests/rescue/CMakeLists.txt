winnow_add_tests(rescue_tests winnow)
