#include "analyzer/api/service.h"

#include <algorithm>

#include "analyzer/ir/library.h"

namespace sluice::analyzer {

ServiceReport DescribeFunctions(const std::vector<UnitSource>& sources,
                                const std::vector<std::string>& names) {
  ServiceReport report;
  Program program;
  std::vector<Signature> signatures;
  report.units.reserve(sources.size());
  for (const UnitSource& source : sources)
    report.units.push_back(ParseUnit(source, program, names, &signatures));
  // The program's own function may take the place of one that seems pure.
  const bool is_known =
      std::ranges::all_of(report.units, &absl::Status::ok) &&
      std::ranges::none_of(program.functions(), [](const Function& function) {
        return FindMathFunction(function.link_name) != nullptr ||
               EffectOf(function.link_name) != Effect::kUnknown;
      });
  for (const Signature& signature : signatures) {
    const Function* function = program.FindFunction(signature.symbol);
    for (const Function& other : program.functions()) {
      if (other.link_name.ends_with("@" + signature.symbol)) function = &other;
    }
    report.functions.push_back(
        {signature,
         is_known && function != nullptr &&
                 function->parameters.size() == signature.parameters.size()
             ? FindWrittenState(*function, program)
             : WrittenState{.shared = "some of its code is not understood"}});
  }
  return report;
}

}  // namespace sluice::analyzer
