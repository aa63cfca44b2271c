find_package(nlohmann_json CONFIG REQUIRED)

add_library(sluice_random_program OBJECT abi/random_program.cc)

sluice_test(abi_test THREADED SOURCES abi/abi_test.cc
            LIBRARIES sluice_random_program sluice_runtime)
sluice_test(process_test THREADED SOURCES abi/process_test.cc
            LIBRARIES sluice_random_program sluice_runtime nlohmann_json::nlohmann_json)
sluice_test(serial_test SOURCES abi/serial_test.cc abi/sites_test.cc
            LIBRARIES sluice_random_program sluice_serial)
sluice_test(parts_test SOURCES memory/block_cache_test.cc cluster/cluster_parts_test.cc base/interval_map_test.cc
                               memory/large_blocks_test.cc parts_test.cc window/dependency_patterns_test.cc
            LIBRARIES sluice_cluster_parts sluice_memory sluice_placement)
sluice_test(speculation_parts_test
            SOURCES speculation/speculation_parts_test.cc ../../runtime/speculation/page_roles.cc
            LIBRARIES sluice_memory)
sluice_test(math_test THREADED SOURCES math/routines_test.cc math/verdicts_test.cc
            LIBRARIES sluice_math_check sluice_runtime)
sluice_test(dispatcher_test SOURCES daemon/dispatch/dispatcher_test.cc LIBRARIES sluice_dispatcher)
sluice_test(other_threads_test THREADED SOURCES base/other_threads_test.cc LIBRARIES sluice_other_threads)
sluice_test(rows_test THREADED SOURCES abi/rows_test.cc LIBRARIES sluice_runtime)
sluice_test(panels_test SOURCES abi/panels_test.cc LIBRARIES sluice_runtime ENVIRONMENT SLUICE_WORKERS=1)

foreach(workers 1 2 5)
  foreach(seed "" 1 2)
    add_test(NAME abi.workers${workers}.stress${seed} COMMAND abi_test)
    set_tests_properties(abi.workers${workers}.stress${seed} PROPERTIES
      TIMEOUT 600 ENVIRONMENT "SLUICE_WORKERS=${workers};SLUICE_STRESS=${seed}")
  endforeach()
endforeach()
