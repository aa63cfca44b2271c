if(NOT TARGET sluice_daemon)
  return()
endif()

add_library(sluice_daemon_settings STATIC settings.cc settings_file.cc)
target_link_libraries(sluice_daemon_settings
  PUBLIC sluice_messages sluice_system
  PRIVATE sluice_nic_load sluice_runtime_parts PkgConfig::TOML)

add_executable(sluiced daemon_main.cc)
target_link_libraries(sluiced PRIVATE
  sluice_daemon sluice_daemon_settings sluice_memif_server CLI11::CLI11)
target_compile_definitions(sluiced PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

# The runtime opens its lease as it loads, whether or not the service has ops.
add_executable(sluice_service service_main.cc
  ${PROJECT_SOURCE_DIR}/runtime/daemon/tenants/service_process.cc)
target_link_libraries(sluice_service PRIVATE sluice_runtime Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(sluice_service PRIVATE LINKER:--no-as-needed)

add_executable(sluice_control control_main.cc service_build.cc status_view.cc)
target_link_libraries(sluice_control PRIVATE
  sluice_driver sluice_nic_load sluice_rpc_client CLI11::CLI11 nlohmann_json::nlohmann_json)

foreach(name service control)
  set_target_properties(sluice_${name} PROPERTIES
    OUTPUT_NAME sluice-${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec)
endforeach()
add_dependencies(sluice_product sluiced sluice_control sluice_service)
