add_library(sluice_math STATIC sizes.cc tables.cc verdicts.cc ../base/widest_vector.c)
set_target_properties(sluice_math PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(sluice_math PUBLIC sluice_runtime_base)

function(sluice_routines bytes)
  add_library(sluice_routines_${bytes} OBJECT routines.cc)
  target_compile_definitions(sluice_routines_${bytes} PRIVATE SLUICE_VECTOR_BYTES=${bytes})
  # A routine must compute the same in every build, and raise no stray flag.
  target_compile_options(sluice_routines_${bytes} PRIVATE ${ARGN}
    -O2 -ffp-contract=off -fno-fast-math -ftrapping-math -fwrapv -fno-sanitize=all)
  target_sources(sluice_math PRIVATE $<TARGET_OBJECTS:sluice_routines_${bytes}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # GCC would build each constant in a general register, which is slower than a load.
  set(loads $<$<CXX_COMPILER_ID:GNU>:-mtune-ctrl=^inter_unit_moves_to_vec>)
  sluice_routines(64 -mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma ${loads})
  sluice_routines(32 -mavx2 -mfma ${loads})
else()
  sluice_routines(16)
endif()

# For `sluice doctor`, and not part of the runtime.
add_library(sluice_math_check STATIC check.cc functions.cc samples.cc)
target_compile_options(sluice_math_check PRIVATE -fno-builtin -fno-plt)
target_link_libraries(sluice_math_check PUBLIC sluice_math Threads::Threads)
