sluice_test(cache_test SOURCES directory_test.cc simulator_test.cc
            LIBRARIES sluice_cache_sim)
sluice_test(cache_allocation_test SOURCES allocation_test.cc LIBRARIES sluice_cache)
