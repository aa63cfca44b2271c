find_package(rapidcheck CONFIG REQUIRED)
sluice_test(scheduler_test SOURCES request_scheduler_test.cc scheduler_test.cc
            LIBRARIES sluice_nic_core rapidcheck)

add_library(sluice_random_graphs STATIC random_graphs.cc)
target_link_libraries(sluice_random_graphs PUBLIC sluice_nic GTest::gtest Threads::Threads)
target_compile_options(sluice_random_graphs PRIVATE -O0)
sluice_test(home_test SOURCES home_test.cc LIBRARIES sluice_random_graphs)
