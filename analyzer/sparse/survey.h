// A sparse loop's guard needs the range of its indices before any iteration
// runs. This writes the code that runs ahead of the loop to find it.
#ifndef SLUICE_ANALYZER_SPARSE_SURVEY_H_
#define SLUICE_ANALYZER_SPARSE_SURVEY_H_

#include <functional>
#include <string>

#include "analyzer/guard/ranges.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// How to write a slice of a loop's body: assignments, branches, loops, breaks
// and calls.
struct SliceWriter {
  // Declares the variables that it assigns or reads, but for symbols.
  void Declare(const Region& region, const Stmts& slice) const;
  void Write(const Stmts& slice) const;

  CodeWriter& out;
  std::function<std::string(const ExprPtr&)> text;
  // Follows each assignment, and stands for each call.
  std::function<void(const Stmt&)> after;
  // Its loops also end unless this holds.
  std::string goes_on = "1";
};

// Adds to the guard: `seeds`, of the struct `name`_seeds, with the generators'
// first values, and the survey, whose ranges `ranges` then knows.
void WriteSurvey(const Plan& plan, const std::string& name, RangeWriter& ranges,
                 CodeWriter& guard);

// Puts the generators' last values, from `seeds`, where they belong.
void WriteLastSeeds(const Plan& plan, RangeWriter& ranges, CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPARSE_SURVEY_H_
