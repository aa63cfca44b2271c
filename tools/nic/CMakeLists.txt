# This folder and nic/ are all that a card needs, so they build alone too.
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_library(sluice_dpdk_program STATIC program.cc)
target_link_libraries(sluice_dpdk_program
  PUBLIC sluice_nic_dpdk sluice_nic_wire PRIVATE sluice_dpdk)
set_target_properties(sluice_dpdk_program PROPERTIES CXX_EXTENSIONS ON)

sluice_program(sluice_card bin/sluice-nic nic.cc SOURCES serve.cc
  LIBRARIES sluice_dpdk_program sluice_memif_server nlohmann_json::nlohmann_json)

if(NOT TARGET sluice_product)
  return()
endif()

add_library(sluice_curves STATIC curves.cc)
target_link_libraries(sluice_curves
  PUBLIC sluice_nic_load sluice_system)

sluice_program(sluice_sim libexec/sluice-sim sim.cc SOURCES simulator.cc
  LIBRARIES sluice_curves sluice_nic_sim)

add_library(sluice_testpmd_loop STATIC testpmd/engine.cc testpmd/settings.cc testpmd/traffic.cc)
target_link_libraries(sluice_testpmd_loop
  PUBLIC sluice_dpdk_program sluice_nic_load PRIVATE sluice_dpdk)

sluice_program(sluice_testpmd bin/sluice-testpmd testpmd.cc
  SOURCES testpmd/commands.cc testpmd/console.cc testpmd/prompt.cc testpmd/session.cc
          testpmd/setters.cc
  LIBRARIES sluice_testpmd_loop sluice_curves sluice_memif_server sluice_dpdk)
set_target_properties(sluice_testpmd sluice_testpmd_loop PROPERTIES CXX_EXTENSIONS ON)
