#include "runtime/daemon/rpc/tensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sluice::daemon {
namespace {

using Contents = inference::InferTensorContents;
using Input = inference::ModelInferRequest::InferInputTensor;
template <typename T>
using Field = google::protobuf::RepeatedField<T>;

// Calls `visit` with an element of the type, its field and the field's name.
// Returns false if the type has no field.
template <typename Visit>
bool WithField(const std::string& type, Contents& contents, Visit visit) {
  const auto is = [&](const char* name, auto element, auto* field,
                      const char* key) {
    if (type == name) visit(element, *field, key);
    return type == name;
  };
  auto* ints = contents.mutable_int_contents();
  auto* uints = contents.mutable_uint_contents();
  return is("FP32", float{}, contents.mutable_fp32_contents(), "fp32") ||
         is("FP64", double{}, contents.mutable_fp64_contents(), "fp64") ||
         is("BOOL", std::uint8_t{}, contents.mutable_bool_contents(), "bool") ||
         is("INT8", std::int8_t{}, ints, "int") ||
         is("INT16", std::int16_t{}, ints, "int") ||
         is("INT32", std::int32_t{}, ints, "int") ||
         is("INT64", std::int64_t{}, contents.mutable_int64_contents(),
            "int64") ||
         is("UINT8", std::uint8_t{}, uints, "uint") ||
         is("UINT16", std::uint16_t{}, uints, "uint") ||
         is("UINT32", std::uint32_t{}, uints, "uint") ||
         is("UINT64", std::uint64_t{}, contents.mutable_uint64_contents(),
            "uint64");
}

int CountValues(const Contents& c) {
  return c.bool_contents_size() + c.int_contents_size() +
         c.int64_contents_size() + c.uint_contents_size() +
         c.uint64_contents_size() + c.fp32_contents_size() +
         c.fp64_contents_size() + c.bytes_contents_size();
}

template <typename Element, typename Wide>
absl::Status Narrow(const Input& input, const Field<Wide>& field,
                    std::string& bytes) {
  if (field.size() * sizeof(Element) > kMaxRequestBytes)
    return Invalid("input ", Quote(input.name()), " has over ",
                   kMaxRequestBytes >> 20, " MiB");
  bytes.resize(field.size() * sizeof(Element));
  char* at = bytes.data();
  for (const Wide value : field) {
    if constexpr (sizeof(Element) < sizeof(Wide)) {
      if (!std::in_range<Element>(value)) {
        return Invalid("input ", Quote(input.name()), " holds ", value,
                       ", which is no ", input.datatype());
      }
    }
    const auto element = static_cast<Element>(value);
    std::memcpy(at, &element, sizeof element);
    at += sizeof element;
  }
  return absl::OkStatus();
}

int FindTensor(const Spec& spec, const std::string& name, bool is_output) {
  const auto found =
      std::ranges::find_if(spec.tensors, [&](const Tensor& tensor) {
        return tensor.is_output == is_output && tensor.name == name;
      });
  return found == spec.tensors.end()
             ? -1
             : static_cast<int>(found - spec.tensors.begin());
}

}  // namespace

absl::Status CheckVersion(const std::string& version) {
  if (version.empty() || version == kModelVersion) return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("no model has version ", Quote(version),
                   "; each has only version ", kModelVersion));
}

absl::Status InferCall::UnpackInputs() {
  SLUICE_TRY(CheckVersion(request.model_version()));
  const int raw = request.raw_input_contents_size();
  if (raw != 0 && raw != request.inputs_size()) {
    return Invalid("raw_input_contents has ", raw, " entries; expected ",
                   request.inputs_size(), ", one for each input");
  }
  if (request.inputs_size() > kMaxTensors)
    return Invalid("a request may have up to ", kMaxTensors, " inputs");
  unpacked_.clear();
  for (Input& input : *request.mutable_inputs()) {
    const int values = CountValues(input.contents());
    if (raw != 0 && values != 0)
      return Invalid("input ", Quote(input.name()),
                     " has both raw and typed contents");
    if (raw != 0) continue;
    std::string& bytes = unpacked_.emplace_back();
    absl::Status status;
    WithField(input.datatype(), *input.mutable_contents(),
              [&](auto element, const auto& field, const char* key) {
                status =
                    field.size() == values
                        ? Narrow<decltype(element)>(input, field, bytes)
                        : Invalid("input ", Quote(input.name()), " is ",
                                  input.datatype(), "; expected its values in ",
                                  key, "_contents");
              });
    SLUICE_TRY(status);
  }
  return absl::OkStatus();
}

absl::Status InferCall::Bind(const Spec& spec, const Layout& layout) {
  rows = 1;
  bool knows_rows = false;
  for (int input = 0; input < request.inputs_size(); ++input)
    SLUICE_TRY(BindInput(spec, layout, input, knows_rows));
  for (int i = 0; i < layout.tensors; ++i) {
    if (!spec.tensors[i].is_output && inputs[i].empty())
      return Invalid("an input is missing; expected ",
                     Describe(spec.tensors[i]));
  }
  return ChooseOutputs(spec);
}

