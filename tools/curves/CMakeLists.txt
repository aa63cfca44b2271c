add_library(sluice_curves STATIC curves.cc)
target_link_libraries(sluice_curves
  PUBLIC sluice_nic_load absl::str_format nlohmann_json::nlohmann_json)
