// Counts each op's arithmetic, with a multiply-add as two operations.

#include <algorithm>

#include "absl/strings/str_split.h"
#include "tools/onnx/tensor.h"

namespace sluice::tools {
namespace {

// Operations for each element of the largest operand or result.
std::optional<double> PerElement(const std::string& type) {
  static const std::vector<std::pair<double, const char*>> kRules = {
      {0,
       "Cast CastLike Concat Compress ConstantOfShape DepthToSpace Expand "
       "EyeLike Gather GatherElements GatherND "
       "NonZero OneHot Pad Range Scatter ScatterElements ScatterND Slice "
       "SpaceToDepth Split Tile Transpose Trilu"},
      {1,
       "Abs Add And ArgMax ArgMin BitShift Ceil Clip CumSum Div Equal Floor "
       "GlobalAveragePool GlobalMaxPool Greater "
       "GreaterOrEqual IsInf IsNaN Less LessOrEqual Max Mean Min Mod Mul Neg "
       "Not Or Reciprocal ReduceMax ReduceMean "
       "ReduceMin ReduceProd ReduceSum Relu Round Sign Sqrt Sub Sum Where Xor"},
      {2,
       "BatchNormalization DequantizeLinear HardSigmoid LeakyRelu PRelu "
       "QuantizeLinear ReduceL1 ReduceL2 "
       "ReduceSumSquare ThresholdedRelu"},
      {6,
       "DynamicQuantizeLinear GroupNormalization HardSwish "
       "InstanceNormalization LayerNormalization LpNormalization "
       "RMSNormalization Resize Softsign Upsample"},
      {15,
       "Acos Asin Atan Celu Cos Cosh Elu Erf Exp Gelu Log LogSoftmax LRN Mish "
       "Pow ReduceLogSumExp Selu Sigmoid Sin "
       "Sinh Softmax Softplus Tan Tanh TopK"}};
  for (const auto& [operations, names] : kRules) {
    for (const absl::string_view name : absl::StrSplit(names, ' ')) {
      if (name == type) return operations;
    }
  }
  return std::nullopt;
}

// Zero if the tensor lacks that dimension. A negative place counts from the
// end.
double Size(const OnnxTensor& tensor, int place) {
  const int rank = static_cast<int>(tensor.shape.size());
  if (place < 0) place += rank;
  return place >= 0 && place < rank ? static_cast<double>(tensor.shape[place])
                                    : 0;
}

// One multiply-add for each choice of all the equation's indices.
std::optional<double> EinsumFlops(const onnx::NodeProto& node,
                                  const Operands& inputs) {
  const onnx::AttributeProto* attribute = FindAttribute(node, "equation");
  if (attribute == nullptr) return std::nullopt;
  std::string equation = attribute->s().substr(0, attribute->s().find('-'));
  std::erase(equation, ' ');
  const std::vector<std::string> terms = absl::StrSplit(equation, ',');
  std::map<char, double> sizes;
  for (std::size_t i = 0; i < std::min(terms.size(), inputs.size()); ++i) {
    if (inputs[i] == nullptr) return std::nullopt;
    const int length = static_cast<int>(terms[i].size());
    double named = 1;
    for (int k = 0; k < length; ++k) {
      if (terms[i][k] == '.') continue;
      const double size = Size(
          *inputs[i],
          terms[i].find('.') < static_cast<std::size_t>(k) ? k - length : k);
      sizes[terms[i][k]] = std::max(sizes[terms[i][k]], size);
      named *= size;
    }
    sizes['.'] =
        std::max(sizes['.'], inputs[i]->Elements() / std::max(named, 1.0));
  }
  double flops = 2;
  for (const auto& [index, size] : sizes) flops *= size;
  return flops;
}

std::optional<double> ProductFlops(const onnx::NodeProto& node,
                                   const Operands& inputs, double results) {
  const std::string& type = node.op_type();
  if (type == "Einsum") return EinsumFlops(node, inputs);
  if (inputs.empty() || inputs[0] == nullptr) return std::nullopt;
  const OnnxTensor& data = *inputs[0];
  if (type == "MatMul" || type == "MatMulInteger" || type == "QLinearMatMul")
    return 2 * results * Size(data, -1);
  if (type == "Gemm")
    return 2 * results *
           Size(data, IntAttribute(node, "transA", 0) != 0 ? 0 : 1);
  if (const onnx::AttributeProto* kernel = FindAttribute(node, "kernel_shape");
      kernel != nullptr && type.ends_with("Pool")) {
    for (const std::int64_t size : kernel->ints())
      results *= std::abs(static_cast<double>(size));
    return results;
  }
  const std::size_t place = type == "QLinearConv" ? 3 : 1;
  if (inputs.size() <= place || inputs[place] == nullptr) return std::nullopt;
  const OnnxTensor& weights = *inputs[place];
  // Weights start with the output's channels, or when transposed the input's.
  const double filter = weights.Elements() / std::max(Size(weights, 0), 1.0);
  if (type == "Conv" || type == "ConvInteger" || type == "QLinearConv")
    return 2 * results * filter;
  if (type == "ConvTranspose") return 2 * data.Elements() * filter;
  if ((type == "RNN" || type == "GRU" || type == "LSTM") && inputs.size() > 2 &&
      inputs[2] != nullptr)
    return 2 * Size(data, 0) * Size(data, 1) *
           (weights.Elements() + inputs[2]->Elements());
  return std::nullopt;
}

}  // namespace

OnnxWork WorkOf(const onnx::NodeProto& node, const Operands& inputs,
                const Operands& outputs) {
  const std::string& type = node.op_type();
  OnnxWork work;
  double largest = 0;
  for (const Operands* operands : {&inputs, &outputs}) {
    for (const OnnxTensor* tensor : *operands) {
      if (tensor == nullptr) continue;
      work.bytes += tensor->Bytes();
      largest = std::max(largest, tensor->Elements());
    }
  }
  if (!IsStandard(node) || outputs.empty()) return {largest, work.bytes, false};
  // These only give the same bytes another shape or name.
  for (const char* view :
       {"Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}) {
    if (type == view) return {};
  }
  const OnnxTensor& result = outputs[0] != nullptr ? *outputs[0] : OnnxTensor();
  // These read only what they pick.
  if (type.starts_with("Gather") || type == "Slice")
    work.bytes = 2 * result.Bytes();
  if (const auto flops = ProductFlops(node, inputs, result.Elements()))
    return {*flops, work.bytes};
  const auto operations = PerElement(type);
  return {operations.value_or(1) * largest, work.bytes, operations.has_value()};
}

}  // namespace sluice::tools
