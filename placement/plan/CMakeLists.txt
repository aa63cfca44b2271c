add_library(sluice_planner STATIC
  annealer.cc bounds.cc builder.cc exact_search.cc iteration.cc latency.cc
  ledger.cc list_schedulers.cc list_searches.cc loads.cc precedence.cc
  problem.cc schedule.cc stages.cc tabu_search.cc throughput.cc)
target_compile_options(sluice_planner PRIVATE -ffunction-sections)

add_library(sluice_op_graph STATIC
  op_graph.cc random_graph.cc repetition.cc topological_order.cc)
target_link_libraries(sluice_op_graph
  PUBLIC sluice_planner absl::statusor PRIVATE absl::strings absl::str_format)
