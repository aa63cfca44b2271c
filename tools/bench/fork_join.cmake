add_executable(sluice_bench_fork_join EXCLUDE_FROM_ALL
               ${CMAKE_CURRENT_LIST_DIR}/fork_join.cc)
target_compile_options(sluice_bench_fork_join PRIVATE -fopenmp)
target_link_libraries(sluice_bench_fork_join PRIVATE sluice_runtime -fopenmp)
set_target_properties(sluice_bench_fork_join PROPERTIES OUTPUT_NAME fork_join
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
