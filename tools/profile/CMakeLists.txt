add_library(sluice_profile STATIC explain.cc profile.cc)
target_link_libraries(sluice_profile
  PUBLIC sluice_system PRIVATE nlohmann_json::nlohmann_json)

add_library(sluice_profiler SHARED profiler.cc)
target_compile_options(sluice_profiler PRIVATE -ftls-model=initial-exec)
target_link_options(sluice_profiler PRIVATE LINKER:--as-needed)
add_dependencies(sluice_product sluice_profiler)
