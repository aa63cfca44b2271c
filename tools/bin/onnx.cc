// sluice-onnx MODEL [NAME=VALUE...]
//
// Prints an ONNX model as a graph file for `sluice plan`. On failure it prints
// the cause instead, and exits with 2 if that lies in the sizes given.

#include <fstream>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "tools/onnx/tensor.h"

namespace sluice::tools {
namespace {

std::string Convert(const std::string& path,
                    const std::vector<std::string>& words) {
  std::map<std::string, std::int64_t> bindings;
  for (const std::string& word : words) {
    const std::size_t equals = word.rfind('=');
    const std::string name(absl::StripAsciiWhitespace(word.substr(0, equals)));
    if (equals == std::string::npos ||
        !absl::SimpleAtoi(word.substr(equals + 1), &bindings[name]) ||
        bindings[name] < 0) {
      throw BadBinding("--bind: '" + word +
                       "' is not a name and a whole number, as in batch=4");
    }
  }
  onnx::ModelProto model;
  std::ifstream file(path, std::ios::binary);
  if (!model.ParseFromIstream(&file))
    throw BadModel("it is not a whole ONNX model: it is truncated or damaged");
  // These come last in the file, so a cut between two fields loses them.
  if (!model.has_graph() ||
      (model.opset_import().empty() && model.ir_version() >= 3))
    throw BadModel(std::string("it is a truncated ONNX model: it has no '") +
                   (model.has_graph() ? "opset_import'" : "graph'"));
  if (model.opset_import().empty()) model.add_opset_import()->set_version(1);
  return ToGraphFile(std::move(model), bindings);
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  try {
    std::cout << sluice::tools::Convert(argv[1], {argv + 2, argv + argc});
    return 0;
  } catch (const sluice::tools::BadBinding& error) {
    std::cout << error.what();
    return 2;
  } catch (const std::exception& error) {
    std::cout << error.what();
    return 1;
  }
}
