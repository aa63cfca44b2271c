find_package(rapidcheck CONFIG REQUIRED)
sluice_test(scheduler_test SOURCES scheduler_test.cc
            LIBRARIES sluice_nic_core rapidcheck)
sluice_test(embedded_home_test SOURCES embedded_home_test.cc
            LIBRARIES sluice_nic Threads::Threads)
