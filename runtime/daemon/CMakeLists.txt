# What needs no gRPC, and so builds everywhere.
add_library(sluice_dispatcher STATIC
  dispatch/admission.cc dispatch/card_mode.cc dispatch/core_board.cc dispatch/datagram.cc dispatch/dispatcher.cc
  dispatch/dispatcher_services.cc tenants/grants.cc tenants/service_queues.cc dispatch/local_mode.cc base/log.cc tenants/spec.cc)
target_link_libraries(sluice_dispatcher
  PUBLIC sluice_nic_wire sluice_options absl::statusor absl::strings absl::str_format
  PRIVATE absl::time nlohmann_json::nlohmann_json)

option(SLUICE_DAEMON "Build sluiced, if gRPC and its other libraries are there" ON)
if(NOT SLUICE_DAEMON OR NOT "tools" IN_LIST SLUICE_FOLDERS)
  return()
endif()
find_package(Protobuf QUIET)
pkg_check_modules(GRPC QUIET IMPORTED_TARGET GLOBAL grpc++)
pkg_check_modules(PROMETHEUS QUIET IMPORTED_TARGET prometheus-cpp-pull)
pkg_check_modules(TOML QUIET IMPORTED_TARGET GLOBAL tomlplusplus)
find_program(GRPC_PLUGIN grpc_cpp_plugin)
if(NOT (Protobuf_FOUND AND Protobuf_PROTOC_EXECUTABLE AND GRPC_FOUND AND GRPC_PLUGIN
        AND PROMETHEUS_FOUND AND TOML_FOUND))
  message(NOTICE "sluiced is left out. To build it: tools/setup/packages.sh install daemon")
  return()
endif()

set(generated ${PROJECT_BINARY_DIR}/generated/protos)
file(MAKE_DIRECTORY ${generated})
foreach(name control health inference)
  set(stem ${generated}/runtime/daemon/rpc/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I${PROJECT_SOURCE_DIR}
            --cpp_out=${generated} --grpc_out=${generated}
            --plugin=protoc-gen-grpc=${GRPC_PLUGIN} runtime/daemon/rpc/${name}.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS rpc/${name}.proto)
  list(APPEND messages ${stem}.pb.cc)
  string(APPEND stubs "#include \"runtime/daemon/rpc/${name}.grpc.pb.cc\"\n")
endforeach()
add_library(sluice_messages STATIC ${messages} rpc/convert.cc supervisor/state_folder.cc)
target_include_directories(sluice_messages SYSTEM PUBLIC ${generated})
target_link_libraries(sluice_messages PUBLIC sluice_dispatcher ${Protobuf_LIBRARIES})
# Generated files define the same static names.
set_source_files_properties(${messages} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# gRPC's headers are slow to compile, so its generated files make one unit.
file(CONFIGURE OUTPUT ${generated}/stubs.cc CONTENT "${stubs}")
add_library(sluice_stubs STATIC ${generated}/stubs.cc)
target_link_libraries(sluice_stubs PUBLIC sluice_messages PkgConfig::GRPC)

add_library(sluice_rpc_client STATIC rpc/client.cc)
target_link_libraries(sluice_rpc_client PUBLIC sluice_messages PRIVATE PkgConfig::GRPC)

add_library(sluice_tensors STATIC rpc/tensors.cc)
target_link_libraries(sluice_tensors PUBLIC sluice_messages)

add_library(sluice_daemon STATIC
  supervisor/child.cc server/daemon.cc server/control_socket.cc transport/engine.cc server/metrics.cc transport/ports.cc server/connections.cc
  server/server.cc server/services.cc supervisor/supervisor.cc transport/udp_sockets.cc ../card/local_card.cc)
target_link_libraries(sluice_daemon
  PUBLIC sluice_messages
  PRIVATE sluice_stubs sluice_tensors sluice_nic_dpdk grpc++_reflection
          PkgConfig::PROMETHEUS absl::cleanup)
target_compile_definitions(sluice_daemon PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
