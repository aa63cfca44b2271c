find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(sluice_system STATIC
  system/background.cc system/files.cc system/process.cc system/progress.cc
  system/source_lines.cc)
target_link_libraries(sluice_system
  PUBLIC absl::statusor absl::strings absl::str_format Threads::Threads
  PRIVATE PkgConfig::XXHASH)

add_library(sluice_driver STATIC
  driver/analyzer_client.cc driver/build_cache.cc driver/command_line.cc
  driver/compile.cc driver/host_compiler.cc driver/joint_build.cc
  driver/kernel_compiler.cc driver/link.cc driver/source_record.cc
  driver/openmp.cc driver/openmp_directive.cc driver/openmp_edits.cc
  driver/preprocessed.cc driver/program.cc driver/token_calls.cc driver/token_uses.cc
  driver/toolchain.cc driver/wrapper.cc)
target_link_libraries(sluice_driver
  PUBLIC sluice_system PRIVATE nlohmann_json::nlohmann_json)

add_library(sluice_verify STATIC
  verify/compare.cc verify/compare_contents.cc verify/compare_files.cc
  verify/compare_memory.cc verify/file_changes.cc verify/file_copies.cc
  verify/inherited_files.cc verify/input_replay.cc verify/keeper.cc verify/observation.cc
  verify/path_calls.cc verify/private_view.cc verify/static_arrays.cc verify/supervisor.cc)
target_link_libraries(sluice_verify PUBLIC sluice_system)

add_library(sluice_recorder SHARED
  verify/recorder/clocks.cc verify/recorder/deadlines.cc verify/recorder/files.cc
  verify/recorder/hashes.cc verify/recorder/heap.cc
  verify/recorder/recorder.cc verify/recorder/statics.cc)
# It defines the allocator, so the compiler must assume nothing about that.
target_compile_options(sluice_recorder PRIVATE -fno-builtin)
set_target_properties(sluice_recorder PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(sluice
  cli/analyze.cc cli/json_inputs.cc cli/main.cc cli/openmp_patch.cc cli/report.cc
  cli/run.cc cli/verify.cc)
target_link_libraries(sluice PRIVATE
  sluice_driver sluice_profile sluice_verify sluice_options CLI11::CLI11
  nlohmann_json::nlohmann_json)
target_compile_definitions(sluice PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

add_executable(sluice_cc cli/cc_main.cc)
add_executable(sluice_cxx cli/cxx_main.cc)
set_target_properties(sluice_cc PROPERTIES OUTPUT_NAME sluice-cc)
set_target_properties(sluice_cxx PROPERTIES OUTPUT_NAME sluice-c++)
target_link_libraries(sluice_cc PRIVATE sluice_driver)
target_link_libraries(sluice_cxx PRIVATE sluice_driver)

# CMake takes "sluice-" for a toolchain's prefix, and needs these for LTO.
foreach(tool gcc-ar gcc-ranlib llvm-ar llvm-ranlib)
  get_target_property(folder sluice_cc RUNTIME_OUTPUT_DIRECTORY)
  configure_file(cli/archiver.in ${folder}/sluice-${tool} @ONLY)
  install(PROGRAMS ${folder}/sluice-${tool} DESTINATION bin)
endforeach()

# Everything that a user needs, and no tests or benchmarks.
add_custom_target(sluice_product)
add_dependencies(sluice_product sluice sluice_cc sluice_cxx sluice_recorder
                 sluice_runtime sluice_serial)

add_subdirectory(doctor)
add_subdirectory(profile)

if("analyzer" IN_LIST SLUICE_FOLDERS AND
   EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/analyzer/CMakeLists.txt)
  add_subdirectory(analyzer)
  add_dependencies(sluice_product sluice_analyzer_program)
endif()

add_subdirectory(onnx)
add_subdirectory(plan)
foreach(folder curves nic sim testpmd)
  add_subdirectory(${folder})
endforeach()
add_dependencies(sluice_product sluice_card sluice_offload sluice_sim sluice_testpmd)
if(TARGET sluice_mpi)
  add_dependencies(sluice_product sluice_mpi)
endif()

add_subdirectory(daemon)
add_subdirectory(bench)
