find_package(nlohmann_json CONFIG REQUIRED)

add_executable(sluice_analyzer_program main.cc)
target_link_libraries(sluice_analyzer_program PRIVATE
  sluice_analyzer sluice_graph_file nlohmann_json::nlohmann_json)
target_compile_definitions(sluice_analyzer_program PRIVATE
  SLUICE_VERSION="${PROJECT_VERSION}")
set_target_properties(sluice_analyzer_program PROPERTIES
  OUTPUT_NAME sluice-analyzer
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec)
