# Nothing here is exported, so calls within a file may be inlined.
add_compile_options(-fno-semantic-interposition)

add_library(sluice_nic_core STATIC
  core/balancer.cc core/core_allocator.cc core/pager.cc core/request_scheduler.cc
  core/scheduler.cc)
target_link_libraries(sluice_nic_core PUBLIC sluice_cache)

# Only DPDK's headers: all but sluice_nic_dpdk link none of its libraries.
pkg_check_modules(DPDK REQUIRED libdpdk)
add_library(sluice_dpdk_headers INTERFACE)
target_include_directories(sluice_dpdk_headers SYSTEM INTERFACE ${DPDK_INCLUDE_DIRS})
target_compile_options(sluice_dpdk_headers INTERFACE ${DPDK_CFLAGS_OTHER})
target_compile_definitions(sluice_dpdk_headers INTERFACE RTE_USE_C11_MEM_MODEL)
add_library(sluice_dpdk INTERFACE)
target_link_libraries(sluice_dpdk INTERFACE sluice_dpdk_headers ${DPDK_LDFLAGS})

add_library(sluice_nic STATIC
  base/ring.cc modes/dedicated.cc modes/embedded.cc modes/mode.cc modes/offload.cc
  modes/task_ring.cc)
target_link_libraries(sluice_nic PUBLIC sluice_nic_core PRIVATE sluice_dpdk_headers)

add_library(sluice_nic_load STATIC load/workload.cc)
target_link_libraries(sluice_nic_load PUBLIC absl::statusor absl::strings absl::time)

add_library(sluice_nic_sim STATIC sim/card_model.cc sim/rivals.cc sim/simulation.cc)
target_link_libraries(sluice_nic_sim PUBLIC sluice_nic_core sluice_nic_load)

# Both ends of the host link.
add_library(sluice_nic_wire STATIC
  card/card.cc host/card_relay.cc host/request_host.cc host/worker.cc
  wire/channel.cc wire/frame.cc wire/packets.cc)
target_link_libraries(sluice_nic_wire PUBLIC sluice_nic PRIVATE sluice_dpdk_headers)

add_library(sluice_nic_dpdk STATIC
  dpdk/eal.cc dpdk/interrupt_thread.cc dpdk/port.cc dpdk/port_set.cc)
target_link_libraries(sluice_nic_dpdk
  PUBLIC absl::statusor absl::strings Threads::Threads PRIVATE sluice_dpdk)

# For each executable that may listen on a memif socket.
add_library(sluice_memif_server OBJECT dpdk/memif_server.cc)
target_link_libraries(sluice_memif_server PRIVATE sluice_dpdk ${CMAKE_DL_LIBS})

# DPDK's headers use GNU extensions.
set_target_properties(sluice_nic sluice_nic_wire sluice_nic_dpdk sluice_memif_server
                      PROPERTIES CXX_EXTENSIONS ON)
