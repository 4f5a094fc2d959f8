add_library(winnow_simulator STATIC
  damaged_copy.cc fault_injector.cc frontier_checks.cc model.cc observer.cc read_checks.cc
  set_checks.cc simulated_frontier.cc simulated_sets.cc simulated_store.cc simulation.cc workload.cc
  write_call.cc)
winnow_source_settings(winnow_simulator)
target_compile_options(winnow_simulator PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(winnow_simulator PUBLIC winnow winnow_test_support)

winnow_add_tests(simulator_test winnow_simulator)
