add_library(sluice_testpmd_loop STATIC engine.cc settings.cc traffic.cc)
target_link_libraries(sluice_testpmd_loop
  PUBLIC sluice_dpdk_program sluice_nic_load PRIVATE sluice_dpdk)

add_executable(sluice_testpmd commands.cc console.cc main.cc prompt.cc setters.cc)
target_link_libraries(sluice_testpmd PRIVATE
  sluice_testpmd_loop sluice_curves sluice_memif_server sluice_system sluice_dpdk)
set_target_properties(sluice_testpmd PROPERTIES OUTPUT_NAME sluice-testpmd)
set_target_properties(sluice_testpmd sluice_testpmd_loop PROPERTIES CXX_EXTENSIONS ON)
