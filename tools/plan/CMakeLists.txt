foreach(name cache.html cache.js page.css page.js plan.html plan.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${name})
  file(READ web/${name} WEB_${name})
endforeach()
configure_file(pages.h.in ${PROJECT_BINARY_DIR}/generated/tools/plan/pages.h @ONLY)

add_library(sluice_graph_formats STATIC graph_format.cc json_field.cc partitioning_format.cc)
target_link_libraries(sluice_graph_formats PUBLIC
  sluice_op_graph sluice_placement sluice_system absl::flat_hash_map absl::flat_hash_set)

sluice_program(sluice_plan libexec/sluice-plan plan.cc
  SOURCES cache_command.cc graph_input.cc output.cc plan_command.cc plan_report.cc
          plan_text.cc scaling_command.cc
  LIBRARIES sluice_cache_sim sluice_graph_formats)
target_include_directories(sluice_plan PRIVATE ${PROJECT_BINARY_DIR}/generated)
