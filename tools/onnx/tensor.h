// What is known of an ONNX model's tensors, and the passes that find it out.
#ifndef SLUICE_TOOLS_ONNX_TENSOR_H_
#define SLUICE_TOOLS_ONNX_TENSOR_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sluice::tools {

// The second is the caller's fault rather than the file's.
struct BadModel : std::runtime_error {
  using runtime_error::runtime_error;
};
struct BadBinding : std::runtime_error {
  using runtime_error::runtime_error;
};

using Shape = std::vector<std::int64_t>;

struct OnnxTensor {
  double Elements() const;
  double Bytes() const;

  int type = onnx::TensorProto::FLOAT;
  Shape shape;
  // Kept if there are few, since shapes are computed from such tensors. The
  // type holds every int64 and every double.
  std::optional<std::vector<long double>> values{};
  // Whether it is known before the model runs, as weights are.
  bool is_constant = false;
};

inline constexpr double kMostValues = 256;

// A node's inputs. One that is left out is null.
using Operands = std::vector<const OnnxTensor*>;

bool IsStandard(const onnx::NodeProto& node);
const onnx::AttributeProto* FindAttribute(const onnx::NodeProto& node,
                                          const std::string& name);
std::int64_t IntAttribute(const onnx::NodeProto& node, const std::string& name,
                          std::int64_t fallback);

OnnxTensor FromProto(const onnx::TensorProto& proto);
// Nothing unless it is a tensor whose sizes are all known.
std::optional<OnnxTensor> FromType(const onnx::TypeProto& type);

// The node's outputs, as far as ONNX can tell them. `captured` holds the
// tensors that its subgraphs use. Throws BadModel if the inputs do not suit it.
std::vector<std::optional<OnnxTensor>> InferOutputs(
    const onnx::ModelProto& model, const onnx::NodeProto& node,
    const Operands& inputs,
    const std::map<std::string, const OnnxTensor*>& captured);

// Sets the values of the node's first output, if it is one of the ops that
// exporters compute shapes with, and its inputs' values are known.
void Fold(const onnx::NodeProto& node, const Operands& inputs,
          OnnxTensor& output);

struct OnnxWork {
  double flops = 0;
  // Read and written.
  double bytes = 0;
  bool has_rule = true;
};
OnnxWork WorkOf(const onnx::NodeProto& node, const Operands& inputs,
                const Operands& outputs);

// The model as a graph file, with `notes` for the user.
std::string ToGraphFile(onnx::ModelProto model,
                        const std::map<std::string, std::int64_t>& bindings);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_ONNX_TENSOR_H_
