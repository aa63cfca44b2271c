sluice_test(placement_test SOURCES cpu/placement_test.cc cpu/speculation_test.cc cpu/split_judge_test.cc
            LIBRARIES sluice_placement)

find_package(nlohmann_json CONFIG REQUIRED)
sluice_test(graph_file_test SOURCES formats/graph_file_test.cc
            LIBRARIES sluice_graph_file nlohmann_json::nlohmann_json)

sluice_test(plan_test SOURCES plan/plan_checker.cc plan/plan_test.cc
            LIBRARIES sluice_op_graph)

sluice_test(placer_test SOURCES devices/placer_test.cc LIBRARIES sluice_dynamic_placement)
