sluice_test(driver_test SOURCES driver_test.cc LIBRARIES sluice_driver)
sluice_test(cli_test SOURCES cli_test.cc LIBRARIES sluice_system)
add_dependencies(driver_test sluice_product)
add_dependencies(cli_test sluice_product)

add_subdirectory(../programs ${CMAKE_BINARY_DIR}/tests/programs)
add_subdirectory(../differential ${CMAKE_BINARY_DIR}/tests/differential)
