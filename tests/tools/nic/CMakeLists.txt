# A build of only the card has none of the programs that these tests run.
if(NOT TARGET sluice_product)
  return()
endif()
sluice_test(nic_programs_test SOURCES modes_test.cc peers_test.cc sim_test.cc testpmd_test.cc
            LIBRARIES sluice_system)
target_compile_definitions(nic_programs_test PRIVATE
  SLUICE_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
add_dependencies(nic_programs_test sluice_product)