absl::Status InferCall::BindInput(const Spec& spec, const Layout& layout,
                                  int input, bool& knows_rows) {
  const Input& given = request.inputs(input);
  const int place = FindTensor(spec, given.name(), /*is_output=*/false);
  if (place < 0) {
    return Invalid("no input is named ", Quote(given.name()), "; expected ",
                   DescribeTensors(spec, /*outputs=*/false));
  }
  const Tensor& tensor = spec.tensors[place];
  const auto wrong = [&](const auto&... what) {
    return Invalid("input ", Quote(given.name()), " ", what..., "; expected ",
                   Describe(tensor));
  };
  if (!inputs[place].empty()) return wrong("is given twice");
  if (given.datatype() != tensor.datatype)
    return wrong("is ", Quote(given.datatype()));
  const auto& shape = given.shape();
  const int skipped = tensor.shape[0] == -1 && !shape.empty() ? 1 : 0;
  if (!std::equal(shape.begin() + skipped, shape.end(),
                  tensor.shape.begin() + skipped, tensor.shape.end())) {
    return wrong("has shape ", DescribeShape({shape.begin(), shape.end()}));
  }
  if (skipped != 0) {
    if (shape[0] < 1 || shape[0] > layout.most_rows)
      return wrong("has ", shape[0], " rows, not 1 to ", layout.most_rows);
    if (std::exchange(knows_rows, true) && shape[0] != rows)
      return wrong("has ", shape[0], " rows, and an earlier input ", rows);
    rows = shape[0];
  }
  const bool is_raw = unpacked_.empty();
  if (!is_raw && tensor.datatype == "FP16")
    return wrong("must be raw, as FP16 is");
  const std::string& bytes =
      is_raw ? request.raw_input_contents(input) : unpacked_[input];
  const std::size_t wanted = layout.places[place].BytesFor(rows);
  if (bytes.size() != wanted) {
    const std::size_t unit = is_raw ? 1 : FindDatatype(tensor.datatype)->bytes;
    return wrong("has ", bytes.size() / unit, is_raw ? " bytes" : " values",
                 ", not ", wanted / unit);
  }
  inputs[place] = std::as_bytes(std::span(bytes));
  return absl::OkStatus();
}

absl::Status InferCall::ChooseOutputs(const Spec& spec) {
  chosen_.clear();
  for (const auto& output : request.outputs()) {
    const int place = FindTensor(spec, output.name(), /*is_output=*/true);
    if (place < 0) {
      return Invalid("no output is named ", Quote(output.name()), "; expected ",
                     DescribeTensors(spec, /*outputs=*/true));
    }
    if (std::ranges::count(chosen_, place) > 0)
      return Invalid("output ", Quote(output.name()), " is asked for twice");
    // Triton's extensions, each of which would change the answer.
    for (const char* key : {"classification", "shared_memory_region"}) {
      if (!output.parameters().empty() && output.parameters().contains(key))
        return absl::UnimplementedError(absl::StrCat("outputs take no ", key));
    }
    chosen_.push_back(place);
  }
  for (int i = 0; request.outputs().empty() && i < std::ssize(spec.tensors);
       ++i) {
    if (spec.tensors[i].is_output) chosen_.push_back(i);
  }
  return absl::OkStatus();
}

void InferCall::TakeOutputs(const Spec& spec, std::span<const Bytes> outputs) {
  for (const int place : chosen_) {
    const Tensor& tensor = spec.tensors[place];
    auto& output = *response.add_outputs();
    output.set_name(tensor.name);
    output.set_datatype(tensor.datatype);
    for (const std::int64_t extent : tensor.shape)
      output.add_shape(extent == -1 ? rows : extent);
    response.add_raw_output_contents(outputs[place].data(),
                                     outputs[place].size());
  }
}

void InferCall::PackOutputs() {
  response.set_model_name(request.model_name());
  response.set_model_version(kModelVersion);
  response.set_id(request.id());
  if (unpacked_.empty() ||
      std::ranges::any_of(response.outputs(), [](const auto& output) {
        return output.datatype() == "FP16";
      })) {
    return;
  }
  for (int i = 0; i < response.outputs_size(); ++i) {
    auto& output = *response.mutable_outputs(i);
    const std::string& bytes = response.raw_output_contents(i);
    WithField(output.datatype(), *output.mutable_contents(),
              [&](auto element, auto& field, const char* /*key*/) {
                for (std::size_t at = 0; at < bytes.size();
                     at += sizeof element) {
                  std::memcpy(&element, &bytes[at], sizeof element);
                  field.Add(element);
                }
              });
  }
  response.clear_raw_output_contents();
}

}  // namespace sluice::daemon
