sluice_test(analyzer_test
  SOURCES analyzer_test.cc frontend_test.cc polynomial_test.cc
  LIBRARIES sluice_analyzer sluice_frontend)

sluice_test(passes_test SOURCES lower/passes_test.cc LIBRARIES sluice_analyzer sluice_system)
target_compile_definitions(passes_test PRIVATE
  SLUICE_ABI="${PROJECT_BINARY_DIR}/include/sluice/abi.h")
