add_library(sluice_fuzz_parsers OBJECT fuzz_parsers.cc)
target_link_libraries(sluice_fuzz_parsers PUBLIC sluice_nic_load sluice_nic_wire)
if(SLUICE_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz_parsers)
  target_link_libraries(fuzz_parsers PRIVATE sluice_fuzz_parsers -fsanitize=fuzzer)
  return()
endif()

find_package(rapidcheck CONFIG REQUIRED)
sluice_test(scheduler_test SOURCES request_scheduler_test.cc scheduler_test.cc
            LIBRARIES sluice_nic_core rapidcheck)

add_library(sluice_random_graphs STATIC random_graphs.cc)
target_link_libraries(sluice_random_graphs PUBLIC sluice_nic GTest::gtest Threads::Threads)
target_compile_options(sluice_random_graphs PRIVATE -O0)
sluice_test(home_test THREADED SOURCES home_test.cc offload_test.cc pager_test.cc
            LIBRARIES sluice_random_graphs sluice_nic_wire)

sluice_test(wire_test SOURCES card_test.cc channel_test.cc fuzz_parsers_test.cc
            LIBRARIES sluice_fuzz_parsers)
sluice_test(simulation_test SOURCES simulation_test.cc LIBRARIES sluice_nic_sim)
