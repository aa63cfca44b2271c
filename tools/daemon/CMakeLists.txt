if(NOT TARGET sluice_daemon)
  return()
endif()

add_library(sluice_daemon_settings STATIC settings.cc)
target_link_libraries(sluice_daemon_settings
  PUBLIC sluice_messages sluice_system
  PRIVATE sluice_nic_load sluice_runtime_parts PkgConfig::TOML)

sluice_program(sluiced bin/sluiced sluiced.cc
  LIBRARIES sluice_daemon sluice_daemon_settings sluice_memif_server)

# The runtime opens its lease as it loads, whether or not the service has ops.
sluice_program(sluice_service libexec/sluice-service service.cc
  SOURCES ${PROJECT_SOURCE_DIR}/runtime/daemon/tenants/service_process.cc
  LIBRARIES sluice_runtime Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(sluice_service PRIVATE LINKER:--no-as-needed)

sluice_program(sluice_control libexec/sluice-control control.cc
  SOURCES control.cc service_build.cc status_view.cc
  LIBRARIES sluice_driver sluice_nic_load sluice_rpc_client)
