// A speculative loop has no guard, and its trip count may be unknown. So it
// calls the runtime now and then, before it tests its condition. The runtime
// may run iterations meanwhile, and the loop goes on as written from wherever
// those end.
#ifndef SLUICE_ANALYZER_SPLICE_VISITS_H_
#define SLUICE_ANALYZER_SPLICE_VISITS_H_

#include <span>
#include <string>

#include "analyzer/splice/unit_code.h"

namespace sluice::analyzer {

struct LoopVisit {
  const SpeculativeLoop* loop;
  // The whole statement.
  TextRange text;
};

// Follows the splicing of ops and waits. It also offers the addresses of static
// locals.
void SpliceVisits(std::span<const LoopVisit> visits, const Program& program,
                  ProgramCode& code);

// For the end of the unit's text.
std::string AddressTableText(const Unit& unit);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_VISITS_H_
