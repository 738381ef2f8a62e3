#ifndef CROUPIER_STRESS_FUZZ_TARGETS_H_
#define CROUPIER_STRESS_FUZZ_TARGETS_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace croupier {

struct FuzzTarget {
  // Returns whether the input was accepted. It aborts on a wrong result.
  std::function<bool(std::string_view)> run;
  // Inputs that `run` accepts.
  std::vector<std::string> seeds;
};

// Returns the targets "cursors", "frames", "partitions" and "requests". The
// last keeps a store in `folder`.
std::map<std::string, FuzzTarget> MakeFuzzTargets(const std::string& folder);

}  // namespace croupier

#endif  // CROUPIER_STRESS_FUZZ_TARGETS_H_
