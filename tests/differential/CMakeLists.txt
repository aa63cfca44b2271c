find_package(nlohmann_json CONFIG REQUIRED)

add_executable(differential_test
  differential_test.cc generator.cc grammars.cc shrink.cc)
target_link_libraries(differential_test PRIVATE
  sluice_driver nlohmann_json::nlohmann_json)
target_compile_options(differential_test PRIVATE -O0)
target_compile_definitions(differential_test PRIVATE
  SLUICE_SUPPORT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
set_target_properties(differential_test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
add_dependencies(differential_test sluice_product)

# arm_cc.sh builds it for use. Here it is only checked.
add_library(differential_emulated OBJECT emulated.c)

add_test(NAME differential.native COMMAND differential_test 0 20 -march=native)
add_test(NAME differential.variants COMMAND differential_test 20 15)
add_test(NAME differential.empty_range COMMAND differential_test 3078 1 -march=native)
add_test(NAME differential.sse2 COMMAND differential_test 35 10 -mno-avx)
add_test(NAME differential.fast COMMAND differential_test 45 10 -march=native --fast)
add_test(NAME differential.cxx COMMAND differential_test --cxx 0 10)
add_test(NAME differential.sparse COMMAND differential_test --sparse 0 20 -march=native)
add_test(NAME differential.sparse_fast
         COMMAND differential_test --sparse 7100400 6 -march=native --fast)
add_test(NAME differential.fast_variants COMMAND differential_test --sparse 7200222 2 --fast)
add_test(NAME differential.fast_widths COMMAND differential_test --sparse 7200200 2 --fast)
add_test(NAME differential.relaxed COMMAND differential_test --sparse 20 10 -march=native)
add_test(NAME differential.relaxed_order COMMAND differential_test --sparse 7200312 1)
add_test(NAME differential.traps COMMAND differential_test --traps 0 60 -march=native)
add_test(NAME differential.traps_unoptimised
         COMMAND differential_test --traps 60 20 -O0 -march=native)
add_test(NAME differential.traps_cxx
         COMMAND differential_test --cxx --traps 80 40 -O3 -std=c++20 -march=native)
add_test(NAME differential.traps_clang COMMAND differential_test --traps 120 40 -march=native)
add_test(NAME differential.bodies COMMAND differential_test --bodies 40 40 -march=native)
add_test(NAME differential.bodies_cxx COMMAND differential_test --cxx --bodies 80 20 -O3)
add_test(NAME differential.bodies_clang COMMAND differential_test --bodies 100 20)
add_test(NAME differential.calls COMMAND differential_test --calls 0 10 -march=native)
add_test(NAME differential.calls_cxx COMMAND differential_test --cxx --calls 10 10 -march=native)
add_test(NAME differential.operators COMMAND differential_test --cxx --operators 0 10 -march=native)
set_tests_properties(differential.traps_clang differential.bodies_clang PROPERTIES
                     ENVIRONMENT SLUICE_CC=clang-19)
set_tests_properties(differential.relaxed differential.relaxed_order PROPERTIES
                     ENVIRONMENT "SLUICE_RELAX=1;SLUICE_STALENESS=1")
get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 600)

sluice_test(shrink_test SOURCES shrink_test.cc shrink.cc LIBRARIES absl::strings)
