add_library(sluice_driver STATIC
  analyzer_client.cc build_cache.cc command_line.cc compile.cc host_compiler.cc
  joint_build.cc kernel_compiler.cc link.cc program.cc run.cc source_record.cc
  toolchain.cc unit_compiler.cc wrapper.cc
  openmp/directive.cc openmp/edits.cc openmp/openmp.cc openmp/preprocessed.cc
  openmp/token_calls.cc openmp/token_uses.cc)
target_link_libraries(sluice_driver
  PUBLIC sluice_system)

sluice_program(sluice_cc bin/sluice-cc cc.cc LIBRARIES sluice_driver)
sluice_program(sluice_cxx bin/sluice-c++ cxx.cc LIBRARIES sluice_driver)

# CMake takes "sluice-" for a toolchain's prefix, and needs these for LTO.
foreach(tool gcc-ar gcc-ranlib llvm-ar llvm-ranlib)
  configure_file(../bin/archiver.in ${CMAKE_BINARY_DIR}/bin/sluice-${tool} @ONLY)
  install(PROGRAMS ${CMAKE_BINARY_DIR}/bin/sluice-${tool} DESTINATION bin)
endforeach()
