add_executable(sluice_sim main.cc nic.cc)
target_link_libraries(sluice_sim PRIVATE sluice_curves sluice_nic_sim sluice_system CLI11::CLI11)
set_target_properties(sluice_sim PROPERTIES
  OUTPUT_NAME sluice-sim RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec)
