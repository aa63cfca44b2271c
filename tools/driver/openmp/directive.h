// One `#pragma omp` line, taken apart.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_DIRECTIVE_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_DIRECTIVE_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tools/driver/openmp/preprocessed.h"
#include "tools/system/process.h"

namespace sluice::tools {

class Directive {
 public:
  using Names = std::initializer_list<std::string_view>;

  // A word after `omp`, with the text of its parentheses.
  struct Clause {
    std::string_view name;
    std::string_view argument;

    // The variables in its list, without their array sections.
    std::vector<std::string> Variables() const;
  };

  // The clauses point into `line`.
  explicit Directive(std::string_view line);

  const std::vector<Clause>& clauses() const { return clauses_; }
  bool Has(Names names) const { return !Find(names).name.empty(); }
  Clause Find(Names names) const;
  // Those of all the clauses of that name.
  std::vector<std::string> Variables(std::string_view name) const;
  bool StartsWith(Names names) const;

  bool IsDeclaration() const;
  bool IsLoop() const;
  bool StartsTeam() const;
  // Whether only one thread runs each part of its statement.
  bool SharesWork() const;
  // Whether it orders a thread against all others, whatever team they are in.
  bool Synchronises() const;

 private:
  std::vector<Clause> clauses_;
};

bool IsAmong(const SourceLines& lines, const std::string& file, int line);
bool IsAmong(const SourceLines& lines, const Preprocessed& tokens, size_t at);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_DIRECTIVE_H_
