add_library(sluice_speculation OBJECT
  draws.cc effects.cc learning.cc loop_task.cc page_roles.cc shadow.cc
  shared_engine.cc speculator.cc stretch.cc task_heap.cc transaction.cc)
set_target_properties(sluice_speculation PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# What the analyzer links into tasks. The host compiler only checks these files.
add_library(sluice_task_sources OBJECT checks.cc stand_ins.cc)
set_target_properties(sluice_task_sources PROPERTIES UNITY_BUILD OFF)
target_compile_options(sluice_task_sources PRIVATE -O0 -Wno-attributes)
