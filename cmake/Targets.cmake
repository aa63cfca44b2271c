# Everything that a user needs, and no tests or benchmarks.
if("tools" IN_LIST SLUICE_FOLDERS)
  add_custom_target(sluice_product)
endif()

# sluice_program(TARGET PATH MAIN [SOURCES file...] LIBRARIES target...)
# A program of the product, at PATH in the build folder. MAIN is in tools/bin/.
function(sluice_program target path main)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES} ${PROJECT_SOURCE_DIR}/tools/bin/${main})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} CLI11::CLI11)
  target_compile_definitions(${target} PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${folder})
  if(TARGET sluice_product)
    add_dependencies(sluice_product ${target})
  endif()
endfunction()

# Builds the tests that this configuration runs, and only what they need.
add_custom_target(sluice_tests)

# GoogleTest's headers are parsed once, for all test programs.
function(sluice_precompile_test_headers)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/test_headers.cc
       CONTENT "int main() {}\n")
  add_executable(sluice_test_headers ${PROJECT_BINARY_DIR}/generated/test_headers.cc)
  target_link_libraries(sluice_test_headers PRIVATE GTest::gmock)
  target_compile_options(sluice_test_headers PRIVATE -O0)
  target_precompile_headers(sluice_test_headers PRIVATE
    <gmock/gmock.h> <gtest/gtest.h> <chrono> <filesystem> <random> <thread>
    <absl/status/statusor.h> <nlohmann/json.hpp>)
  set_target_properties(sluice_test_headers PROPERTIES
    UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endfunction()

# sluice_test(NAME [THREADED] [ENVIRONMENT NAME=VALUE] SOURCES file... LIBRARIES target...)
# A GoogleTest program in build/tests/, each of whose cases is a CTest test.
# TSan runs only those that are THREADED: whose own process starts threads.
function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "THREADED" "ENVIRONMENT" "SOURCES;LIBRARIES")
  if(SLUICE_SANITIZE STREQUAL "thread" AND NOT arg_THREADED)
    return()
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM sluice_test_headers)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  add_dependencies(sluice_tests ${name})
  include(GoogleTest)
  if(arg_ENVIRONMENT)
    set(environment ENVIRONMENT ${arg_ENVIRONMENT})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600 ${environment})
endfunction()
