winnow_add_subfolders()
