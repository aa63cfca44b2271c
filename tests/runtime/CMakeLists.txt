sluice_test(abi_test SOURCES abi_test.cc LIBRARIES sluice_runtime)

foreach(workers 1 2 5)
  foreach(seed "" 1 2)
    add_test(NAME abi.workers${workers}.stress${seed} COMMAND abi_test)
    set_tests_properties(abi.workers${workers}.stress${seed} PROPERTIES
      TIMEOUT 600 ENVIRONMENT "SLUICE_WORKERS=${workers};SLUICE_STRESS=${seed}")
  endforeach()
endforeach()
