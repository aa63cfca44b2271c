sluice_test(analyzer_test
  SOURCES analyzer_test.cc frontend_test.cc polynomial_test.cc
  LIBRARIES sluice_analyzer sluice_frontend)
