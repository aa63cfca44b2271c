// To serve a function over the network, the daemon must describe its parameters
// as tensors. The IR keeps neither array bounds nor `const`, so this reads them
// from Clang's tree.
#ifndef SLUICE_ANALYZER_FRONTEND_SIGNATURE_H_
#define SLUICE_ANALYZER_FRONTEND_SIGNATURE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace clang {
class ASTContext;
}

namespace sluice::analyzer {

struct Signature {
  struct Parameter {
    // A kRows integer is the first bound of the arrays whose shapes start at
    // -1.
    enum class Kind : uint8_t { kArray, kValue, kRows };

    std::string name;
    Kind kind = Kind::kArray;
    // As the Open Inference Protocol spells it, such as FP32.
    std::string datatype;
    std::vector<int64_t> shape;
    bool is_const = false;
  };

  // With its namespaces, and as the linker knows it.
  std::string name;
  std::string symbol;
  std::vector<Parameter> parameters;
  // Empty for void.
  std::string result;
  // Why it cannot be served, and the fix. Empty if it can.
  std::string problem;
};

// Adds each function that the unit defines under one of the names.
void FindSignatures(clang::ASTContext& context,
                    const std::vector<std::string>& names,
                    std::vector<Signature>& found);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_SIGNATURE_H_
