// Slices a sparse loop's body down to what lists its keys.
#ifndef SLUICE_ANALYZER_SCHEDULE_INSPECTOR_H_
#define SLUICE_ANALYZER_SCHEDULE_INSPECTOR_H_

#include <map>

#include "analyzer/schedule/sparse.h"

namespace sluice::analyzer {

// Fills in sparse.inspector, which lists at least the keys of the accesses that
// an iteration makes, and reads only what that iteration reads. False if there
// is no such code.
bool SliceInspector(const Dependences& dependences,
                    const std::map<int, int>& key_of_access, Sparse& sparse);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_INSPECTOR_H_
