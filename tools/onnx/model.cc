// Walks a model's nodes. One that needs no input of the model's is computed
// when the model loads, so its results count as weights and it is no op.

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "placement/plan/topological_order.h"
#include "tools/onnx/tensor.h"
#include "tools/system/json.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using Bindings = std::map<std::string, std::int64_t>;

// Gives named sizes their values. Size k of an input X that has no name is
// "X.k".
void Bind(const Bindings& bindings, onnx::GraphProto& graph,
          const std::set<std::string>& weights) {
  std::set<std::string> known;
  std::set<std::string> missing;
  for (auto* list : {graph.mutable_input(), graph.mutable_output(),
                     graph.mutable_value_info()}) {
    for (onnx::ValueInfoProto& info : *list) {
      if (!info.type().tensor_type().has_shape()) continue;
      const bool is_needed =
          list == graph.mutable_input() && !weights.contains(info.name());
      auto& dims = *info.mutable_type()
                        ->mutable_tensor_type()
                        ->mutable_shape()
                        ->mutable_dim();
      for (int k = 0; k < dims.size(); ++k) {
        if (dims[k].has_dim_value() && dims[k].dim_value() >= 0) continue;
        if (dims[k].dim_param().empty() && !is_needed) continue;
        const std::string name = dims[k].dim_param().empty()
                                     ? absl::StrCat(info.name(), ".", k)
                                     : dims[k].dim_param();
        known.insert(name);
        if (bindings.contains(name)) {
          dims[k].set_dim_value(bindings.at(name));
        } else if (is_needed) {
          missing.insert(name);
        }
      }
    }
  }
  for (const auto& [name, value] : bindings) {
    if (known.contains(name)) continue;
    throw BadBinding("--bind: the model has no size named '" + name + "'" +
                     (known.empty()
                          ? ": all of its sizes are fixed"
                          : "; it has " + absl::StrJoin(known, ", ")));
  }
  if (!missing.empty())
    throw BadBinding("some sizes have no value: give them, as in --bind " +
                     absl::StrJoin(missing, "=1,") + "=1");
}

// The names that the node's subgraphs take from outside.
std::set<std::string> Captures(const onnx::NodeProto& node) {
  std::set<std::string> captures;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    const onnx::GraphProto& graph = attribute.g();
    std::set<std::string> used;
    for (const onnx::NodeProto& inner : graph.node()) {
      used.insert(inner.input().begin(), inner.input().end());
      used.merge(Captures(inner));
    }
    for (const auto& output : graph.output()) used.insert(output.name());
    for (const auto& input : graph.input()) used.erase(input.name());
    for (const auto& weights : graph.initializer()) used.erase(weights.name());
    for (const onnx::NodeProto& inner : graph.node()) {
      for (const std::string& output : inner.output()) used.erase(output);
    }
    captures.merge(used);
  }
  captures.erase("");
  return captures;
}

std::set<std::string> Reads(const onnx::NodeProto& node) {
  std::set<std::string> reads = Captures(node);
  reads.insert(node.input().begin(), node.input().end());
  reads.erase("");
  return reads;
}

