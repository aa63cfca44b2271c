# Optional: without it, `sluice plan` says how to get it.
find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX CONFIG QUIET)
endif()
if(NOT ONNX_FOUND)
  message(STATUS "ONNX is not installed, so models in it cannot be read")
  return()
endif()

add_executable(sluice_onnx folding.cc main.cc model.cc shapes.cc work.cc)
target_link_libraries(sluice_onnx PRIVATE
  onnx sluice_op_graph absl::strings nlohmann_json::nlohmann_json)
set_target_properties(sluice_onnx PROPERTIES
  OUTPUT_NAME sluice-onnx RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec)
add_dependencies(sluice_product sluice_onnx)
