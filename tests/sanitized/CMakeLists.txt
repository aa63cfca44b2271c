# The analyzer and the daemon under ASan. Users' programs cannot load a sanitized
# runtime, so these two replace their namesakes in a copy of the plain build.
set(stage ${CMAKE_BINARY_DIR}/stage)
set(plain bin include lib libexec)
list(TRANSFORM plain PREPEND ${SLUICE_PLAIN_BUILD}/)
add_custom_target(sanitized_stage
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${stage}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${stage}/tests
  COMMAND cp -a ${plain} ${stage}
  COMMAND cp ${SLUICE_PLAIN_BUILD}/tests/daemon_test ${stage}/tests
  COMMAND cp $<TARGET_FILE:sluiced> ${stage}/bin
  DEPENDS sluiced)
add_dependencies(sluice_tests sanitized_stage sluice_analyzer_program)

file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c*
     ../programs/hazards/*.c* ../programs/idioms/*.c*)
add_test(NAME sanitized.analyzer COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/analyze.sh
         $<TARGET_FILE:sluice_analyzer_program> ${programs})
add_test(NAME sanitized.daemon COMMAND ${stage}/tests/daemon_test)
set_tests_properties(sanitized.analyzer sanitized.daemon PROPERTIES TIMEOUT 900 COST 900)