class Converter {
 public:
  Converter(onnx::ModelProto& model, const Bindings& bindings) : model_(model) {
    onnx::GraphProto& graph = *model.mutable_graph();
    for (const onnx::TensorProto& proto : graph.initializer())
      tensors_[proto.name()] = FromProto(proto);
    for (const auto& sparse : graph.sparse_initializer())
      tensors_[sparse.values().name()] = {
          sparse.values().data_type(),
          {sparse.dims().begin(), sparse.dims().end()},
          {},
          true};
    std::set<std::string> weights;
    for (const auto& [name, tensor] : tensors_) weights.insert(name);
    Bind(bindings, graph, weights);
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (weights.contains(input.name())) continue;
      const auto tensor = FromType(input.type());
      if (!tensor)
        throw BadModel("input '" + input.name() +
                       "' is not a tensor with a shape");
      tensors_[input.name()] = *tensor;
    }
    for (const auto* list : {&graph.value_info(), &graph.output()}) {
      for (const onnx::ValueInfoProto& info : *list)
        declared_[info.name()] = FromType(info.type());
    }
    for (const onnx::ValueInfoProto& output : graph.output())
      needed_.insert(output.name());
    std::set<std::string> taken;
    for (const onnx::NodeProto& node : graph.node()) {
      std::string name = node.name().empty()
                             ? absl::StrCat(node.op_type(), "#", names_.size())
                             : node.name();
      while (!taken.insert(name).second)
        absl::StrAppend(&name, "#", names_.size());
      names_.push_back(name);
      needed_.merge(Reads(node));
    }
  }

  std::string Convert() {
    for (const int id : Order()) {
      const onnx::NodeProto& node = model_.graph().node(id);
      try {
        Visit(node, names_[id]);
      } catch (const BadModel& error) {
        throw BadModel("op '" + names_[id] + "' (" + node.op_type() +
                       ") is not valid: " + error.what());
      }
    }
    Json tensors = Json::array();
    for (const std::string& name : listed_)
      tensors.push_back({{"name", name}, {"bytes", tensors_.at(name).Bytes()}});
    Json notes = Json::array();
    const auto note = [&](const char* what,
                          const std::map<std::string, int>& counts) {
      if (counts.empty()) return;
      notes.push_back(
          what +
          absl::StrJoin(counts, ", ", [](std::string* out, const auto& count) {
            absl::StrAppend(out, count.first, " (", count.second, ")");
          }));
    };
    note(
        "these ops have no cost rule, and are estimated at one operation an "
        "element: ",
        without_rule_);
    note(
        "these ops' results have no known shape, and are estimated to be like "
        "their first input: ",
        without_shape_);
    return Dump(Json{{"format", "sluice-graph"},
                     {"version", 1},
                     {"notes", notes},
                     {"tensors", tensors},
                     {"ops", ops_}});
  }

 private:
  std::vector<int> Order() const {
    const auto& nodes = model_.graph().node();
    std::map<std::string, int> writers;
    for (int id = 0; id < nodes.size(); ++id) {
      for (const std::string& name : nodes[id].output()) {
        if (!name.empty() &&
            (tensors_.contains(name) || !writers.emplace(name, id).second))
          throw BadModel("op '" + names_[id] + "' writes '" + name +
                         "', which has a value already");
      }
    }
    std::vector<std::vector<int>> inputs(nodes.size());
    for (int id = 0; id < nodes.size(); ++id) {
      for (const std::string& name : Reads(nodes[id])) {
        if (writers.contains(name)) {
          inputs[id].push_back(writers[name]);
        } else if (!tensors_.contains(name)) {
          throw BadModel("op '" + names_[id] + "' reads the unknown tensor '" +
                         name + "'");
        }
      }
    }
    const auto order = placement::SortTopologically(
        inputs, [&](int id) { return names_[id]; });
    if (order.ok()) return *order;
    throw BadModel(
        absl::StrCat("its ops form a cycle: ", order.status().message()));
  }

  void Visit(const onnx::NodeProto& node, const std::string& name) {
    const std::string type = IsStandard(node)
                                 ? node.op_type()
                                 : node.domain() + "." + node.op_type();
    Operands inputs;
    for (const std::string& input : node.input())
      inputs.push_back(input.empty() ? nullptr : &tensors_.at(input));
    std::map<std::string, const OnnxTensor*> captured;
    for (const std::string& input : Captures(node))
      captured[input] = &tensors_.at(input);
    const std::set<std::string> reads = Reads(node);
    // Quantised weights stay small in memory, and are widened on each run.
    const bool is_constant =
        type == "Shape" || type == "Size" ||
        (IsStandard(node) && !type.starts_with("Random") &&
         type != "DequantizeLinear" &&
         std::ranges::all_of(reads, [&](const std::string& input) {
           return tensors_.at(input).is_constant;
         }));

    std::vector<std::optional<OnnxTensor>> inferred(node.output_size());
    try {
      inferred = InferOutputs(model_, node, inputs, captured);
    } catch (const BadModel&) {
      // After a guess, the fault may be ours.
      if (without_shape_.empty()) throw;
    }
    Operands outputs;
    std::set<std::string> writes;
    bool is_guessed = false;
    for (int i = 0; i < node.output_size(); ++i) {
      const std::string& output = node.output(i);
      outputs.push_back(nullptr);
      // An extra result that nothing reads, such as a dropout's mask, is not
      // made.
      if (output.empty() || (i > 0 && !needed_.contains(output))) continue;
      if (!inferred[i]) inferred[i] = declared_[output];
      if (inferred[i] && i == 0 && is_constant)
        Fold(node, inputs, *inferred[i]);
      if (!inferred[i]) {
        inferred[i] = !inputs.empty() && inputs[0] != nullptr
                          ? OnnxTensor{inputs[0]->type, inputs[0]->shape}
                          : OnnxTensor();
        is_guessed = type != "Gelu" && type != "Mish" &&
                     !type.ends_with("Normalization");
      }
      inferred[i]->is_constant = is_constant;
      outputs.back() = &(tensors_[output] = *inferred[i]);
      writes.insert(output);
    }
    if (is_guessed) ++without_shape_[type];
    if (is_constant) return;
    const OnnxWork work = WorkOf(node, inputs, outputs);
    if (!work.has_rule) ++without_rule_[type];
    listed_.insert(reads.begin(), reads.end());
    listed_.insert(writes.begin(), writes.end());
    ops_.push_back({{"name", name},
                    {"work", {{"flops", work.flops}, {"bytes", work.bytes}}},
                    {"reads", reads},
                    {"writes", writes}});
  }

  const onnx::ModelProto& model_;
  std::vector<std::string> names_;
  std::map<std::string, OnnxTensor> tensors_;
  // The shapes that the file states.
  std::map<std::string, std::optional<OnnxTensor>> declared_;
  std::set<std::string> needed_;

  Json ops_ = Json::array();
  std::set<std::string> listed_;
  // By type: how many ops.
  std::map<std::string, int> without_rule_;
  std::map<std::string, int> without_shape_;
};

}  // namespace

std::string ToGraphFile(onnx::ModelProto model, const Bindings& bindings) {
  // The standard domain has two spellings.
  for (auto& opset : *model.mutable_opset_import()) {
    if (opset.domain() == "ai.onnx") opset.clear_domain();
  }
  for (auto& node : *model.mutable_graph()->mutable_node()) {
    if (node.domain() == "ai.onnx") node.clear_domain();
  }
  return Converter(model, bindings).Convert();
}

}  // namespace sluice::tools
