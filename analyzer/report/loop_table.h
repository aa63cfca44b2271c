// Several parts of a report ask about the same loop, and analysing one is slow.
// This analyses each loop when it is first asked for, and keeps the verdict.
#ifndef SLUICE_ANALYZER_REPORT_LOOP_TABLE_H_
#define SLUICE_ANALYZER_REPORT_LOOP_TABLE_H_

#include <map>
#include <memory>

#include "analyzer/report/report.h"

namespace sluice::analyzer {

struct LoopFacts {
  // Null if it cannot be analysed.
  std::unique_ptr<LoopAnalysis> analysis;
  Judgement judgement;
  // The statement that stands in the way of analysis, if one does.
  Location obstacle;
  VariableSet live_after;
};

class LoopTable {
 public:
  LoopTable(const Plans& plans, Program& program, Inliner& inliner)
      : plans_(plans), program_(program), inliner_(inliner) {}

  const Program& program() const { return program_; }

  // `block` is the source statement of a loop in `function`.
  const LoopFacts& Of(const Stmt& block, const Function& function);
  // Null unless the loop becomes ops.
  const Plan* PlanOf(const Stmt& block) const;

 private:
  const Plans& plans_;
  Program& program_;
  Inliner& inliner_;
  std::map<const Function*, std::map<int, VariableSet>> live_;
  std::map<int, LoopFacts> facts_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_LOOP_TABLE_H_
