add_library(sluice_inspect STATIC
  source_lines.cc
  analyze/analyze.cc analyze/json_inputs.cc analyze/openmp_patch.cc
  profile/explain.cc profile/report.cc
  verify/compare.cc verify/compare_contents.cc verify/compare_files.cc
  verify/compare_memory.cc verify/file_changes.cc verify/file_copies.cc
  verify/inherited_files.cc verify/input_replay.cc verify/keeper.cc verify/observation.cc
  verify/path_calls.cc verify/private_view.cc verify/static_arrays.cc verify/supervisor.cc
  verify/verify.cc)
target_link_libraries(sluice_inspect
  PUBLIC sluice_driver PRIVATE sluice_options)

# Linked into the programs that `sluice verify` compares.
add_library(sluice_recorder SHARED
  verify/recorder/clocks.cc verify/recorder/deadlines.cc verify/recorder/files.cc
  verify/recorder/hashes.cc verify/recorder/heap.cc
  verify/recorder/recorder.cc)
# It defines the allocator, so the compiler must assume nothing about that.
target_compile_options(sluice_recorder PRIVATE -fno-builtin)
set_target_properties(sluice_recorder PROPERTIES CXX_VISIBILITY_PRESET hidden)

# Linked into the program that `sluice run --report` samples.
add_library(sluice_profiler SHARED profile/profiler.cc)
target_compile_options(sluice_profiler PRIVATE -ftls-model=initial-exec)
target_link_options(sluice_profiler PRIVATE LINKER:--as-needed)
add_dependencies(sluice_product sluice_profiler sluice_recorder)

sluice_program(sluice_doctor libexec/sluice-doctor doctor.cc
  SOURCES doctor/doctor.cc doctor/math.cc doctor/measure.cc
  LIBRARIES sluice_devices sluice_driver sluice_math_check sluice_runtime_parts)
set_source_files_properties(doctor/measure.cc PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=off")
