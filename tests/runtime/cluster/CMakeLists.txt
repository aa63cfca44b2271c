if(NOT TARGET sluice_mpi)
  return()
endif()
sluice_test(cluster_test SOURCES cluster_test.cc
            LIBRARIES sluice_system nlohmann_json::nlohmann_json)
target_compile_definitions(cluster_test PRIVATE SLUICE_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(cluster_test sluice_product)

# The tests build it themselves. This puts it before the linter.
add_library(cluster_programs OBJECT sharing.c)
