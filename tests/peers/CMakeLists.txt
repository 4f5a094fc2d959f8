add_library(winnow_peers STATIC calls.cc linearizer.cc peer.cc take_turns.cc)
winnow_source_settings(winnow_peers)
target_compile_options(winnow_peers PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(winnow_peers PUBLIC winnow_simulator)

winnow_add_tests(peers_test winnow_peers winnow_fixture)
