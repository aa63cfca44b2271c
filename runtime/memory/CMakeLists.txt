# What needs nothing of the process. The hooks, the mover and paging are part of the runtime itself.
add_library(sluice_memory STATIC constant_files.cc large_blocks.cc overrun.cc pieces.cc spill_file.cc)
target_link_libraries(sluice_memory PUBLIC sluice_cache sluice_runtime_base)
