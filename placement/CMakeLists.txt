# Nothing here is exported, so calls within a file may be inlined.
add_compile_options(-fno-semantic-interposition)

add_library(sluice_placement STATIC cpu/cost_model.cc cpu/speculation.cc cpu/split.cc cluster/spread.cc cpu/split_judge.cc)

find_package(nlohmann_json CONFIG REQUIRED)
add_library(sluice_graph_file STATIC formats/graph_file.cc)
target_compile_definitions(sluice_graph_file PRIVATE JSON_NO_IO)
target_compile_options(sluice_graph_file PRIVATE -ffunction-sections)
target_link_libraries(sluice_graph_file PRIVATE nlohmann_json::nlohmann_json)

# sluice_planner needs only the standard library. The runtime's way in is
# PlanIteration, in plan/iteration.h.
add_subdirectory(plan)
add_subdirectory(devices)
