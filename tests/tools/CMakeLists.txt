find_package(nlohmann_json CONFIG REQUIRED)
if(SLUICE_PLAIN_BUILD)
  add_subdirectory(../sanitized ${CMAKE_BINARY_DIR}/tests/sanitized)
  return()
endif()
if(TARGET sluiced)
  add_subdirectory(../runtime/daemon ${CMAKE_BINARY_DIR}/tests/runtime/daemon)
endif()

add_library(sluice_fuzz_readers OBJECT fuzz_readers.cc)
target_link_libraries(sluice_fuzz_readers PUBLIC
  sluice_driver sluice_dynamic_placement sluice_graph_formats sluice_options)
if(SLUICE_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz_readers ${PROJECT_SOURCE_DIR}/analyzer/frontend/host_view.cc)
  target_link_libraries(fuzz_readers PRIVATE sluice_fuzz_readers -fsanitize=fuzzer)
  return()
endif()

sluice_test(driver_test
  SOURCES driver/builds_test.cc driver/compilers_test.cc driver/driver_test.cc
  LIBRARIES sluice_driver)
target_compile_definitions(driver_test PRIVATE SLUICE_SOURCE="${PROJECT_SOURCE_DIR}")
sluice_test(cli_test
  SOURCES example_readers_test.cc formats_test.cc install_test.cc layers_test.cc
          bin/cli_test.cc driver/fast_test.cc driver/joint_build_test.cc
          driver/math_test.cc driver/operators_test.cc driver/process_state_test.cc driver/reach_test.cc
          driver/sparse_test.cc driver/speculation_test.cc inspect/profile_test.cc
  LIBRARIES sluice_system)
target_compile_definitions(cli_test PRIVATE
  SLUICE_BUILD="${PROJECT_BINARY_DIR}" SLUICE_SOURCE="${PROJECT_SOURCE_DIR}")
sluice_test(verify_test SOURCES inspect/verify_files_test.cc inspect/verify_test.cc LIBRARIES sluice_system)
add_dependencies(verify_test sluice_product)
sluice_test(report_test SOURCES inspect/openmp_test.cc inspect/report_test.cc
            LIBRARIES sluice_system)
target_compile_definitions(report_test PRIVATE
  SLUICE_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
add_dependencies(driver_test sluice_product)
add_dependencies(cli_test sluice_product)
add_dependencies(report_test sluice_product)

add_subdirectory(../runtime/cluster ${CMAKE_BINARY_DIR}/tests/runtime/cluster)
add_subdirectory(../runtime/devices ${CMAKE_BINARY_DIR}/tests/runtime/devices)
add_subdirectory(../runtime/memory ${CMAKE_BINARY_DIR}/tests/runtime/memory)
add_subdirectory(nic)
add_subdirectory(../programs ${CMAKE_BINARY_DIR}/tests/programs)
add_subdirectory(../differential ${CMAKE_BINARY_DIR}/tests/differential)

sluice_test(plan_cli_test SOURCES limits_test.cc plan/plan_cli_test.cc plan/sim_cache_test.cc
            LIBRARIES sluice_system)
add_dependencies(plan_cli_test sluice_product)
if(TARGET sluice_onnx)
  find_package(Protobuf REQUIRED)
  find_package(ONNX CONFIG REQUIRED)
  target_sources(plan_cli_test PRIVATE onnx/onnx_test.cc)
  target_link_libraries(plan_cli_test PRIVATE onnx)
endif()
