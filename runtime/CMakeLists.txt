find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(HWLOC REQUIRED hwloc)

add_compile_options(-ffunction-sections -fdata-sections -ftls-model=initial-exec
                    -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE)

# Users get one header that includes nothing. The programs find it, like the
# rest, relative to themselves.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/abi.h include/spliced.h)
file(READ include/abi.h abi)
file(READ include/spliced.h spliced)
string(REPLACE "#include \"runtime/include/abi.h\"\n\n" "" spliced "${spliced}")
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/include/sluice/abi.h CONTENT "@abi@\n@spliced@" @ONLY)

add_subdirectory(cluster)
add_subdirectory(devices)
add_subdirectory(math)
add_subdirectory(memory)
add_subdirectory(speculation)

add_library(sluice_options STATIC base/daemon_socket.cc base/options.cc)
target_link_libraries(sluice_options PUBLIC sluice_cache)
add_library(sluice_other_threads STATIC base/other_threads.cc)
add_library(sluice_runtime_base STATIC base/code_hash.cc base/loaded_objects.cc base/reserved.cc base/system.cc)
target_link_libraries(sluice_runtime_base PUBLIC sluice_other_threads PRIVATE ${CMAKE_DL_LIBS})

# What both libraries need, in C.
set(shared_sources abi/rows.c abi/sites.c base/memory_access.c base/own_stack.c
                   libc/aliases.c libc/signal_actions.c libc/signals.c)

add_library(sluice_serial STATIC abi/serial.c base/widest_vector.c ${shared_sources})
set_target_properties(sluice_serial PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# The parts that hold no state of the process.
add_library(sluice_runtime_parts STATIC call/footprint.cc call/pattern.cc
  sparse/blocks.cc sparse/schedule.cc window/chain.cc window/dependency_patterns.cc workers/cpus.cc)
target_include_directories(sluice_runtime_parts SYSTEM PRIVATE ${HWLOC_INCLUDE_DIRS})
target_link_libraries(sluice_runtime_parts PRIVATE ${CMAKE_DL_LIBS})

add_library(sluice_runtime SHARED ${shared_sources}
  abi/abi.cc abi/lifetime.cc abi/math.cc card/open_card.cc libc/random.c libc/rebinding.cc
  memory/hooks.cc memory/mover.cc memory/paging.cc memory/recycling.cc memory/store.cc
  record/recorder.cc sparse/copies.cc sparse/exact_order.cc sparse/pushes.cc sparse/relaxed_order.cc
  sparse/rotation.cc sparse/sparse_call.cc sparse/sparse_loop.cc sparse/streamed_order.cc
  submit/destinations.cc submit/entry.cc submit/observers.cc submit/process.cc submit/submitter.cc
  window/backlog.cc window/fuser.cc window/packed_operands.cc window/task_policy.cc window/window.cc
  workers/kept_panels.cc workers/lease.cc workers/worker_pool.cc)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map)
set_target_properties(sluice_runtime PROPERTIES
  OUTPUT_NAME sluice LINK_DEPENDS ${exports} VISIBILITY_INLINES_HIDDEN ON
  C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(sluice_runtime PRIVATE JSON_NO_IO)
target_link_libraries(sluice_runtime PRIVATE
  sluice_cluster sluice_math sluice_router sluice_speculation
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

# Loaded only for the offload mode.
add_library(sluice_offload MODULE card/local_card.cc card/module.cc)
set_target_properties(sluice_offload PROPERTIES CXX_EXTENSIONS ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(sluice_offload PRIVATE
  sluice_nic_dpdk sluice_nic_wire sluice_dpdk absl::cleanup)
target_link_options(sluice_offload PRIVATE LINKER:--exclude-libs,ALL,-z,defs)

add_subdirectory(daemon)
