sluice_test(placement_test SOURCES placement_test.cc speculation_test.cc teamwork_test.cc
            LIBRARIES sluice_placement)

find_package(nlohmann_json CONFIG REQUIRED)
sluice_test(graph_file_test SOURCES graph_file_test.cc
            LIBRARIES sluice_graph_file nlohmann_json::nlohmann_json)

sluice_test(plan_test SOURCES plan_checker.cc plan_test.cc
            LIBRARIES sluice_op_graph)

sluice_test(placer_test SOURCES placer_test.cc LIBRARIES sluice_dynamic_placement)
