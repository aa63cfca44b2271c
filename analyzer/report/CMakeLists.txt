find_package(nlohmann_json CONFIG REQUIRED)

foreach(kind html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/report.${kind})
  file(READ web/report.${kind} PAGE_${kind})
endforeach()
configure_file(page.h.in ${PROJECT_BINARY_DIR}/generated/analyzer/report/page.h @ONLY)

target_sources(sluice_analyzer PRIVATE
  bounds.cc dataflow.cc json_formats.cc loop_table.cc openmp.cc
  report.cc source_guard.cc source_text.cc symbolic_state.cc text_formats.cc
  walk.cc)
target_link_libraries(sluice_analyzer PRIVATE nlohmann_json::nlohmann_json)
