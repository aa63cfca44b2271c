# This folder and nic/ are all that a card needs, so they build alone too.
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_library(sluice_dpdk_program STATIC program.cc)
target_link_libraries(sluice_dpdk_program
  PUBLIC sluice_nic_dpdk sluice_nic_wire CLI11::CLI11 PRIVATE sluice_dpdk)
target_compile_definitions(sluice_dpdk_program PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
set_target_properties(sluice_dpdk_program PROPERTIES CXX_EXTENSIONS ON)

add_executable(sluice_card main.cc serve.cc)
target_link_libraries(sluice_card PRIVATE
  sluice_dpdk_program sluice_memif_server nlohmann_json::nlohmann_json)
set_target_properties(sluice_card PROPERTIES OUTPUT_NAME sluice-nic)
