find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(HWLOC REQUIRED hwloc)

add_compile_options(-ffunction-sections -fdata-sections -ftls-model=initial-exec
                    -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE)

add_subdirectory(cluster)
add_subdirectory(devices)
add_subdirectory(memory)
add_subdirectory(speculation)

add_library(sluice_options STATIC base/daemon_socket.cc base/options.cc)
target_link_libraries(sluice_options PUBLIC sluice_cache)
add_library(sluice_other_threads STATIC base/other_threads.cc)

# What both libraries need, in C.
set(shared_sources libc/aliases.c base/memory_access.c base/own_stack.c abi/rows.c libc/signal_actions.c libc/signals.c
                   abi/sites.c)

add_library(sluice_serial STATIC abi/serial.c ${shared_sources})
set_target_properties(sluice_serial PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# The parts that hold no state of the process.
add_library(sluice_runtime_parts STATIC window/chain.cc workers/cpus.cc call/footprint.cc
  sparse/blocks.cc sparse/schedule.cc)
target_include_directories(sluice_runtime_parts SYSTEM PRIVATE ${HWLOC_INCLUDE_DIRS})
target_link_libraries(sluice_runtime_parts PRIVATE ${CMAKE_DL_LIBS})

add_library(sluice_runtime SHARED
  ${shared_sources} abi/abi.cc window/fuser.cc abi/library_calls.cc submit/process.cc libc/random.c libc/rebinding.cc record/recorder.cc
  submit/submitter.cc window/window.cc
  memory/hooks.cc memory/mover.cc memory/paging.cc memory/recycling.cc memory/store.cc
  workers/lease.cc card/open_card.cc sparse/copies.cc sparse/exact_order.cc sparse/relaxed_order.cc
  sparse/pushes.cc sparse/rotation.cc sparse/sparse_call.cc sparse/sparse_loop.cc
  sparse/streamed_order.cc workers/worker_pool.cc)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map)
set_target_properties(sluice_runtime PROPERTIES
  OUTPUT_NAME sluice LINK_DEPENDS ${exports} VISIBILITY_INLINES_HIDDEN ON
  C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(sluice_runtime PRIVATE JSON_NO_IO)
target_link_libraries(sluice_runtime PRIVATE
  sluice_cluster sluice_router sluice_speculation
  sluice_graph_file sluice_nic sluice_options sluice_placement sluice_runtime_parts
  nlohmann_json::nlohmann_json Threads::Threads)
# nodelete: the workers outlive a dlclose of the library that started them.
# now: binding a symbol at its first call takes kilobytes of the caller's stack.
target_link_options(sluice_runtime PRIVATE
  LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete,-z,now)
if(NOT SLUICE_SANITIZE)
  # A C program then does not wait for the C++ library to load.
  target_link_options(sluice_runtime PRIVATE -static-libstdc++ -static-libgcc)
endif()

# Loaded only for the offload home.
add_library(sluice_offload MODULE card/local_card.cc card/module.cc)
set_target_properties(sluice_offload PROPERTIES CXX_EXTENSIONS ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(sluice_offload PRIVATE
  sluice_nic_dpdk sluice_nic_wire sluice_dpdk absl::cleanup)
target_link_options(sluice_offload PRIVATE LINKER:--exclude-libs,ALL,-z,defs)

add_subdirectory(daemon)
