// The daemon may overlap calls of a function only if they share no state. This
// decides that, given that each call has arrays of its own for its parameters.
#ifndef SLUICE_ANALYZER_ANALYSIS_SHARED_STATE_H_
#define SLUICE_ANALYZER_ANALYSIS_SHARED_STATE_H_

#include <set>
#include <string>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

struct WrittenState {
  // A place where a call may write what another call can see. Empty if it
  // writes only its locals and its parameters' arrays.
  std::string shared;
  // If so, the places of the parameters whose arrays it may write.
  std::set<int> parameters;
};

WrittenState FindWrittenState(const Function& function, const Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_SHARED_STATE_H_
