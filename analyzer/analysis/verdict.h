// Planning needs to know whether a loop's iterations are independent, and a
// user needs to know why not. A verdict gives both.
#ifndef SLUICE_ANALYZER_ANALYSIS_VERDICT_H_
#define SLUICE_ANALYZER_ANALYSIS_VERDICT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/analysis/dependence.h"

namespace sluice::analyzer {

enum class Verdict : uint8_t {
  kParallel,
  kGuarded,
  kReduction,
  kSparse,
  kSerial,
  kUnknown,
};

const char* NameOf(Verdict verdict);

// Whether a report may show the name: it is not one of the analyzer's
// temporaries, nor from inside the standard library.
bool IsSourceName(const std::string& name);

// A dependence from one iteration to a later one.
struct CarriedDependence {
  // "flow", "anti" or "output".
  std::string kind;
  std::string name;
  Location from;
  Location to;
  // Indexes into Region::accesses, or else the variable that carries it.
  int first = -1;
  int second = -1;
  const Variable* variable = nullptr;
  // False if it merely could not be ruled out. A report leaves it out.
  bool is_proven = true;
};

struct Judgement {
  Verdict verdict = Verdict::kUnknown;
  std::string reason;
  // What change would free the loop. Empty if it needs none.
  std::string advice;
  std::vector<CarriedDependence> dependences;
  // The one of them that the reason is about, or -1.
  int witness = -1;
};

// Judges the outermost loop of a region, which was made from the kLoop
// `source`.
Judgement Judge(Dependences& dependences, const Stmt& source);

// Whether two bases' declarations keep them from overlapping.
bool AreDistinct(const Symbol& a, const Symbol& b);

// What the region's guard tests that is not sure to hold, in words.
std::vector<std::string> DescribeGuards(const Dependences& dependences);

// "flow", "anti" or "output".
const char* DependenceKind(bool first_writes, bool second_writes);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_VERDICT_H_
