#ifndef CROUPIER_STRESS_FUZZ_TARGETS_H_
#define CROUPIER_STRESS_FUZZ_TARGETS_H_

#include <map>
#include <string>

#include "stress/fuzz_target.h"

namespace croupier {

// Returns the targets "cursors", "files", "filters", "frames", "partitions"
// and "requests". They keep a store and some files in `folder`.
std::map<std::string, FuzzTarget> MakeFuzzTargets(const std::string& folder);

}  // namespace croupier

#endif  // CROUPIER_STRESS_FUZZ_TARGETS_H_
