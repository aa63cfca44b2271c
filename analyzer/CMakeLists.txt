find_program(LLVM_CONFIG NAMES llvm-config-19 REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --prefix
                OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(CLANG_CPP clang-cpp HINTS ${llvm}/lib REQUIRED)
find_library(LLVM_SHARED LLVM-19 HINTS ${llvm}/lib REQUIRED)
pkg_check_modules(ISL REQUIRED IMPORTED_TARGET isl)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

add_library(sluice_ir STATIC
  ir/build.cc ir/expr.cc ir/library.cc ir/program.cc ir/stmt.cc)
target_link_libraries(sluice_ir PUBLIC
  absl::status absl::statusor absl::strings absl::str_format)

add_library(sluice_task_compiler STATIC
  speculation/accesses.cc speculation/backend.cc speculation/carried_bitcode.cc
  speculation/hashes.cc speculation/llvm_helpers.cc
  speculation/host_symbols.cc speculation/library_calls.cc speculation/link_tasks.cc
  speculation/locals.cc speculation/loop_ranges.cc speculation/obstacles.cc
  speculation/output_calls.cc speculation/purity.cc speculation/steps.cc speculation/sums.cc
  speculation/unit_bitcode.cc speculation/unwritten_types.cc speculation/strided_ranges.cc
  speculation/write_summaries.cc)
target_include_directories(sluice_task_compiler SYSTEM PUBLIC ${llvm}/include)
# GCC sees null pointers that cannot occur in LLVM's inline functions.
target_compile_options(sluice_task_compiler PUBLIC -Wno-nonnull)
target_link_libraries(sluice_task_compiler PUBLIC sluice_ir ${LLVM_SHARED})

add_library(sluice_frontend STATIC
  frontend/doubtful_code.cc frontend/loop_marks.cc frontend/operand_order.cc
  frontend/task_code.cc frontend/tree_editor.cc
  frontend/attributes.cc frontend/constants.cc frontend/fixed_sizes.cc
  frontend/folding.cc
  frontend/macro_loops.cc frontend/clang_errors.cc frontend/own_lambdas.cc
  frontend/layouts.cc frontend/math_values.cc frontend/object_calls.cc
  frontend/cxx_library.cc frontend/cxx_names.cc frontend/cxx_text.cc
  frontend/cxx_unit.cc frontend/flags.cc frontend/frontend.cc
  frontend/host_view.cc frontend/lower_call.cc frontend/lower_cxx.cc
  frontend/lower_expr.cc frontend/lower_library.cc frontend/lower_object.cc frontend/lower_place.cc
  frontend/lower_stmt.cc frontend/lower_vector.cc frontend/operators.cc
  frontend/signature.cc frontend/source_map.cc
  frontend/lower_decl.cc frontend/lower_function.cc frontend/tree_walk.cc frontend/usage.cc)
target_compile_definitions(sluice_frontend PRIVATE
  SLUICE_CLANG_RESOURCE_DIR="${llvm}/lib/clang/19")
target_link_libraries(sluice_frontend
  PUBLIC sluice_ir PRIVATE sluice_task_compiler ${CLANG_CPP} PkgConfig::MPFR ${CMAKE_DL_LIBS})

foreach(part guards vectors libm extremes transposes routines fast_math sparse sums waves
             winograd)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS emit/${part}.inc)
  file(READ emit/${part}.inc TEXT_${part})
endforeach()
configure_file(emit/support_texts.h.in
               ${PROJECT_BINARY_DIR}/generated/analyzer/emit/support_texts.h @ONLY)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS splice/cxx_support.inc)
file(READ splice/cxx_support.inc CXX_SUPPORT)
configure_file(splice/cxx_support.h.in
               ${PROJECT_BINARY_DIR}/generated/analyzer/splice/cxx_support.h @ONLY)

add_library(sluice_analyzer STATIC
  api/analyzer.cc api/service.cc
  analysis/assertions.cc analysis/cost.cc analysis/dependence.cc analysis/evaluator.cc
  analysis/evaluator_merges.cc analysis/evaluator_symbols.cc
  analysis/evaluator_windows.cc analysis/forward.cc
  analysis/inline.cc analysis/layout.cc analysis/liveness.cc analysis/loop_analysis.cc
  analysis/loop_bounds.cc analysis/normalize.cc analysis/polynomial.cc analysis/promote.cc
  analysis/prefetches.cc analysis/recursion.cc analysis/reductions.cc analysis/region.cc
  analysis/resets.cc analysis/scratch.cc analysis/shared_state.cc analysis/simplify.cc
  analysis/strides.cc analysis/verdict.cc
  transform/accumulators.cc transform/clamp.cc transform/copies.cc transform/expansion.cc
  transform/gather.cc transform/inexact.cc transform/inspector.cc transform/invariants.cc
  transform/nest.cc transform/operands.cc transform/precomputation.cc transform/sparse.cc
  transform/sure_loads.cc transform/taps.cc transform/terms.cc transform/windows.cc
  schedule/collapse.cc schedule/owners.cc schedule/phases.cc schedule/point_list.cc
  schedule/histograms.cc schedule/staging.cc
  schedule/device_needs.cc schedule/device_tile.cc schedule/jam.cc
  schedule/kernel_scheduler.cc schedule/plain_loops.cc schedule/plan.cc
  schedule/register_tile.cc schedule/tiler.cc schedule/tiling.cc schedule/unswitch.cc
  schedule/specialise.cc schedule/wavefront.cc schedule/waves.cc schedule/winograd.cc
  lower/map_to_grid.cc lower/math.cc lower/narrow.cc lower/pack.cc lower/points.cc
  lower/lane_sums.cc lower/prefetch.cc
  lower/skew.cc lower/stride.cc lower/strip_mine.cc lower/transpose.cc
  lower/unroll_and_jam.cc lower/vectorise.cc lower/widen_arithmetic.cc
  lower/widen_control.cc lower/widen_memory.cc
  emit/c_text.cc emit/device_code.cc emit/ir_text.cc emit/op_kernels.cc emit/printer.cc
  emit/shared_kernels.cc emit/support.cc
  guard/guard.cc guard/ranges.cc guard/rows.cc guard/size_test.cc
  guard/spans.cc guard/strips.cc guard/sweep.cc
  sparse/sparse_code.cc sparse/survey.cc
  splice/chains.cc splice/entry.cc splice/interposition.cc splice/plain_copy.cc
  splice/splice.cc splice/unit_code.cc splice/visits.cc splice/waits.cc)
target_include_directories(sluice_analyzer PRIVATE ${PROJECT_BINARY_DIR}/generated)
# The IR's structs are built by naming only the fields that matter.
target_compile_options(sluice_ir PUBLIC -Wno-missing-field-initializers)
target_link_libraries(sluice_analyzer
  PUBLIC sluice_ir PRIVATE sluice_frontend sluice_task_compiler PkgConfig::ISL)

add_subdirectory(report)

# One unity file for each folder.
set_target_properties(sluice_analyzer PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources sluice_analyzer SOURCES)
foreach(source IN LISTS sources)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
