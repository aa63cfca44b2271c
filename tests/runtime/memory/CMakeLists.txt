sluice_test(budget_test SOURCES budget_test.cc
            LIBRARIES sluice_system nlohmann_json::nlohmann_json)
target_compile_definitions(budget_test PRIVATE
  SLUICE_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(budget_test sluice_product)

# The tests build these themselves. This puts them before the linter.
add_library(budget_programs OBJECT changing_file.c large_heap.c)
set_target_properties(budget_programs PROPERTIES UNITY_BUILD OFF)
