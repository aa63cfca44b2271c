add_library(sluice_fuzz_parsers OBJECT wire/fuzz_parsers.cc)
target_link_libraries(sluice_fuzz_parsers PUBLIC sluice_nic_load sluice_nic_wire)
if(SLUICE_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz_parsers)
  target_link_libraries(fuzz_parsers PRIVATE sluice_fuzz_parsers -fsanitize=fuzzer)
  return()
endif()

find_package(rapidcheck CONFIG REQUIRED)
sluice_test(scheduler_test SOURCES core/request_scheduler_test.cc core/scheduler_test.cc
            LIBRARIES sluice_nic_core rapidcheck)

add_library(sluice_random_graphs STATIC modes/random_graphs.cc)
target_link_libraries(sluice_random_graphs PUBLIC sluice_nic GTest::gtest Threads::Threads)
target_compile_options(sluice_random_graphs PRIVATE -O0)
sluice_test(home_test THREADED SOURCES modes/modes_test.cc modes/offload_test.cc modes/pager_test.cc
            LIBRARIES sluice_random_graphs sluice_nic_wire)

sluice_test(wire_test SOURCES card/card_test.cc wire/channel_test.cc wire/fuzz_parsers_test.cc
            LIBRARIES sluice_fuzz_parsers)
sluice_test(simulation_test SOURCES sim/simulation_test.cc LIBRARIES sluice_nic_sim)
