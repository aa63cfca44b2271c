#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "tools/onnx/tensor.h"

namespace sluice::tools {
namespace {

using Number = long double;
using Values = std::vector<Number>;

Values ConstantValues(const onnx::AttributeProto& value) {
  if (value.has_t()) return FromProto(value.t()).values.value_or(Values());
  if (value.has_i()) return {static_cast<Number>(value.i())};
  if (value.has_f()) return {value.f()};
  if (value.ints_size() > 0) return {value.ints().begin(), value.ints().end()};
  return {value.floats().begin(), value.floats().end()};
}

// `count` of the values from `first` on, where a negative place counts from the
// end.
Values Pick(const Values& from, Number first, Number step, std::size_t count) {
  const auto size = static_cast<Number>(from.size());
  Number place = std::clamp<Number>(first < 0 ? first + size : first, 0,
                                    std::max<Number>(size - 1, 0));
  Values picked;
  for (; picked.size() < count && place >= 0 && place < size; place += step)
    picked.push_back(from[static_cast<std::size_t>(place)]);
  return picked;
}

// For operands that each have the output's size, or one element.
Values Elementwise(const std::string& type, const Operands& inputs,
                   std::size_t count) {
  using Rule = Number (*)(Number, Number, Number);
  static const std::map<std::string, Rule> kRules = {
      {"Add", [](Number a, Number b, Number) { return a + b; }},
      {"Sub", [](Number a, Number b, Number) { return a - b; }},
      {"Mul", [](Number a, Number b, Number) { return a * b; }},
      {"Div", [](Number a, Number b, Number) { return a / b; }},
      {"Mod",
       [](Number a, Number b, Number) { return a - b * std::floor(a / b); }},
      {"Min", [](Number a, Number b, Number) { return std::min(a, b); }},
      {"Max", [](Number a, Number b, Number) { return std::max(a, b); }},
      {"Neg", [](Number a, Number, Number) { return -a; }},
      {"Sqrt", [](Number a, Number, Number) { return std::sqrt(a); }},
      {"Floor", [](Number a, Number, Number) { return std::floor(a); }},
      {"Ceil", [](Number a, Number, Number) { return std::ceil(a); }},
      {"Equal",
       [](Number a, Number b, Number) -> Number { return a == b ? 1 : 0; }},
      {"Where", [](Number a, Number b, Number c) { return a != 0 ? b : c; }}};
  const auto rule = kRules.find(type);
  if (rule == kRules.end() || (inputs.size() > 2 && type != "Where")) return {};
  Values results;
  for (std::size_t i = 0; i < count; ++i) {
    std::array<Number, 3> operands = {};
    for (std::size_t k = 0; k < std::min(inputs.size(), operands.size()); ++k) {
      const Values& values = *inputs[k]->values;
      if (values.size() != 1 && values.size() != count) return {};
      operands[k] = values[i % values.size()];
    }
    results.push_back(rule->second(operands[0], operands[1], operands[2]));
  }
  return results;
}

// Anything of another length than `count` means that they are not known.
Values Compute(const onnx::NodeProto& node, const Operands& inputs,
               std::size_t count) {
  static const std::set<std::string> kKeepValues = {
      "Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"};
  const std::string& type = node.op_type();
  if (type == "Constant" && node.attribute_size() > 0)
    return ConstantValues(node.attribute(0));
  if (inputs.empty() || inputs[0] == nullptr) return {};
  const Shape& shape = inputs[0]->shape;
  if (type == "Shape")
    return Pick({shape.begin(), shape.end()}, IntAttribute(node, "start", 0), 1,
                count);
  if (type == "Size") return {inputs[0]->Elements()};
  if (std::ranges::any_of(inputs, [](const OnnxTensor* input) {
        return input == nullptr || !input->values;
      }))
    return {};
  const Values& first = *inputs[0]->values;
  const auto scalar = [&](std::size_t input, Number fallback) {
    return input < inputs.size() && inputs[input]->values->size() == 1
               ? inputs[input]->values->front()
               : fallback;
  };
  if (kKeepValues.contains(type)) return first;
  if (type == "Expand" && first.size() == 1) return Values(count, first[0]);
  if (type == "ConstantOfShape") {
    const Values value = node.attribute_size() > 0
                             ? ConstantValues(node.attribute(0))
                             : Values{0};
    return value.size() == 1 ? Values(count, value[0]) : Values();
  }
  if (type == "ReduceProd" && count == 1)
    return {std::accumulate(first.begin(), first.end(), Number{1},
                            std::multiplies())};
  if (shape.size() > 1) return Elementwise(type, inputs, count);

  Values results;
  const auto append = [&](const Values& values) {
    results.insert(results.end(), values.begin(), values.end());
  };
  if (type == "Concat") {
    for (const OnnxTensor* input : inputs) append(*input->values);
  } else if (type == "Gather" && inputs.size() == 2) {
    for (const Number place : *inputs[1]->values)
      append(Pick(first, place, 1, 1));
  } else if (type == "Slice") {
    const onnx::AttributeProto* starts = FindAttribute(node, "starts");
    const Number start =
        starts != nullptr && starts->ints_size() == 1 ? starts->ints(0) : 0;
    results = Pick(first, scalar(1, start), scalar(4, 1), count);
  } else if (type == "Range") {
    while (results.size() < count)
      results.push_back(scalar(0, 0) +
                        static_cast<Number>(results.size()) * scalar(2, 1));
  } else {
    results = Elementwise(type, inputs, count);
  }
  return results;
}

}  // namespace

void Fold(const onnx::NodeProto& node, const Operands& inputs,
          OnnxTensor& output) {
  if (!IsStandard(node) || output.Elements() > kMostValues) return;
  const auto count = static_cast<std::size_t>(output.Elements());
  Values values = Compute(node, inputs, count);
  if (values.size() != count) return;
  for (Number& value : values) {
    if (output.type == onnx::TensorProto::BOOL) value = value != 0 ? 1 : 0;
    if (output.type == onnx::TensorProto::FLOAT)
      value = static_cast<float>(value);
    if (output.type != onnx::TensorProto::INT64 &&
        output.type != onnx::TensorProto::INT32)
      continue;
    value = std::trunc(value);
    const Number limit =
        output.type == onnx::TensorProto::INT64 ? 0x1p63L : 0x1p31L;
    if (!(value >= -limit && value < limit)) return;
  }
  output.values = std::move(values);
}

}  // namespace sluice::tools
