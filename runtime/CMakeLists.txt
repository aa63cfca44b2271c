add_library(sluice_options STATIC options.cc)

add_library(sluice_serial STATIC serial.c memory_access.c)
set_target_properties(sluice_serial PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

add_library(sluice_runtime SHARED serial.c memory_access.c)
set_target_properties(sluice_runtime PROPERTIES OUTPUT_NAME sluice)
target_link_options(sluice_runtime PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
