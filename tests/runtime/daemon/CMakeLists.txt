add_library(sluice_fuzz_daemon OBJECT fuzz_daemon.cc)
target_link_libraries(sluice_fuzz_daemon PUBLIC sluice_daemon_settings sluice_tensors)
target_compile_options(sluice_fuzz_daemon PRIVATE -O0)
if(SLUICE_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz_daemon)
  target_link_libraries(fuzz_daemon PRIVATE sluice_fuzz_daemon -fsanitize=fuzzer)
  return()
endif()

sluice_test(daemon_test
  SOURCES daemon_sandbox.cc dispatcher_test.cc faults_test.cc fast_path_test.cc
          inference_test.cc lifetime_test.cc limits_test.cc slow_client_test.cc soak_test.cc
  LIBRARIES sluice_daemon sluice_fuzz_daemon sluice_rpc_client)
target_compile_definitions(daemon_test PRIVATE SLUICE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
add_dependencies(daemon_test sluice_product)
