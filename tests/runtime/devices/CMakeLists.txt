set(fake ${CMAKE_BINARY_DIR}/tests/fake_cuda)
add_library(sluice_fake_cuda MODULE fake_cuda.cc)
target_compile_definitions(sluice_fake_cuda PRIVATE
  SLUICE_EMULATION="${CMAKE_CURRENT_SOURCE_DIR}/cuda_emulation.inc")
set_target_properties(sluice_fake_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${fake} OUTPUT_NAME cuda SUFFIX .so.1)
add_custom_command(TARGET sluice_fake_cuda POST_BUILD COMMAND
  ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${fake}/libnvrtc.so.13)

sluice_test(devices_test SOURCES devices_test.cc
            LIBRARIES sluice_devices sluice_system nlohmann_json::nlohmann_json)
target_compile_definitions(devices_test PRIVATE SLUICE_FAKE_CUDA="${fake}"
  SLUICE_LAYERS="${PROJECT_SOURCE_DIR}/tests/programs/idioms/layers.c")
add_dependencies(devices_test sluice_fake_cuda sluice_product)
