add_library(sluice_dynamic_placement STATIC
  cost_book.cc given_plan.cc history.cc placer.cc)
target_compile_definitions(sluice_dynamic_placement PRIVATE JSON_NO_IO)
target_compile_options(sluice_dynamic_placement PRIVATE -ffunction-sections)
target_link_libraries(sluice_dynamic_placement PRIVATE
  sluice_planner nlohmann_json::nlohmann_json)
