set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.inc)
file(READ prelude.inc PRELUDE)
configure_file(prelude.h.in
               ${PROJECT_BINARY_DIR}/generated/runtime/devices/prelude.h @ONLY)

# The drivers are loaded at run time, so this links none of them.
add_library(sluice_devices STATIC cuda.cc device.cc opencl.cc)
target_include_directories(sluice_devices PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(sluice_devices PUBLIC sluice_runtime_base PRIVATE ${CMAKE_DL_LIBS})

add_library(sluice_router STATIC
  commands.cc device_memory.cc device_set.cc mirror.cc router.cc)
target_link_libraries(sluice_router PUBLIC sluice_devices sluice_memory sluice_dynamic_placement)
