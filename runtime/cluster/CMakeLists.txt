# The parts that need no window.
add_library(sluice_cluster_parts STATIC command.cc rank_cache.cc)
target_link_libraries(sluice_cluster_parts PUBLIC sluice_cache sluice_runtime_parts)

add_library(sluice_cluster STATIC
  cluster.cc code_map.cc coordinator.cc progress_thread.cc executor.cc image.cc launch.cc
  runner.cc serve.cc layout_chooser.cc)
target_link_libraries(sluice_cluster PUBLIC
  sluice_cluster_parts sluice_placement sluice_router)

# Loaded only for the device `mpi`.
pkg_search_module(MPI QUIET IMPORTED_TARGET ompi-c mpi-c)
if(MPI_FOUND)
  add_library(sluice_mpi MODULE mpi_module.cc)
  set_target_properties(sluice_mpi PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(sluice_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(sluice_mpi PRIVATE PkgConfig::MPI)
  target_link_options(sluice_mpi PRIVATE LINKER:-z,defs)
endif()
