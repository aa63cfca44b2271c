find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(sluice_system STATIC
  system/background.cc system/chart.cc system/files.cc system/json.cc system/process.cc
  system/progress.cc system/text.cc)
target_link_libraries(sluice_system
  PUBLIC absl::statusor absl::strings absl::str_format nlohmann_json::nlohmann_json
         Threads::Threads
  PRIVATE PkgConfig::XXHASH)

if("analyzer" IN_LIST SLUICE_FOLDERS)
  add_subdirectory(analyzer)
endif()
foreach(folder driver inspect onnx plan nic daemon bench)
  add_subdirectory(${folder})
endforeach()

sluice_program(sluice bin/sluice sluice.cc
  LIBRARIES sluice_inspect sluice_options)

add_dependencies(sluice_product sluice_offload sluice_runtime sluice_serial)
if(TARGET sluice_mpi)
  add_dependencies(sluice_product sluice_mpi)
endif()
