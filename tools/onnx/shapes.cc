// ONNX's own inference stops at a shape that the model computes. So each node
// is given to it alone, with the values that are known by then.

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tools/onnx/tensor.h"

namespace sluice::tools {
namespace {

using onnx::TensorProto;

int BitsOf(int type) {
  switch (type) {
    case TensorProto::BOOL:
    case TensorProto::INT8:
    case TensorProto::UINT8:
      return 8;
    case TensorProto::INT16:
    case TensorProto::UINT16:
    case TensorProto::FLOAT16:
    case TensorProto::BFLOAT16:
      return 16;
    case TensorProto::INT64:
    case TensorProto::UINT64:
    case TensorProto::DOUBLE:
    case TensorProto::COMPLEX64:
    case TensorProto::STRING:
      return 64;
    case TensorProto::COMPLEX128:
      return 128;
    default:
      // Newer than these headers: four 8-bit floats, then three 4-bit types.
      return type >= 17 && type <= 20 ? 8 : type >= 21 && type <= 23 ? 4 : 32;
  }
}

template <typename T, typename Field>
std::vector<long double> ReadValues(const TensorProto& proto,
                                    const Field& field) {
  if (!proto.has_raw_data()) return {field.begin(), field.end()};
  std::vector<T> raw(proto.raw_data().size() / sizeof(T));
  if (!raw.empty())
    std::memcpy(raw.data(), proto.raw_data().data(), raw.size() * sizeof(T));
  return {raw.begin(), raw.end()};
}

std::vector<long double> ReadValues(const TensorProto& proto) {
  switch (proto.data_type()) {
    case TensorProto::INT64:
      return ReadValues<std::int64_t>(proto, proto.int64_data());
    case TensorProto::INT32:
      return ReadValues<std::int32_t>(proto, proto.int32_data());
    case TensorProto::BOOL:
      return ReadValues<std::uint8_t>(proto, proto.int32_data());
    case TensorProto::FLOAT:
      return ReadValues<float>(proto, proto.float_data());
    case TensorProto::DOUBLE:
      return ReadValues<double>(proto, proto.double_data());
    default:
      return {};
  }
}

void Declare(const std::string& name, const OnnxTensor& tensor,
             onnx::GraphProto& graph) {
  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(name);
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(tensor.type);
  auto& shape = *type.mutable_shape();
  for (const std::int64_t size : tensor.shape)
    shape.add_dim()->set_dim_value(size);
  if (!tensor.values) return;
  TensorProto data;
  data.set_name(name);
  data.set_data_type(tensor.type);
  data.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
  for (const long double value : *tensor.values) {
    if (tensor.type == TensorProto::FLOAT) {
      data.add_float_data(static_cast<float>(value));
    } else if (tensor.type == TensorProto::DOUBLE) {
      data.add_double_data(static_cast<double>(value));
    } else if (tensor.type == TensorProto::INT64) {
      data.add_int64_data(static_cast<std::int64_t>(value));
    } else if (tensor.type == TensorProto::INT32 ||
               tensor.type == TensorProto::BOOL) {
      data.add_int32_data(static_cast<std::int32_t>(value));
    } else {
      return;
    }
  }
  *graph.add_initializer() = std::move(data);
}

bool IsNewerThanLibrary(const onnx::ModelProto& model) {
  const auto& known =
      onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  return std::ranges::any_of(model.opset_import(), [&](const auto& opset) {
    const auto range = known.find(opset.domain());
    return range != known.end() && opset.version() > range->second.second;
  });
}

// Opset 18 made the axes of all reductions an input. An older library wants
// them as an attribute.
void MoveAxesToAttribute(const Operands& inputs, onnx::NodeProto& node) {
  if (!node.op_type().starts_with("Reduce") || inputs.size() != 2 ||
      inputs[1] == nullptr || !inputs[1]->values)
    return;
  onnx::AttributeProto& axes = *node.add_attribute();
  axes.set_name("axes");
  axes.set_type(onnx::AttributeProto::INTS);
  for (const long double axis : *inputs[1]->values)
    axes.add_ints(static_cast<std::int64_t>(axis));
  node.mutable_input()->RemoveLast();
}

}  // namespace

double OnnxTensor::Elements() const {
  double elements = 1;
  for (const std::int64_t size : shape) elements *= static_cast<double>(size);
  return elements;
}

double OnnxTensor::Bytes() const {
  return std::ceil(Elements() * BitsOf(type) / 8);
}

bool IsStandard(const onnx::NodeProto& node) { return node.domain().empty(); }

const onnx::AttributeProto* FindAttribute(const onnx::NodeProto& node,
                                          const std::string& name) {
  const auto found =
      std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found == node.attribute().end() ? nullptr : &*found;
}

std::int64_t IntAttribute(const onnx::NodeProto& node, const std::string& name,
                          std::int64_t fallback) {
  const onnx::AttributeProto* attribute = FindAttribute(node, name);
  return attribute != nullptr ? attribute->i() : fallback;
}

OnnxTensor FromProto(const TensorProto& proto) {
  OnnxTensor tensor = {
      proto.data_type(), {proto.dims().begin(), proto.dims().end()}, {}, true};
  if (std::ranges::any_of(tensor.shape,
                          [](std::int64_t size) { return size < 0; }))
    throw BadModel("tensor '" + proto.name() + "' has a negative size");
  if (tensor.Elements() > kMostValues) return tensor;
  std::vector<long double> values = ReadValues(proto);
  if (static_cast<double>(values.size()) == tensor.Elements())
    tensor.values = std::move(values);
  return tensor;
}

std::optional<OnnxTensor> FromType(const onnx::TypeProto& type) {
  if (!type.has_tensor_type() || !type.tensor_type().has_shape())
    return std::nullopt;
  OnnxTensor tensor = {type.tensor_type().elem_type(), {}};
  for (const auto& dim : type.tensor_type().shape().dim()) {
    if (!dim.has_dim_value() || dim.dim_value() < 0) return std::nullopt;
    tensor.shape.push_back(dim.dim_value());
  }
  return tensor;
}

std::vector<std::optional<OnnxTensor>> InferOutputs(
    const onnx::ModelProto& model, const onnx::NodeProto& node,
    const Operands& inputs,
    const std::map<std::string, const OnnxTensor*>& captured) {
  onnx::ModelProto alone;
  alone.set_ir_version(onnx::IR_VERSION);
  *alone.mutable_opset_import() = model.opset_import();
  if (!IsStandard(node)) *alone.mutable_functions() = model.functions();
  onnx::GraphProto& graph = *alone.mutable_graph();
  *graph.add_node() = node;
  const bool is_newer = IsNewerThanLibrary(model);
  if (is_newer && node.op_type() != "ReduceSum")
    MoveAxesToAttribute(inputs, *graph.mutable_node(0));
  std::map<std::string, const OnnxTensor*> used = captured;
  for (int i = 0; i < node.input_size(); ++i) {
    if (inputs[i] != nullptr) used[node.input(i)] = inputs[i];
  }
  for (const auto& [name, tensor] : used) Declare(name, *tensor, graph);

  std::vector<std::optional<OnnxTensor>> outputs(node.output_size());
  const auto opset = std::ranges::find(model.opset_import(), node.domain(),
                                       &onnx::OperatorSetIdProto::domain);
  const onnx::OpSchema* schema =
      opset == model.opset_import().end()
          ? nullptr
          : onnx::OpSchemaRegistry::Schema(node.op_type(),
                                           static_cast<int>(opset->version()),
                                           node.domain());
  if (schema != nullptr && !is_newer && node.input_size() < schema->min_input())
    throw BadModel("it has too few inputs");
  try {
    onnx::shape_inference::InferShapes(
        alone, onnx::OpSchemaRegistry::Instance(),
        onnx::ShapeInferenceOptions(false, /*strict_mode_val=*/1));
  } catch (const std::exception& error) {
    if (is_newer || !IsStandard(node)) return outputs;
    std::string cause = error.what();
    cause.erase(0, cause.rfind("Error] ") == std::string::npos
                       ? 0
                       : cause.rfind("Error] ") + 7);
    throw BadModel(cause.substr(0, cause.find('\n')));
  }
  for (const onnx::ValueInfoProto& info : graph.value_info()) {
    const auto output = std::ranges::find(node.output(), info.name());
    if (output != node.output().end())
      outputs[output - node.output().begin()] = FromType(info.type());
  }
  return outputs;
}

}  // namespace sluice::tools
