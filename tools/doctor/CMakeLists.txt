add_executable(sluice_doctor main.cc measure.cc modules.cc)
target_link_libraries(sluice_doctor PRIVATE
  sluice_devices sluice_driver sluice_runtime_parts CLI11::CLI11
  nlohmann_json::nlohmann_json)
set_source_files_properties(measure.cc PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=off")
set_target_properties(sluice_doctor PROPERTIES
  OUTPUT_NAME sluice-doctor RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec)
add_dependencies(sluice_product sluice_doctor)
