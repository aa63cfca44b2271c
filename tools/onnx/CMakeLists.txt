# Optional: without it, `sluice plan` says how to get it.
find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX CONFIG QUIET)
endif()
if(NOT ONNX_FOUND)
  message(STATUS "ONNX is not installed, so models in it cannot be read")
  return()
endif()

sluice_program(sluice_onnx libexec/sluice-onnx onnx.cc
  SOURCES folding.cc model.cc shapes.cc work.cc
  LIBRARIES onnx sluice_op_graph absl::strings nlohmann_json::nlohmann_json)
