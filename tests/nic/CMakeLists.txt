find_package(rapidcheck CONFIG REQUIRED)
sluice_test(scheduler_test SOURCES scheduler_test.cc
            LIBRARIES sluice_nic_core rapidcheck)
