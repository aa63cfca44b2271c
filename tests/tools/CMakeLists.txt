sluice_test(driver_test SOURCES driver_test.cc LIBRARIES sluice_driver)
sluice_test(cli_test SOURCES cli_test.cc fast_test.cc LIBRARIES sluice_system)
find_package(nlohmann_json CONFIG REQUIRED)
sluice_test(report_test SOURCES openmp_test.cc report_test.cc
            LIBRARIES sluice_system nlohmann_json::nlohmann_json)
target_compile_definitions(report_test PRIVATE
  SLUICE_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
add_dependencies(driver_test sluice_product)
add_dependencies(cli_test sluice_product)
add_dependencies(report_test sluice_product)

add_subdirectory(../devices ${CMAKE_BINARY_DIR}/tests/devices)
add_subdirectory(../memory ${CMAKE_BINARY_DIR}/tests/memory)
add_subdirectory(nic)
if(TARGET sluiced)
  add_subdirectory(../daemon ${CMAKE_BINARY_DIR}/tests/daemon)
endif()
add_subdirectory(../programs ${CMAKE_BINARY_DIR}/tests/programs)
add_subdirectory(../differential ${CMAKE_BINARY_DIR}/tests/differential)

sluice_test(plan_cli_test SOURCES plan_cli_test.cc sim_cache_test.cc
            LIBRARIES sluice_system nlohmann_json::nlohmann_json)
add_dependencies(plan_cli_test sluice_product)
if(TARGET sluice_onnx)
  find_package(Protobuf REQUIRED)
  find_package(ONNX CONFIG REQUIRED)
  target_sources(plan_cli_test PRIVATE onnx_test.cc)
  target_link_libraries(plan_cli_test PRIVATE onnx)
endif()
