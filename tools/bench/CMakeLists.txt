add_executable(sluice_bench
  budgets.cc caches.cc clusters.cc kernels.cc main.cc math.cc plans.cc programs.cc race.cc
  scheduler.cc sparse_loops.cc table.cc)
target_link_libraries(sluice_bench PRIVATE
  sluice_cache sluice_driver sluice_op_graph CLI11::CLI11)
target_compile_options(sluice_bench PRIVATE -O0)
set_source_files_properties(caches.cc PROPERTIES COMPILE_OPTIONS -O1)
set_target_properties(sluice_bench PROPERTIES
  OUTPUT_NAME bench RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)

function(sluice_bench_program name)
  add_executable(sluice_bench_${name} ${name}.cc)
  target_compile_options(sluice_bench_${name} PRIVATE -fopenmp)
  target_link_libraries(sluice_bench_${name} PRIVATE ${ARGN} -fopenmp)
  set_target_properties(sluice_bench_${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
  add_dependencies(sluice_bench sluice_bench_${name})
endfunction()

sluice_bench_program(decisions sluice_dynamic_placement)
sluice_bench_program(fork_join sluice_runtime)
sluice_bench_program(nic_core sluice_nic sluice_nic_dpdk sluice_dpdk)
set_target_properties(sluice_bench_nic_core PROPERTIES CXX_EXTENSIONS ON)
sluice_bench_program(nic_link sluice_system)
target_sources(sluice_bench_nic_link PRIVATE servers.cc)
target_compile_options(sluice_bench_nic_link PRIVATE -O0)
find_package(TBB CONFIG QUIET)
if(TBB_FOUND)
  sluice_bench_program(task_graphs sluice_nic TBB::tbb Threads::Threads)
endif()
if(TARGET sluiced)
  sluice_bench_program(grpc_rates sluice_stubs)
  target_compile_options(sluice_bench_grpc_rates PRIVATE -O1)
  sluice_bench_program(serving sluice_system)
  target_sources(sluice_bench_serving PRIVATE servers.cc table.cc udp_load.cc)
  target_compile_options(sluice_bench_serving PRIVATE -O0)
  set_source_files_properties(udp_load.cc PROPERTIES COMPILE_OPTIONS -O2)
endif()
