# Needs only the standard library. A scheduler's way in is directory.h.
add_library(sluice_cache STATIC directory.cc policies.cc sequence.cc size.cc)
target_compile_options(sluice_cache PRIVATE
  -ffunction-sections -fno-semantic-interposition)

add_library(sluice_cache_sim STATIC
  sim/lower_bound.cc sim/simulator.cc sim/trace.cc)
target_link_libraries(sluice_cache_sim PUBLIC sluice_cache)
